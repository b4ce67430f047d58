"""Which collections keep their clusters instead of being fitted again.

Edits refer to the clusters of one fit. While the input, the settings and the code are those of that
fit, the plan is the usual one and the cache holds. Once they differ, the documents are assigned
with the stored model, as if it were the collection's `model`.
"""

import os
from collections.abc import Mapping
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Literal, TypeAlias

from docprism.cluster.model.edits import EditLog
from docprism.config.settings import Settings
from docprism.errors import DocprismError, prefix_errors
from docprism.pipeline.hyperparameters import select_final_recipe
from docprism.storage import paths
from docprism.storage.checkpoints import (
    Checkpoint,
    find_checkpoints,
    infer_checkpoints,
    read_collection_edits,
    read_current_checkpoint,
)
from docprism.workflow.plan import fingerprints

# auto: keep clusters that have edits, if a fit could change them. preserve: the same without edits.
# keep, fit: as the last run did, whatever has changed since. refit: fit, and discard the edits.
Mode: TypeAlias = Literal["auto", "preserve", "keep", "fit", "refit"]

MODES_KEY = "_scheme_modes"  # where the command line puts each collection's mode in the config
FIT_SCRIPTS = (
    *("read_shard", "read", "gather", "learn", "count_shard", "count", "choose_texts", "embed"),
    *("own_vectors", "sample", "weigh", "svd", "project", "em", "training", "candidate", "chain"),
    *("codebook", "guide", "model", "adopt"),
)
POST_EDIT_RULES = (
    *("edit", "publish_model", "predict", "assign", "describe", "workbook", "pictures"),
    *("tabulate", "rank", "figures", "chart_library", "report_page", "search_index", "all"),
)
REFIT_ADVICE = "give docprism run --refit, or move edits.txt away"


class RefitPlan:
    """The edits of each collection, and the checkpoints that are reused, according to `modes`."""

    def __init__(
        self, settings: Settings, results_directory: Path, modes: Mapping[str, Mode]
    ) -> None:
        self._settings, self._results_directory = settings, results_directory
        self.fingerprint_source = cache(fingerprints.fingerprint_source)
        self.refitted = {name for name, mode in modes.items() if mode == "refit"}
        self.edits = {name: self._read_edits(name) for name in settings.collections}
        self.reused_checkpoints: dict[str, Checkpoint] = {}  # their models replace a fit
        for name in settings.collections:
            with prefix_errors(f"collection '{name}'"):
                if checkpoint := self._find_reusable_checkpoint(name, modes.get(name, "auto")):
                    self._check_views(name)
                    self.reused_checkpoints[name] = checkpoint

    def check_pretrained_models(self) -> None:
        """Raise DocprismError for a `model` that a collection's edits would override."""
        for name in self.reused_checkpoints:
            model = self._settings.collections[name].model
            if model and conflicts_with_edits(model, self._results_directory / name):
                raise DocprismError(
                    f"collection '{name}' has edits that were made on another model than {model}. "
                    "To keep them, leave out 'model' or rename the collection. To use that model "
                    f"instead, {REFIT_ADVICE}."
                )

    def compute_fit_key(self, name: str) -> str:
        """Return a digest of everything that determines a fit of the collection `name`."""
        settings, collection = self._settings, self._settings.collections[name]
        recipe, analysis = (
            select_final_recipe(settings.recipes.values()),
            collection.analyzer_settings,
        )
        source, encoder = collection.source._replace(carry=()), collection.defaults.embeddings
        files = [analysis.stop_words, analysis.extra_stop_words, *collection.vectors.values()]
        if isinstance(codebook := collection.category_settings.categories, str):
            files.append(codebook)
        if Path(encoder).is_dir():
            files.append(encoder)
        model = collection.model and paths.find_model_path(Path(collection.model))
        if model and model.exists():
            files.append(str(model))
        parent = collection.parent and collection.parent.collection
        return fingerprints.digest_values(
            [
                *(source, analysis, collection.defaults, collection.parent, recipe, settings.seed),
                collection.category_settings,
                recipe.finish == "best" and (settings.methods, settings.dims, settings.seeds),
                parent and (self.compute_fit_key(parent), self.edits[parent]),
                *(self.fingerprint_source(source), fingerprints.fingerprint_files(files)),
                _digest_fit_code(),
            ]
        )

    def compute_pretrained_key(self, name: str) -> str:
        """Return a digest of the `model` path of the collection `name`, or "" if it has none."""
        model = self._settings.collections[name].model
        return _digest_location(model, self._results_directory / name) if model else ""

    def _read_edits(self, name: str) -> EditLog:
        if name not in self.refitted:
            edits = read_collection_edits(self._results_directory / name)
            if edits.edits:
                return edits._replace(comments=())
        return EditLog(None, [])

    def _find_reusable_checkpoint(self, name: str, mode: Mode) -> Checkpoint | None:
        if mode in ("fit", "refit"):
            return None
        directory = self._results_directory / name
        checkpoint = _find_edited_checkpoint(directory, self.edits[name])
        if mode != "auto":
            checkpoint = checkpoint or read_current_checkpoint(directory)
        if checkpoint and (mode == "keep" or checkpoint.fit_key != self.compute_fit_key(name)):
            return checkpoint
        return None

    def _check_views(self, name: str) -> None:
        """Reject `view: meaning` for `name`: a reused model embeds only with its stored encoder."""
        settings = self._settings
        views = [recipe.view for recipe in settings.recipes.values()]
        if settings.topics.axes:
            views.append(settings.topics.view)
        if "meaning" in views and not settings.collections[name].model:
            raise DocprismError(
                "the edited collection's input or settings have changed, but view: meaning needs "
                f"a new fit. Set view: words to keep your clusters, or {REFIT_ADVICE}."
            )


def conflicts_with_edits(model: str, collection_directory: Path) -> bool:
    """Return whether the collection has edits that were made on another model than `model`."""
    edits = read_collection_edits(collection_directory)
    checkpoint = _find_edited_checkpoint(collection_directory, edits)
    expected_keys = None, _digest_location(model, collection_directory)
    return checkpoint is not None and checkpoint.pretrained_key not in expected_keys


def _digest_location(model: str, collection_directory: Path) -> str:
    """Return a digest of the path of `model` from the collection, which moving both preserves."""
    location = Path(model).expanduser().resolve()
    location = location.parent if location.name == Path(paths.MODEL).name else location
    return fingerprints.digest_values([os.path.relpath(location, collection_directory.resolve())])


def _find_edited_checkpoint(directory: Path, edits: EditLog) -> Checkpoint | None:
    """Return an intact checkpoint of the clusters that `edits` refer to, if there are any edits."""
    if not edits.edits:
        return None
    # The run stores an implied checkpoint at this path before its first job.
    path = paths.get_collection_path(directory, paths.CHECKPOINT_MODEL)
    implied_checkpoints = (
        entry._replace(model_path=path) for entry in infer_checkpoints(directory)[-1:]
    )
    stored_checkpoints = filter(
        Checkpoint.is_intact, find_checkpoints(directory, edits.fingerprint)
    )
    for checkpoint in chain(stored_checkpoints, implied_checkpoints):
        if checkpoint.edits.fingerprint == edits.fingerprint:
            return checkpoint
    return None


@cache
def _digest_fit_code() -> str:
    return fingerprints.digest_values(map(fingerprints.fingerprint_script, FIT_SCRIPTS))
