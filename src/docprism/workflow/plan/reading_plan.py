"""The plan of the jobs that read documents and count their terms."""

from typing import cast

from docprism.config.settings import TokenizerName
from docprism.pipeline.params import AnalyzerParams, CountParams, FileParams, ReadParams
from docprism.storage import paths
from docprism.workflow.plan.fingerprints import fingerprint_files, fingerprint_script
from docprism.workflow.plan.stage_plan import UNSHARDED, StagePlan, Wildcards, parse_chunk


class ReadingPlan(StagePlan):
    """The input functions of reading.smk and counting.smk."""

    def build_read_params(self, wildcards: Wildcards) -> ReadParams:
        """Return the parameters of the rule `read` for `wildcards`."""
        source = self.get_source(wildcards)
        fingerprint = self.refit.fingerprint_source(source).digest
        return ReadParams(source, fingerprint, self.get_stored_model(wildcards))

    def build_shard_params(self, wildcards: Wildcards) -> ReadParams:
        """Return `read_shard`'s parameters for `wildcards`, without labels or other shards."""
        params = self.build_read_params(wildcards)
        if not (shard := self.get_shards(wildcards).get(wildcards["shard"])):
            return params
        source = params.source._replace(labels=None, keep=())
        fingerprint = shard.fingerprint or self.refit.fingerprint_source(source).digest
        return ReadParams(source, fingerprint, params.model, shard)

    def build_carry_params(self, wildcards: Wildcards) -> ReadParams:
        """Return the parameters of the rule `carry` for `wildcards`."""
        params = self.build_shard_params(wildcards)
        carry = self.get_collection(wildcards).source.carry
        return params._replace(source=params.source._replace(carry=carry))

    def build_analyzer_params(self, wildcards: Wildcards) -> AnalyzerParams | FileParams:
        """Return the parameters of `learn` for `wildcards`: a stored model, or the settings."""
        analysis = self.get_collection(wildcards).analyzer_settings
        fingerprint = fingerprint_files([analysis.stop_words, analysis.extra_stop_words]).digest
        tokenizer = cast(TokenizerName, wildcards["tokens"])
        return self.get_stored_model(wildcards) or AnalyzerParams(analysis, tokenizer, fingerprint)

    def build_count_params(self, wildcards: Wildcards) -> CountParams:
        """Return the parameters of the rule `count_shard` for `wildcards`."""
        shard_index, fingerprint = None, fingerprint_script("count_shard")
        if wildcards["shard"] != UNSHARDED:
            shard_index = list(self.get_shards(wildcards)).index(wildcards["shard"])
            fingerprint += fingerprint_script("read_shard")
            fingerprint += repr(self.build_shard_params(wildcards))
        return CountParams(shard_index, parse_chunk(wildcards), fingerprint)

    def estimate_shard_size(self, wildcards: Wildcards) -> int:
        """Return the bytes of text in the shard in `wildcards`, or in an unsharded input."""
        shard = self.get_shards(wildcards).get(wildcards["shard"])
        return shard.size if shard else self.estimate_input_size(wildcards)

    def estimate_buffer_size(self, wildcards: Wildcards) -> int:
        """Return the bytes that the reading job `wildcards` buffers at a time."""
        shard = self.get_shards(wildcards).get(wildcards["shard"])
        if shard and shard.content_type == "pages":
            return 2 * shard.chunk_bytes
        return self.estimate_shard_size(wildcards)

    def estimate_chunk_size(self, wildcards: Wildcards) -> int:
        """Return the bytes of text that the `count_shard` job `wildcards` loads."""
        return self.estimate_shard_size(wildcards) // parse_chunk(wildcards).total

    def estimate_unsharded_size(self, wildcards: Wildcards) -> int:
        """Return the bytes of text that the `read` job `wildcards` loads."""
        return 0 if self.get_shards(wildcards) else self.estimate_input_size(wildcards)

    def list_text_shards(self, wildcards: Wildcards) -> list[str]:
        """Return the text shards' paths for `wildcards`. A subset uses those of its parent."""
        collection = self.get_collection(wildcards)
        shards = () if collection.parent else self.get_shards(wildcards)
        return [paths.TEXTS.format(collection=collection.name, shard=name) for name in shards]

    def list_passthrough_shards(self, wildcards: Wildcards) -> list[str]:
        """Return the paths of the passthrough columns for `wildcards`; none without `carry`."""
        collection = self.get_collection(wildcards)
        shards = (self.get_shards(wildcards) or [UNSHARDED]) if collection.source.carry else ()
        pattern = paths.PASSTHROUGH_COLUMNS
        return [pattern.format(collection=collection.name, shard=name) for name in shards]

    def get_parent_path(self, wildcards: Wildcards, pattern: str) -> str:
        """Return `pattern` formatted for the collection that this one is a subset of."""
        parent = self.get_collection(wildcards).parent
        return pattern.format(collection=parent and parent.collection)
