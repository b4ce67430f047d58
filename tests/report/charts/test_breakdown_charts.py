"""Tests of the pictures of a carried number."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from docprism.analysis.metadata.breakdowns import compute_breakdown
from docprism.report.charts.breakdown_charts import MENTIONS_NOTE, build_named_charts


@pytest.mark.parametrize("has_passages", [False, True])
def test_number_gets_means_and_drivers_charts(has_passages):
    rng = np.random.default_rng(0)
    mentions = np.eye(4, dtype=bool)[np.arange(200) % 3]
    mentions[:, :3] |= has_passages & (rng.random((200, 3)) < 0.3)
    mentions[0] = False, False, False, True  # too rare to have an effect
    ratings = rng.integers(3, 6, 200) - 2 * mentions[:, 1]
    record = compute_breakdown("Stars", pa.array(ratings), csr_array(mentions.astype(int))).record
    clusters = [{"cluster": number, "name": f"theme {number}"} for number in range(1, 5)]
    overview = {"clusters": clusters, "columns": [record], "changes": []}
    charts = dict(build_named_charts(overview | {"passages": has_passages or None}))

    assert list(charts) == ["1-stars", "1-stars-drivers"]
    assert (MENTIONS_NOTE in charts["1-stars"]["title"]["subtitle"]) == has_passages
    rows, title = (charts["1-stars-drivers"][key] for key in ("data", "title"))
    assert ("not adjusted" in " ".join(title["subtitle"])) != has_passages
    assert len(rows["values"]) == 3
    assert (rows["values"][-1]["label"], rows["values"][-1]["difference"]) == (
        "2: theme 2",
        "lower",
    )
