"""Browser tests of the keyboard's focus and of touch gestures."""

import pytest
from browsing import wait_until
from selenium.webdriver.common.actions.action_builder import ActionBuilder
from selenium.webdriver.common.actions.pointer_input import PointerInput
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

pytestmark = pytest.mark.browser
MAX_TAB_STOPS = 40


def is_focus_in_view(page):
    return page.run("""
    const node = document.activeElement, {left, top, height} = node.getBoundingClientRect();
    return node.contains(document.elementFromPoint(left + 5, top + height / 2));
    """)


def go_back(page, expected_key):
    page.driver.back()
    wait_until(lambda: page.get_focus_key() == expected_key)


def test_first_chart_is_within_few_tab_stops(open_report, ticket_results):
    page = open_report(ticket_results)
    page.select_option("[name=layout]", "unfolded")
    page.run("""
    document.querySelector('.sections button').focus();
    window.focusedClasses = [];
    addEventListener('focusin', ({target}) => focusedClasses.push(target.className));
    """)
    page.press_keys(Keys.TAB * MAX_TAB_STOPS)
    classes = page.run("return focusedClasses")
    assert classes[: classes.index("drawing")].count("row") == 2  # one stop for each list


def test_arrow_keys_unfold_and_select_in_cluster_table(open_report, ticket_results, tickets):
    page = open_report(ticket_results)
    page.find_element(".cluster-table .row").send_keys(Keys.ARROW_RIGHT)
    group_key = page.get_focus_key()
    page.press_keys(Keys.ARROW_DOWN, Keys.ENTER)
    cluster = page.get_focus_key().removeprefix("cluster ")
    assert page.get_match_count() == sum(row["cluster"] == cluster for row in tickets) > 0
    page.press_keys(Keys.ARROW_LEFT)
    assert page.get_focus_key() == group_key
    assert not page.find_element(f"[data-key='cluster {cluster}']").is_displayed()


def test_section_buttons_and_links_move_focus_and_back_restores_it(open_report, ticket_results):
    page = open_report(ticket_results)
    page.driver.find_element(By.CSS_SELECTOR, "[data-key='section Evidence']").send_keys(Keys.ENTER)
    assert page.driver.switch_to.active_element == page.find_element("[data-title=Evidence] h2")
    assert is_focus_in_view(page)
    go_back(page, "section Evidence")
    wait_until(lambda: page.run("return scrollY") == 0)
    page.find_element(".headline a").send_keys(Keys.ENTER)
    wait_until(lambda: page.get_focus_key() == "H1")
    go_back(page, "link 0")


def test_closing_reader_focuses_last_read_document(open_report, ticket_results):
    page = open_report(ticket_results)
    page.find_element(".document-list li:last-child .row").send_keys(Keys.ENTER)
    page.press_keys(Keys.TAB, Keys.TAB, Keys.ENTER * 3)  # beyond the listed documents
    assert page.get_focus_key() == "Next"
    key = page.get_texts(".reader-body h3")[0].replace("Document", "document")
    page.press_keys(Keys.ESCAPE)
    assert page.get_focus_key() == key
    assert is_focus_in_view(page)
    page.press_keys(Keys.ENTER)
    go_back(page, key)
    assert is_focus_in_view(page)

    page = open_report(ticket_results, "q=cafe&document=t0")
    page.find_element("[data-key=Next]").send_keys(Keys.ENTER * 2)  # beyond the last match
    assert page.get_focus_key() == "Next"


def test_phone_scrolls_to_documents_and_map_ignores_swipe(open_report, ticket_results):
    page = open_report(ticket_results, width=375, height=700)
    page.select_cluster(1)
    assert (
        0
        < page.run(
            "return arguments[0].getBoundingClientRect().top", page.find_element(".documents")
        )
        < 150
    )
    canvas = page.scroll_to_element("canvas")
    page.wait_for_render()
    camera_script = "return `${document.querySelector('.map').__zoom}`"
    camera, scroll_offset = page.run(camera_script), page.run("return scrollY")
    assert "scale(1)" not in camera
    actions = ActionBuilder(page.driver, mouse=PointerInput("touch", "finger"), duration=50)
    finger = actions.pointer_action.move_to(canvas, 0, 100).pointer_down()
    for _ in range(4):
        finger.move_by(0, -50)
    finger.pointer_up()
    actions.perform()
    page.wait_for_render()
    assert page.run(camera_script) == camera
    if page.driver.name != "firefox":  # its synthetic touches reach scripts, but never scroll
        wait_until(lambda: page.run("return scrollY") > scroll_offset + 100)
