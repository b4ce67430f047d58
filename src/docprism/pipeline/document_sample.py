"""The bounded sample of a collection that is used to split, name and display its clusters."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from docprism.cluster.model.cluster_model import RawFeatures
from docprism.common.arrays import DigestArray, IntArray
from docprism.common.digests import find_distinct_rows
from docprism.common.passages import Passages
from docprism.decomposition.near_duplicates import NearDuplicates, find_near_duplicates

MAX_SAMPLE_DOCUMENTS = 40_000
MAX_SAMPLE_CHARACTERS = 200_000_000  # of all their texts together


class DocumentSample(NamedTuple):
    """Distinct documents in digest order, then duplicates and blanks up to the size limit."""

    rows: IntArray
    copy_counts: IntArray  # occurrences of each distinct document in the collection
    raw_features: RawFeatures  # over the terms that these documents have
    surface_forms: list[str]  # the display form of each term
    texts: pa.Array | None
    parents: "ParentSample | None" = None  # if the rows above are passages

    def get_documents(self) -> "DocumentSample":
        """Return the sample of whole documents, which without passages is `self`."""
        return self.parents.documents if self.parents else self

    def drop_duplicates(self) -> "DocumentSample":
        """Return the sample without its duplicate and blank documents."""
        distinct = slice(len(self.copy_counts))
        texts = None if self.texts is None else self.texts[distinct]
        raw_features = self.raw_features.select_rows(distinct)
        return self._replace(rows=self.rows[distinct], raw_features=raw_features, texts=texts)

    def find_near_duplicates(self) -> NearDuplicates | None:
        """Return the sets among the distinct documents; None if there is none, or for a matrix."""
        if self.texts is None:
            return None
        raw = self.drop_duplicates().raw_features
        near_duplicates = find_near_duplicates(raw.counts, raw.digests)
        return near_duplicates if near_duplicates.is_representative.any() else None

    def drop_near_duplicates(self) -> "DocumentSample":
        """Return the sample in which representatives stand for each near-duplicate set, or `self`.

        A set's first representative takes the `copy_counts` of the dropped members.
        """
        if self.texts is None or not (near_duplicates := self.find_near_duplicates()):
            return self
        sets = near_duplicates.sets
        is_kept = near_duplicates.update_mask(np.ones(len(sets), bool))
        _, first_rows, inverse = np.unique(sets, return_index=True, return_inverse=True)
        targets = np.where(is_kept, np.arange(len(sets)), first_rows[inverse])
        kept = np.flatnonzero(is_kept)
        return self._replace(
            rows=self.rows[kept],
            copy_counts=np.bincount(targets, self.copy_counts)[kept].astype(int),
            raw_features=self.raw_features.select_rows(kept),
            texts=self.texts.take(kept),
        )


class ParentSample(NamedTuple):
    """A sample of whole documents, for a collection that is split into passages."""

    documents: DocumentSample  # with the summed counts and the mean embedding of their passages
    passages: Passages  # all those of a smaller sample, in which a model counts its mentions
    passage_features: RawFeatures


def select_sample_rows(digests: DigestArray) -> tuple[IntArray, IntArray]:
    """Return the `rows` and `copy_counts` of the sample of a collection with these `digests`."""
    distinct_rows = find_distinct_rows(digests)[:MAX_SAMPLE_DOCUMENTS]
    order = np.argsort(digests, kind="stable")
    other_rows = order[~np.isin(order, distinct_rows)][: MAX_SAMPLE_DOCUMENTS - len(distinct_rows)]
    starts = np.searchsorted(digests[order], digests[distinct_rows], "left")
    ends = np.searchsorted(digests[order], digests[distinct_rows], "right")
    return np.concatenate([distinct_rows, other_rows]), ends - starts


def get_max_text_length(rows: IntArray) -> int:
    """Return the character limit per text that bounds the total size of a sample of `rows`."""
    return MAX_SAMPLE_CHARACTERS // max(len(rows), 1)
