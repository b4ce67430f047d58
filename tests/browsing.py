"""Selenium helpers that open the report in Chromium and Firefox."""

import csv
import os
import shutil
import time
from collections import Counter

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

TIMEOUT_SECONDS = 30
XSS_PAYLOAD = '</script><img src=x onerror="window.ran=1"><!--'
CELLS_SCRIPT = """
return [...document.querySelectorAll(`[data-column=${arguments[0]}] .drawing .mark-rect > path`)]
  .map(cell => cell.__data__.datum);
"""


def find_executable(*names):
    """Return the path of the first of `names` that is on the PATH."""
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, f"{names[0]} is not on the PATH; install it"
    return path


def start_chromium(download_directory):
    """Return a headless Chromium driver that saves files to `download_directory`."""
    options = webdriver.ChromeOptions()
    options.binary_location = find_executable("chromium", "chromium-browser")
    options.enable_bidi = True
    options.add_argument("--headless")
    options.add_argument("--force-prefers-reduced-motion")
    if os.getuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium's sandbox does not run as root
    preferences = {"download.default_directory": str(download_directory)}
    options.add_experimental_option("prefs", preferences)
    return webdriver.Chrome(options, webdriver.ChromeService(find_executable("chromedriver")))


def start_firefox(download_directory):
    """Return a headless Firefox driver that saves files to `download_directory`."""
    options = webdriver.FirefoxOptions()
    options.binary_location = find_executable("firefox-esr", "firefox")
    options.enable_bidi = True
    options.add_argument("-headless")
    options.set_preference("ui.prefersReducedMotion", 1)
    options.set_preference("browser.download.folderList", 2)
    options.set_preference("browser.download.dir", str(download_directory))
    options.set_preference("browser.download.alwaysOpenPanel", False)
    return webdriver.Firefox(options, webdriver.FirefoxService(find_executable("geckodriver")))


def wait_until(condition):
    """Poll `condition` until it returns a truthy value, or fail after TIMEOUT_SECONDS."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline, f"the condition is false after {TIMEOUT_SECONDS} s"
        time.sleep(0.03)


def get_drawn_counts(page, column, field):
    """Return the document counts that the heatmap of `column` draws, by cluster and `field`."""
    page.run("arguments[0].scrollIntoView()", page.find_element(f"[data-column={column}]"))
    cells = page.run(CELLS_SCRIPT, column)
    return +Counter({(str(cell["cluster"]), cell[field]): cell["documents"] for cell in cells})


class Page:
    """A page object for the report. Selectors are relative to the displayed collection."""

    def __init__(self, driver, download_directory):
        self.driver = driver
        self.download_directory = download_directory
        self.log = []  # JavaScript errors and console messages
        self.run = driver.execute_script
        driver.script.add_javascript_error_handler(lambda error: self.log.append(error.text))
        driver.script.add_console_message_handler(lambda message: self.log.append(message.text))

    def open(self, url, width=1400, height=1000):
        """Load `url` in a viewport of `width` by `height` pixels, and return this page."""
        self.driver.get("about:blank")
        viewport = {"width": width, "height": height}
        self.driver.browsing_context.set_viewport(self.driver.current_window_handle, viewport)
        self.driver.get(url)
        wait_until(lambda: self.run("return !document.querySelector('[aria-busy]')"))
        self.wait_for_render()
        return self

    def wait_for_render(self):
        """Block until the pending animation frames have been rendered."""
        self.driver.execute_async_script(
            "requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(arguments[0])))"
        )

    def find_element(self, selector):
        """Return the first element that matches `selector`."""
        return self.driver.find_element(By.CSS_SELECTOR, f".current {selector}")

    def get_texts(self, selector):
        """Return the text content of each element that matches `selector`."""
        script = "return [...document.querySelectorAll(arguments[0])].map(node => node.textContent)"
        return self.run(script, f".current {selector}")

    def scroll_to_element(self, selector):
        """Scroll the element `selector` clear of the sticky bars, and return it."""
        element = self.find_element(selector)
        self.run("arguments[0].scrollIntoView({block: 'center'})", element)
        return element

    def click_element(self, selector):
        """Scroll to the element `selector` and click it."""
        self.scroll_to_element(selector).click()
        self.wait_for_render()

    def enter_text(self, selector, text):
        """Replace the content of the input `selector` with `text`."""
        element = self.find_element(selector)
        element.send_keys(Keys.CONTROL, "a")
        element.send_keys(Keys.DELETE, text)
        self.wait_for_render()

    def paste_query(self, query):
        """Replace the search query with `query` in one input event, which is faster than typing."""
        script = "arguments[0].value = arguments[1]; arguments[0].dispatchEvent(new Event('input'))"
        self.run(script, self.find_element("[name=q]"), query)

    def select_option(self, selector, value):
        """Select the option `value` in the select element `selector`."""
        Select(self.scroll_to_element(selector)).select_by_value(str(value))
        self.wait_for_render()

    def get_match_count(self):
        """Return the number of matching documents in the status line."""
        status = self.find_element(".found").text
        return int(status.removeprefix("All ").split()[0].replace(",", ""))

    def get_cluster_counts(self):
        """Return the document counts in the cluster list, by cluster number as a string."""
        numbers = self.get_texts(".cluster-table .cluster .number")
        texts = self.get_texts(".cluster-table .cluster > td:first-of-type")
        return dict(zip(numbers, (int(text.replace(",", "")) for text in texts), strict=True))

    def select_cluster(self, cluster):
        """Unfold the groups, and click the row of `cluster`."""
        if self.find_element("[name=layout]").is_displayed():
            self.select_option("[name=layout]", "unfolded")
        self.click_element(f"[data-key='cluster {cluster}']")

    def get_focus_key(self):
        """Return the `data-key` of the focused element, or its tag name if it has none."""
        return self.run(
            "const node = document.activeElement; return node.dataset.key ?? node.tagName"
        )

    def press_keys(self, *keys):
        """Send `keys` to the focused element."""
        ActionChains(self.driver).send_keys(*keys).perform()
        self.wait_for_render()

    def download_file(self, selector):
        """Click `selector`, and return the path of the download once it is complete."""
        for path in self.download_directory.iterdir():
            path.unlink()
        self.click_element(selector)

        def list_downloads():
            paths = list(self.download_directory.iterdir())
            is_complete = len(paths) == 1 and paths[0].suffix in (".csv", ".txt")
            return is_complete and paths[0].stat().st_size and paths

        wait_until(list_downloads)
        return list_downloads()[0]

    def download_rows(self):
        """Download the matching documents, and return the file's name and its rows."""
        path = self.download_file(".download")
        with path.open(encoding="utf-8-sig", newline="") as file:
            return path.name, list(csv.DictReader(file))
