"""Labelled collections beyond the quality suite: titles, skewed classes, and few documents."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

Rows = list[tuple[str, str]]  # label, text

SKEWED_CLASS_SIZES = {
    "rec.autos": 900, "sci.med": 450, "comp.graphics": 220, "talk.politics.mideast": 110,
    "rec.sport.hockey": 60, "sci.crypt": 30,
}  # fmt: skip
DOMINANT_CLASS_SIZES = {
    "sci.space": 950,
    "misc.forsale": 120,
    "soc.religion.christian": 80,
    "rec.motorcycles": 50,
}


def read_parquet(path: Path) -> Rows:
    """Return the label and text of each row of the Parquet file at `path`."""
    table = pq.read_table(path)
    return list(zip(table["label"].to_pylist(), table["text"].to_pylist(), strict=True))


def read_csv(path: Path, delimiter: str = ",", quote: str = '"') -> Rows:
    """Return the first two columns of the headerless CSV file at `path`."""
    with path.open(encoding="utf-8", newline="") as file:
        return [(row[0], row[1]) for row in csv.reader(file, delimiter=delimiter, quotechar=quote)]


def sample_rows(rows: Rows, size: int) -> Rows:
    """Return a seeded sample of up to `size` of `rows`, in their original order."""
    indices = np.random.default_rng(0).permutation(len(rows))[:size]
    return [rows[index] for index in np.sort(indices)]


def sample_by_label(rows: Rows, sizes: Mapping[str, int]) -> Rows:
    """Return a seeded sample of `rows` with the class sizes `sizes`."""
    return [
        row
        for label, size in sizes.items()
        for row in sample_rows([candidate for candidate in rows if candidate[0] == label], size)
    ]


def build_collections(data_directory: Path) -> Iterator[tuple[str, Rows]]:
    """Yield the name and rows of each collection derived from `data_directory`."""
    news, banking, agnews = (
        read_parquet(data_directory / f"text/{name}.parquet")
        for name in ("news20", "banking77", "agnews")
    )
    newsgroups, intents = (sorted({label for label, _ in rows}) for rows in (news, banking))
    yield "ag-titles", read_csv(data_directory / "raw/agnews.csv")
    yield "ag-300", sample_rows(agnews, 300)
    yield "news-skewed", sample_by_label(news, SKEWED_CLASS_SIZES)
    yield "news-dominant", sample_by_label(news, DOMINANT_CLASS_SIZES)
    yield "news-30", sample_by_label(news, dict.fromkeys(newsgroups[1::7], 10))
    yield "news-300", sample_by_label(news, dict.fromkeys(newsgroups[::4], 60))
    yield "news-subjects", [(label, text.split("\n")[0]) for label, text in sample_rows(news, 4000)]
    yield "bank-10", sample_by_label(banking, dict.fromkeys(intents[::8], 1000))
    yield "bank-300", sample_by_label(banking, dict.fromkeys(intents[3::13], 50))


def sample_classes(rows: Rows, class_count: int, seed: int) -> list[Rows]:
    """Return the rows of each of `class_count` classes of `rows`, in a seeded random order."""
    labels = sorted({label for label, _ in rows})
    order = np.random.default_rng(seed).permutation(len(labels))[:class_count]
    return [[row for row in rows if row[0] == labels[index]] for index in order]


def sample_zipf(rows: Rows, class_count: int, seed: int, exponent: float) -> Rows:
    """Return `class_count` classes of `rows` whose sizes fall as rank to the power -`exponent`."""
    classes = sample_classes(rows, class_count, seed)
    return [
        row
        for rank, members in enumerate(classes, start=1)
        for row in members[: max(8, int(len(classes[0]) / rank**exponent))]
    ]


def build_uneven_collections(data_directory: Path) -> Iterator[tuple[str, Rows]]:
    """Yield collections with uneven classes, and mixtures of many related ones."""
    suite = {path.stem: read_parquet(path) for path in data_directory.glob("meaning/*.parquet")}

    def mix_sources(seed: int, **shapes: tuple[int, int]) -> Rows:
        """Return, for each source in `shapes`, that many classes of at most that size."""
        return [
            (f"{name} {label}", text)
            for name, (class_count, size) in shapes.items()
            for members in sample_classes(suite[name], class_count, seed)
            for label, text in members[:size]
        ]

    yield "ag-zipf", sample_zipf(suite["agnews"], 4, 4, 1.5)
    yield "bank-zipf", sample_zipf(suite["banking77"], 50, 1, 0.6)
    yield "bio-zipf", sample_zipf(suite["biomedical"], 20, 3, 0.8)
    yield "news-zipf", sample_zipf(suite["news20"], 20, 2, 1)
    yield "mix-22", mix_sources(6, banking77=(12, 70), news20=(10, 100))
    yield "mix-65", mix_sources(5, banking77=(25, 40), biomedical=(20, 50), news20=(20, 50))
    yield "bbc-zipf", sample_zipf(suite["bbc"], 5, 11, 1.2)
    yield "clinc-zipf", sample_zipf(suite["clinc150"], 80, 8, 0.4)
    yield "dbpedia-zipf", sample_zipf(suite["dbpedia14"], 14, 9, 1)
    yield "mix-64", mix_sources(10, clinc150=(45, 30), dbpedia14=(14, 80), bbc=(5, 100))
