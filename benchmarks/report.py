"""The file size, load time and search latency of the report of a large collection."""

import sys
import time
from pathlib import Path
from statistics import median

import synthetic
from harness import make_temp_directory, print_row, run_parts, run_workflow

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from browsing import Page, start_chromium, start_firefox

DOCUMENT_COUNT = 200_000
PASSAGE_DOCUMENT_COUNT = 50_000  # more would not enlarge the page's sample
LOAD_COUNT = 5
QUERIES = "the", "e", "bike", "zzzz", '"of the"', "comp*", "god OR jesus -church", "café"
# Measures from the input event until the frame with the results has been painted.
SEARCH_SCRIPT = """
const [query, callback] = arguments;
const input = document.querySelector('[name=q]');
const startTime = performance.now();
input.value = query;
input.dispatchEvent(new Event('input'));
requestAnimationFrame(() => setTimeout(() => callback((performance.now() - startTime) / 1000)));
"""


def measure_report(report_path: Path) -> None:
    """Print the size, load time and search latency of `report_path` in each browser."""
    print_row("Browser", "MB", "Opening, s", "Median search, s", "Slowest search, s")
    for start_browser in start_chromium, start_firefox:
        with start_browser(make_temp_directory()) as driver:
            page, load_seconds = Page(driver, make_temp_directory()), []
            for _ in range(LOAD_COUNT):
                page.open(report_path.as_uri())
                load_seconds.append(page.run("return performance.now() / 1000"))
            time.sleep(1)  # the idle time before a user starts typing
            search_seconds = [
                driver.execute_async_script(SEARCH_SCRIPT, query) for query in QUERIES
            ]
            measurements = (
                report_path.stat().st_size / 1e6,
                median(load_seconds),
                median(search_seconds),
                max(search_seconds),
            )
            print_row(driver.name, *measurements)


def run_and_measure(shared_directory: Path, document_count: int, text_unit: str) -> None:
    """Measure the report of `document_count` synthetic documents, clustered by `text_unit`."""
    directory = make_temp_directory()
    synthetic.write_table(
        directory / "posts.parquet", synthetic.generate_documents(shared_directory, document_count)
    )
    collections = {"posts": {"path": "posts.parquet", "text_unit": text_unit}}
    run_workflow(directory, {"collections": collections, "clusters": 20, "embeddings": "none"})
    measure_report(directory / "results/report.html")


def benchmark_large_report(shared_directory: Path) -> None:
    """Measure the report of 200,000 documents in 20 clusters. Targets: 25 MB, 2 s and 0.2 s."""
    run_and_measure(shared_directory, DOCUMENT_COUNT, "document")


def benchmark_passage_report(shared_directory: Path) -> None:
    """Measure the report of 50,000 documents that are split into passages, with equal targets."""
    run_and_measure(shared_directory, PASSAGE_DOCUMENT_COUNT, "passage")


if __name__ == "__main__":
    run_parts({"large": benchmark_large_report, "passages": benchmark_passage_report})
