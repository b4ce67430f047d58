"""The plan of the jobs that embed a collection."""

from docprism.config.input_formats import is_matrix_source
from docprism.pipeline.params import EmbedParams, EncoderParams, FileParams, TextSelectionParams
from docprism.storage import paths
from docprism.workflow.plan.fingerprints import fingerprint_script
from docprism.workflow.plan.stage_plan import (
    StagePlan,
    Wildcards,
    expand_chunks,
    parse_chunk,
    track_file,
)

CHUNK_BYTES = 80_000  # a thousand short texts, which take a few seconds
MAX_CHUNK_COUNT = 12  # enough for the default budget
MAX_UNBUDGETED_CHUNK_COUNT = 512


class EmbeddingPlan(StagePlan):
    """The input functions of embedding.smk, and the embedding inputs of other rules."""

    def uses_user_vectors(self, wildcards: Wildcards) -> bool:
        """Return whether the first `vectors` entry replaces an encoder for `wildcards`."""
        collection = self.get_collection(wildcards)
        is_automatic = collection.defaults.embeddings == "auto" and not collection.model
        return is_automatic and bool(collection.vectors)

    def _has_encoder(self, wildcards: Wildcards) -> bool:
        """Return whether `wildcards` may need an encoder. A stored model's job decides later."""
        collection = self.get_collection(wildcards)
        if is_matrix_source(collection.source) or self.uses_user_vectors(wildcards):
            return False
        return collection.defaults.embeddings != "none" or self.has_stored_model(collection.name)

    def _needs_final_embeddings(self, wildcards: Wildcards) -> bool:
        """Return whether the final clustering for `wildcards` itself reads embeddings."""
        is_available = self.uses_user_vectors(wildcards) or self._has_encoder(wildcards)
        if self.has_stored_model(wildcards["collection"]):
            return is_available
        recipe = self.final_recipe
        return recipe.view == "meaning" or (is_available and recipe.uses_embeddings)

    def build_encoder_params(self, wildcards: Wildcards) -> EncoderParams:
        """Return the parameters of the rule `encoder` for `wildcards`."""
        embeddings = self.get_collection(wildcards).defaults.embeddings
        fingerprint = "" if embeddings in ("auto", "none") else track_file(embeddings).fingerprint
        return EncoderParams(embeddings, fingerprint, self.get_stored_model(wildcards))

    def build_selection_params(self, wildcards: Wildcards) -> TextSelectionParams:
        """Return the parameters of the rule `choose_texts` for `wildcards`."""
        budget = self.get_collection(wildcards).defaults.embedding_budget
        return TextSelectionParams(budget, self.get_stored_model(wildcards))

    def build_embed_params(self, wildcards: Wildcards) -> EmbedParams:
        """Return the parameters of the rule `embed` for `wildcards`."""
        return EmbedParams(parse_chunk(wildcards), fingerprint_script("embed"))

    def build_user_vector_params(self, wildcards: Wildcards) -> FileParams:
        """Return the parameters of `own_vectors` for `wildcards`: the first `vectors` entry."""
        return track_file(next(iter(self.get_collection(wildcards).vectors.values())))

    def estimate_selection_size(self, wildcards: Wildcards) -> int:
        """Return an approximate upper bound on the bytes of text embedded for `wildcards`."""
        if self.get_collection(wildcards).defaults.embedding_budget == "all":
            return self.estimate_input_size(wildcards)
        return self.estimate_sample_size(wildcards)

    def list_encoder_files(self, wildcards: Wildcards) -> list[str]:
        """Return the encoder's record, if the final clustering for `wildcards` uses one."""
        is_needed = self._needs_final_embeddings(wildcards) and self._has_encoder(wildcards)
        return [paths.ENCODER.format(collection=wildcards["collection"])] if is_needed else []

    def list_final_embeddings(self, wildcards: Wildcards) -> list[str]:
        """Return the embedding files that the final clustering for `wildcards` reads."""
        return self._list_embeddings(wildcards) if self._needs_final_embeddings(wildcards) else []

    def list_recipe_embeddings(self, wildcards: Wildcards) -> list[str]:
        """Return the embedding files that the recipe in `wildcards` reads."""
        is_needed = self.get_recipe(wildcards).view == "meaning"
        return self._list_embeddings(wildcards) if is_needed else []

    def list_topic_embeddings(self, wildcards: Wildcards) -> list[str]:
        """Return the embedding files that the topics for `wildcards` read."""
        return self._list_embeddings(wildcards) if self.settings.topics.view == "meaning" else []

    def _list_embeddings(self, wildcards: Wildcards) -> list[str]:
        name = wildcards["collection"]
        if not self._has_encoder(wildcards):
            return [paths.USER_EMBEDDINGS.format(collection=name)]
        chunk_count = self.count_chunks(wildcards, CHUNK_BYTES, MAX_CHUNK_COUNT)
        if self.get_collection(wildcards).defaults.embedding_budget == "all":
            # A power of two seldom changes as a collection grows, so the cache stays valid.
            min_count = self.count_chunks(wildcards, 25 * CHUNK_BYTES, MAX_UNBUDGETED_CHUNK_COUNT)
            chunk_count = max(chunk_count, 1 << (min_count - 1).bit_length())
        if chunk_count > 1:
            chunk_count += chunk_count % 2  # an even count balances the load on two cores
        return expand_chunks(paths.EMBEDDINGS, chunk_count, collection=name)
