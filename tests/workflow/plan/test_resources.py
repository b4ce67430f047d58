"""The resources that a job requests from a scheduler."""

import numpy as np
import pyarrow as pa
from snakemake.iocontainers import InputFiles

from docprism.storage.file_io import write_table
from docprism.workflow.plan import resources


def test_memory_estimate_grows_with_input_sizes_and_document_count(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "SMALL_INPUT_BYTES", 0)
    files = {name: str(tmp_path / name) for name in ("source", "sample", "shard")}
    inputs = InputFiles(fromdict=files)
    estimate = resources.estimate_memory(3, "sample", lambda _: 10**7, per_document=1000)
    assert estimate(None, inputs, 1) == resources.BASE_MB + 30, "no input exists yet"
    write_table(tmp_path / "source", pa.table({"digest": np.zeros(50_000)}))
    for name in "sample", "shard":
        (tmp_path / name).write_bytes(bytes(2 * 10**6))
    assert estimate(None, inputs, 1) == resources.BASE_MB + 30 + 6 + 50
    assert estimate(None, inputs, 2) == 2 * estimate(None, inputs, 1)
