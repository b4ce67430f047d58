"""The migration of a format 1 model.

It held a row for each term, with its idf and loadings, and a Gaussian mixture in its metadata.
Its linear classifiers were written as mixtures too. They stay so, for identical predictions.
"""

import csv
from pathlib import Path

import numpy as np

from docprism.common.arrays import NO_CLUSTER, FloatArray, Record, find_largest_indices
from docprism.storage import paths
from docprism.storage.file_io import read_table
from docprism.text.analyzer import load_format_1_analyzer

TERMS_PER_NAME = 3
CLUSTER_DEFAULTS: Record = {
    "group": NO_CLUSTER,
    "stability": None,
    "named_by_user": False,
    "terms": (),
    "phrases": (),
}


def migrate_model_fields(path: Path) -> Record:
    """Return the fields of format 2 for the format 1 model in `path`."""
    table, metadata = read_table(path)
    weighting, stored, terms = (
        metadata["weighting"],
        metadata["analyser"],
        table["term"].to_pylist(),
    )
    analyzer = stored and load_format_1_analyzer(
        stored["language"], stored["stemming"], stored["stop_words"], metadata["boilerplate"]
    )
    axes = [table[f"x{index + 1}"].to_numpy() for index in range(len(metadata["offset"]))]
    loadings = np.ascontiguousarray(np.reshape(axes, (len(axes), len(table))).T)
    mixture = {name: np.array(values) for name, values in metadata["mixture"].items()}
    projection = {"loadings": loadings, "offset": np.array(metadata["offset"])}
    k = len(mixture["weights"])
    clusters = _read_cluster_table(path, k) or [
        (_join_top_terms(terms, loadings @ mean), 0) for mean in mixture["means"]
    ]
    return {
        "words": {
            "analyser": analyzer and analyzer.to_record(),
            "terms": terms,
            "idf": table["idf"].to_numpy(),
            "formula": weighting["scheme"],
            **{key: weighting[key] for key in ("unit_documents", "drop_repeats")},
        },
        "head": {
            "gaussian": {
                "projection": projection,
                "mixture": mixture,
                "unit_rows": metadata["unit_rows"],
            }
        },
        "clusters": [
            {"label": label, "name": name, **CLUSTER_DEFAULTS}
            for label, (name, _) in enumerate(clusters)
        ],
        "leaves": [
            {"node": label, "cluster": label, "subcluster": "", "size": size}
            for label, (_, size) in enumerate(clusters)
        ],
        "unused_label": k,
        "routes": [],
        "groups": (),
        "source": {
            "encoding": None,
            **metadata["source"],
            "text": tuple(metadata["source"]["text"]),
        },
        **dict.fromkeys(("meaning", "words_head", "fence")),
    }


def _read_cluster_table(model_path: Path, k: int) -> list[tuple[str, int]]:
    """Return (name, size) of `k` clusters from the clusters.csv beside `model_path`, or []."""
    path = paths.get_collection_path(model_path.parent, paths.CLUSTERS)
    if model_path != paths.find_model_path(model_path.parent) or not path.is_file():
        return []
    rows = list(csv.DictReader(path.read_text("utf-8", "replace").splitlines(), restval=""))
    numbers = [
        row.get("cluster") for row in rows if row.get("name") and row.get("size", "").isdecimal()
    ]
    if numbers != [str(label + 1) for label in range(k)]:
        return []
    return [(row["name"], int(row["size"])) for row in rows]


def _join_top_terms(terms: list[str], weights: FloatArray) -> str:
    return ", ".join(terms[index] for index in find_largest_indices(weights, TERMS_PER_NAME))
