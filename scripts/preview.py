"""Print a preview of the input."""

from pathlib import Path

import numpy as np

from docprism.common.progress import log_message
from docprism.readers.corpus_summary import format_preview, get_corpus_digests
from docprism.storage.collection_files import read_document_texts, read_source
from docprism.storage.file_io import write_text


def main(include_text: bool, source: Path, preview: Path) -> None:
    corpus = read_source(source, ["digest"])
    rows = np.flatnonzero(get_corpus_digests(corpus))[:1]  # the first non-blank document
    texts = read_document_texts(source, rows) if include_text and len(rows) else None
    line = format_preview(corpus, len(corpus.documents), texts[0].as_py() if texts else None)
    log_message(line)
    write_text(preview, line)
