"""Browser tests that the Trends section follows the filters."""

import re
from collections import Counter

import pytest
from browsing import get_drawn_counts, wait_until

pytestmark = pytest.mark.browser


def wait_for_charts(page, rows):
    """Block until the date and region charts count exactly the assigned `rows`."""
    periods = Counter((row["cluster"], row["date"][:7]) for row in rows)
    wait_until(lambda: get_drawn_counts(page, "date", "period") == periods)
    regions = Counter((row["cluster"], row["region"]) for row in rows)
    wait_until(lambda: get_drawn_counts(page, "region", "value") == regions)


def test_trends_describe_and_draw_the_filtered_documents(open_report, ticket_results, tickets):
    page, assigned = open_report(ticket_results), [row for row in tickets if row["cluster"]]
    page.select_option("[data-title=Trends] [name='is.company']", "Acme")
    rows = [row for row in assigned if row["company"] == "Acme"]
    wait_for_charts(page, rows)
    boundary = re.search(r"against (\d+-\d+)", page.get_texts(".growth .note")[0])[1]
    before = [row["cluster"] for row in rows if row["date"] < boundary]
    after = [row["cluster"] for row in rows if row["date"] >= boundary]
    cluster, name = tickets[48]["cluster"], tickets[48]["cluster_name"]  # of the planted trend
    shares = " to ".join(f"{half.count(cluster) / len(half):.1%}" for half in (before, after))
    assert page.get_texts(".grew") == [f"Largest rise: {cluster}: {name}, from {shares}."]
    assert "not tested" in page.get_texts(".growth .note")[0]
    assert page.get_texts(".scope")[0].startswith("Only company: Acme")

    page.select_option("[data-title=Trends] [name='is.company']", "")
    wait_for_charts(page, assigned)
    assert page.get_texts(".scope") == ["", "", ""]


def test_rare_category_values_are_not_pooled(open_report, ticket_results, tickets):
    page = open_report(ticket_results)
    companies = {row["id"]: row["company"] for row in tickets}
    assert {row["id"]: row["company"] for row in page.download_rows()[1]} == companies
    company, count = Counter(companies.values()).most_common()[-1]
    page.select_option("[name='is.company']", company)
    assert page.get_match_count() == count
    assert "learly" not in page.get_texts(".growth")[0]
