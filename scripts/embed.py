"""Embed a chunk of the selected documents."""

from pathlib import Path

from docprism.cluster.model.views import EmbeddingTable
from docprism.common.progress import report_progress
from docprism.pipeline.embedding_cache import CachingEncoder
from docprism.pipeline.encode_function import create_encode_function
from docprism.pipeline.params import EmbedParams
from docprism.pipeline.text_embedding import EncoderInput, embed_texts
from docprism.storage.embedding_files import EmbeddingFile, read_encoder
from docprism.storage.job_cache import compute_cache_key, get_cache_path, read_cached_value
from docprism.storage.serialization import write_value
from docprism.storage.value_files import ValueFile, bind_value_files


@bind_value_files
def main(
    params: EmbedParams,
    encoder_input: ValueFile[EncoderInput],
    encoder: Path,
    embeddings: EmbeddingFile,
) -> None:
    files = read_encoder([encoder])
    if not (encode := create_encode_function(files, report_progress)):
        embeddings.write(None)
        return
    key = compute_cache_key(files, params.code_fingerprint)
    caching_encoder = CachingEncoder(
        encode, read_cached_value(embeddings.path, key, EmbeddingTable)
    )
    table = embed_texts(encoder_input.read().select_chunk(params.chunk), caching_encoder)
    print(f"embedded {caching_encoder.miss_count:,} of {len(table.digests):,} texts")
    write_value(get_cache_path(embeddings.path), caching_encoder.cache, key=key)
    embeddings.write(table)
