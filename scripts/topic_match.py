"""Match PCA axes to ICA axes (Zhukov and Gleich's Table 2)."""

from pathlib import Path

from docprism.decomposition.topics.axis_descriptions import build_axis_comparison
from docprism.storage.file_io import read_json, write_csv
from docprism.storage.result_tables import MATCHED_AXIS_COLUMNS


def main(pca: Path, ica: Path, matched_axes: Path) -> None:
    records = build_axis_comparison(read_json(pca), read_json(ica))
    write_csv(matched_axes, MATCHED_AXIS_COLUMNS, records)
