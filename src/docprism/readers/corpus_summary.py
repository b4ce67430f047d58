"""Content digests, duplicate detection and summary statistics of a corpus."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa

from docprism.common.arrays import DigestArray, IntArray, Record
from docprism.common.digests import BLANK_DIGEST, compute_digests
from docprism.common.formula_escaping import count_escaped_ids
from docprism.errors import DocprismError
from docprism.readers.corpus import Corpus, apply_unredacted_notes, format_excerpt

BATCH_SIZE = 10_000
PREVIEW_LENGTH = 100  # characters


def mark_duplicates(corpus: Corpus) -> None:
    """Add the columns `digest` and `duplicate_of` (the id of the first copy) to `corpus`."""
    table = corpus.documents
    if "digest" not in table.column_names:
        table = table.append_column("digest", [compute_content_digests(corpus)])
    table = table.select([name for name in table.column_names if name != "duplicate_of"])
    first_indices = _find_first_copies(table["digest"].to_numpy())
    # Unlike `filter`, `take` would first copy all ids into one array.
    is_original = np.zeros(len(table), bool)
    is_original[first_indices[first_indices >= 0]] = True
    ranks = np.cumsum(is_original, dtype=np.int32)[first_indices] - 1
    originals = table["id"].filter(is_original).take(pa.array(ranks, mask=first_indices < 0))
    corpus.documents = table.append_column("duplicate_of", originals)


def _find_first_copies(digests: DigestArray) -> IntArray:
    """Return the index of the first equal digest for each duplicate in `digests`, else -1."""
    order = np.argsort(digests, kind="stable").astype(np.int32)
    sorted_digests = digests[order]
    is_copy = (sorted_digests[1:] == sorted_digests[:-1]) & (sorted_digests[1:] != BLANK_DIGEST)
    copies = 1 + np.flatnonzero(is_copy)
    first_indices = np.full(len(digests), -1, np.int32)
    first_indices[order[copies]] = order[np.searchsorted(sorted_digests, sorted_digests[copies])]
    return first_indices


def compute_content_digests(corpus: Corpus) -> DigestArray:
    """Return a digest of each text or matrix row of `corpus`."""
    return compute_digests(_iter_contents(corpus))


def _iter_contents(corpus: Corpus) -> Iterator[str]:
    if corpus.terms is None:
        for batch in corpus.documents.select(["text"]).to_batches(BATCH_SIZE):
            yield from batch["text"].to_pylist()
    else:
        for batch in corpus.documents.select(["entries", "values"]).to_batches(BATCH_SIZE):
            for entries, values in zip(*batch.to_pydict().values(), strict=True):
                yield f"{entries} {values}" if entries else ""


def get_corpus_digests(corpus: Corpus) -> DigestArray:
    """Return the `digest` column, which `mark_duplicates` added to `corpus`."""
    digests: DigestArray = corpus.documents["digest"].to_numpy()
    return digests


def format_preview(corpus: Corpus, document_count: int, first_text: str | None) -> str:
    """Return a one-line summary of `corpus`, redacted if `first_text` is None."""
    unredacted_notes = {} if first_text is None else corpus.unredacted_notes
    titles = apply_unredacted_notes(corpus.text_columns, unredacted_notes)
    preview = f"{document_count:,} {'document' if document_count == 1 else 'documents'}"
    if titles:
        preview += f" from {' and '.join(titles)}"
    if first_text:
        preview += f'; the first is "{format_excerpt(first_text, PREVIEW_LENGTH)}"'
    return preview


def format_skipped_prefix(corpus: Corpus) -> str:
    """Return a message prefix that counts the skipped inputs of `corpus`, or "" if it has none."""
    reasons = Counter(reason for _, reason in corpus.skipped).most_common(3)
    details = "; ".join(f"{count:,} left out ({reason})" for reason, count in reasons)
    return f"{details}. Of the rest, " if details else ""


def require_content(corpus: Corpus, lengths: IntArray) -> None:
    """Raise if all term counts in `lengths` are 0, or all nonempty documents are identical."""
    if not lengths.any():
        raise DocprismError(
            f"{format_skipped_prefix(corpus)}none of its {len(corpus.documents):,} documents has "
            "a term: numbers do not count, and the stop list removes the commonest words. "
            "Check the key 'text', or set 'stop_words: []'."
        )
    digests = get_corpus_digests(corpus)
    digests = digests[digests != BLANK_DIGEST]
    if len(digests) > 1 and (digests == digests[0]).all():
        raise DocprismError(
            f"{format_skipped_prefix(corpus)}all {len(digests):,} documents are the same, so "
            "there is nothing to cluster. Check that the key 'text' names the right column."
        )


def summarize_corpus(
    corpus: Corpus, term_count: int, read_column: Callable[[str], pa.ChunkedArray] | None = None
) -> Record:
    """Return the counts, notes and checksum of `corpus`, which has `term_count` distinct terms.

    With `read_column`, `corpus` needs no ids or labels, and they are held one at a time.
    """
    table, content_hash = corpus.documents, hashlib.sha256()
    read_column = read_column or table.column

    def hash_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
        for start in range(0, len(column), BATCH_SIZE):
            content_hash.update(repr(column.slice(start, BATCH_SIZE).to_pylist()).encode())
        return column

    escaped_count = count_escaped_ids(hash_column(read_column("id")))
    unlabeled_count = hash_column(read_column("label")).null_count
    hash_column(table["digest"])
    return {
        "documents": len(table),
        "terms": term_count,
        "labelled": len(table) - unlabeled_count,
        "empty": int(np.count_nonzero(get_corpus_digests(corpus) == BLANK_DIGEST)),
        "duplicated": len(table) - table["duplicate_of"].null_count,
        "escaped_ids": escaped_count,
        "left_out": dict(Counter(reason for _, reason in corpus.skipped)),
        "left_out_examples": corpus.skipped[:20],
        "text_columns": corpus.text_columns,
        "notes": corpus.notes,
        "quotations": corpus.unredacted_notes,
        "content_sha256": content_hash.hexdigest(),
    }
