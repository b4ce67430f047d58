"""Browser tests of the map's labels, zoom and points."""

from itertools import combinations

import pytest
from browsing import wait_until
from selenium.webdriver import ActionChains
from selenium.webdriver.common.actions.wheel_input import ScrollOrigin

from support import read_csv

pytestmark = pytest.mark.browser
# Returns the count of non-gray pixels, and their centroid relative to the canvas center.
COLORED_PIXELS_SCRIPT = """
const canvas = document.querySelector('.current canvas'), {width, height} = canvas, pixels = [];
const {data} = canvas.getContext('2d').getImageData(0, 0, width, height);
for (let offset = 0; offset < data.length; offset += 4) {
  const rgb = data.subarray(offset, offset + 3);
  if (data[offset + 3] > 180 && Math.max(...rgb) - Math.min(...rgb) > 30)
    pixels.push([offset / 4 % width - width / 2, offset / 4 / width - height / 2]);
}
const getMean = (axis) => pixels.reduce((sum, pixel) => sum + pixel[axis], 0) / pixels.length;
return [pixels.length, [getMean(0), getMean(1)]];
"""
LABEL_BOXES_SCRIPT = """
return [...document.querySelectorAll('.labels span')].map(label => label.getBoundingClientRect());
"""
# Returns the count of non-gray pixels under the labels.
COVERED_PIXELS_SCRIPT = """
const canvas = document.querySelector('.current canvas'), origin = canvas.getBoundingClientRect();
let count = 0;
for (const label of document.querySelectorAll('.labels span')) {
  const {left, top, width, height} = label.getBoundingClientRect();
  const box = [left - origin.left, top - origin.top, width, height];
  const {data} = canvas.getContext('2d').getImageData(...box);
  for (let offset = 0; offset < data.length; offset += 4) {
    const rgb = data.subarray(offset, offset + 3);
    count += data[offset + 3] > 180 && Math.max(...rgb) - Math.min(...rgb) > 30;
  }
}
return count;
"""


def get_labels(page, level):
    return {" ".join(text.split()) for text in page.get_texts(f".labels .{level}")}


def assert_no_label_overlap(page):
    for box, other in combinations(page.run(LABEL_BOXES_SCRIPT), 2):
        is_beside = box["right"] <= other["left"] or other["right"] <= box["left"]
        assert is_beside or box["bottom"] <= other["top"] or other["bottom"] <= box["top"]


def test_zoom_labels_groups_then_clusters_then_subclusters(open_report, ticket_results, tickets):
    page, clusters = open_report(ticket_results), read_csv(ticket_results / "tickets/clusters.csv")
    assert get_labels(page, "group") == {cluster["group_name"] for cluster in clusters}
    assert not get_labels(page, "cluster")
    assert_no_label_overlap(page)
    page.click_element("[data-press='+']")
    assert set() != get_labels(page, "cluster") <= {cluster["name"] for cluster in clusters}
    assert not get_labels(page, "group")
    assert_no_label_overlap(page)

    cluster = next(row["cluster"] for row in tickets if row["subcluster"])
    page.select_cluster(cluster)
    subclusters = {row["subcluster"] for row in tickets if row["cluster"] == cluster}
    assert len(get_labels(page, "subcluster")) == len(subclusters)
    assert_no_label_overlap(page)
    page.click_element(".labels .subcluster")
    selected_subcluster = page.find_element(".chip[aria-pressed=true]").get_attribute("data-key")
    expected_count = sum(row["subcluster"] == selected_subcluster for row in tickets)
    assert page.get_match_count() == expected_count


def test_wheel_zooms_and_drag_pans(open_report, ticket_results):
    page = open_report(ticket_results, "q=t100")
    canvas = page.find_element("canvas")
    _, start = page.run(COLORED_PIXELS_SCRIPT)
    origin = ScrollOrigin.from_element(canvas, *map(round, start))
    ActionChains(page.driver).scroll_from_origin(origin, 0, -1200).perform()
    wait_until(lambda: get_labels(page, "cluster") and page.run(COLORED_PIXELS_SCRIPT)[0] > 25)
    actions = ActionChains(page.driver).pause(0.2).move_to_element_with_offset(canvas, 5, 5)
    drag_offset = [-30 if coordinate > 0 else 30 for coordinate in start]
    actions.click_and_hold().move_by_offset(*drag_offset).release().perform()
    page.wait_for_render()
    _, end = page.run(COLORED_PIXELS_SCRIPT)
    assert [end[0] - start[0], end[1] - start[1]] == pytest.approx(drag_offset, abs=8)


def test_search_highlights_points_and_click_opens_document(open_report, ticket_results, tickets):
    page = open_report(ticket_results)
    total_pixel_count, _ = page.run(COLORED_PIXELS_SCRIPT)
    page.enter_text("[name=q]", "onerror")
    match_pixel_count, centroid = page.run(COLORED_PIXELS_SCRIPT)
    assert 0 < match_pixel_count < total_pixel_count / 100
    pointer = ActionChains(page.driver, duration=0)
    canvas = page.find_element("canvas")
    pointer.move_to_element_with_offset(canvas, *map(round, centroid)).perform()
    assert tickets[6]["text"][:40] in page.find_element(".tip").text
    pointer.click().perform()
    assert page.get_texts(".reader .text") == [tickets[6]["text"]]


def test_labels_do_not_cover_search_hits(open_report, ticket_results, tickets):
    page = open_report(ticket_results)
    assert page.run(COVERED_PIXELS_SCRIPT) > 0
    for query in "lastword", tickets[12]["text"].split()[0]:
        page.enter_text("[name=q]", query)
        assert get_labels(page, "cluster")
        assert page.run(COVERED_PIXELS_SCRIPT) == 0
