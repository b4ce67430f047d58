"""Topical clusters from raw documents. `DocumentClusterer` fits them; `load` opens results."""

from os import PathLike
from typing import TYPE_CHECKING

from docprism.config.installation import WORKFLOW_DIRECTORY, __version__

if TYPE_CHECKING:
    from docprism.estimator.clusterer import DocumentClusterer
    from docprism.estimator.results import Results

__all__ = ["DocumentClusterer", "__version__", "load", "snakefile"]


def __getattr__(name: str) -> type["DocumentClusterer"]:
    if name != "DocumentClusterer":
        raise AttributeError(f"module 'docprism' has no attribute '{name}'")
    from docprism.estimator.clusterer import DocumentClusterer  # noqa: PLC0415 (loads scikit-learn)

    return DocumentClusterer


def load(folder: str | PathLike[str], embeddings: str | PathLike[str] = "auto") -> "Results":
    """Return the results of the collection in the directory `folder`, such as "results/news".

    `embeddings` is the directory of its encoder, if that has moved.
    """
    from docprism.estimator.results import Results  # noqa: PLC0415 (keeps `import docprism` fast)

    return Results(folder, embeddings)


def snakefile() -> str:
    """Return the path of the workflow's Snakefile, for Snakemake's `module` directive."""
    return str(WORKFLOW_DIRECTORY / "Snakefile")
