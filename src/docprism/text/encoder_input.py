"""Removal of noise, front matter and boilerplate from the text that the encoder reads."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from docprism.common.arrays import BoolArray, IntArray
from docprism.text.analyzer import Analyzer
from docprism.text.noise import strip_noise
from docprism.text.token_sequence import HEAD_TAIL_CHARACTERS, tokenize_paper


def clean_texts_for_encoder(texts: pa.Array, analyzer: Analyzer) -> pa.Array:
    """Return the heads of `texts` without noise, or the front matter and boilerplate of `analyzer`.

    A removal is skipped for a text that it would leave without letters.
    """
    heads = pc.utf8_slice_codeunits(texts, 0, HEAD_TAIL_CHARACTERS)
    cleaned = analyzer.remove_front_matter(_replace_letterless(strip_noise(heads, " "), heads))
    if not analyzer.boilerplate_hashes:
        return cleaned
    # In unspaced scripts, a space after each sentence makes it a chunk that can be removed.
    spaced = pc.replace_substring_regex(cleaned, "[。！？]", r"\0 ")
    lines = pc.split_pattern(spaced, "\n")
    line_chunks = pc.ascii_split_whitespace(lines.flatten())
    chunks = line_chunks.flatten()
    first_chunks = line_chunks.offsets.to_numpy()[lines.offsets.to_numpy()]
    chunk_counts = np.diff(first_chunks)
    tokens = analyzer.tokenize_raw_texts(spaced)
    offsets = tokens.chunk_offsets
    if analyzer.tokenization == "paper":  # which also splits chunks at punctuation
        offsets = tokenize_paper(chunks).document_offsets
    starts = np.repeat(tokens.document_offsets[:-1], chunk_counts)
    stops = np.repeat(tokens.document_offsets[1:], chunk_counts)
    is_content = ~_mark_chunks(analyzer.compute_boilerplate_mask(tokens), offsets, starts, stops)
    content_offsets = np.append(0, np.cumsum(is_content))[first_chunks]
    content_chunks = pa.LargeListArray.from_arrays(content_offsets, chunks.filter(is_content))
    content = pc.binary_join(content_chunks, pa.scalar(" ", texts.type))
    has_boilerplate = np.diff(content_offsets) < chunk_counts
    return pc.if_else(has_boilerplate, _replace_letterless(content, cleaned), cleaned)


def _mark_chunks(
    token_mask: BoolArray, offsets: IntArray, document_starts: IntArray, document_stops: IntArray
) -> BoolArray:
    """Return whether most tokens of each chunk, delimited by `offsets`, are in `token_mask`.

    A chunk without tokens is decided by the adjacent tokens within its document's bounds.
    """
    is_empty = np.diff(offsets) == 0
    starts = np.maximum(offsets[:-1] - is_empty, document_starts)
    stops = np.minimum(offsets[1:] + is_empty, document_stops)
    prefix_sums = np.append(0, np.cumsum(token_mask))
    has_majority: BoolArray = 2 * (prefix_sums[stops] - prefix_sums[starts]) > stops - starts
    return has_majority


def _replace_letterless(texts: pa.Array, fallbacks: pa.Array) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(texts, r"\pL"), texts, fallbacks)
