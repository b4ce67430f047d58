"""Record the embedding files of this run, which may lie beside those of earlier runs."""

from pathlib import Path

from docprism.storage.embedding_files import write_search_index


def main(embeddings: list[Path], encoder: list[Path], search_index: Path) -> None:
    write_search_index(search_index, embeddings, encoder)
