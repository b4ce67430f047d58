"""The terminal summary's sentences on growth and drivers."""

import numpy as np
import pyarrow as pa

from docprism.analysis.metadata.breakdowns import DateOptions, compute_breakdown
from docprism.common.arrays import encode_one_hot
from docprism.report.breakdown_findings import describe_breakdowns


def test_findings_name_significant_clusters_and_warnings():
    clusters = np.repeat([0, 1, 0, 1], [80, 20, 20, 80])
    columns = {
        "day": np.repeat(["2023-05-01", "2024-05-01"], 100),
        "stars": (5 - 3 * clusters).astype(str),
        "age": np.tile(["30", "40"], 100),
    }
    options = DateOptions(compare_at="2025")
    records = [
        compute_breakdown(name, pa.array(values), encode_one_hot(clusters), options).record
        for name, values in columns.items()
    ]
    names = [{"cluster": 1, "name": "food"}, {"cluster": 2, "name": "staff"}]
    overview = {"clusters": names, "columns": records, "compare_at": "2025"}
    assert "not used" in next(describe_breakdowns(overview | {"columns": records[1:]}))
    text = "\n".join(describe_breakdowns(overview))
    assert "not used" not in text
    assert "all on one side of `compare_at: 2025`" in text
    assert "cluster 2 (staff) rose from 20.0% to 80.0%" in text
    assert "cluster 2 (staff) -3 (-3.42 to -2.58)" in text
    assert "Drivers of 'age', with 95% intervals: no cluster clearly differs." in text
