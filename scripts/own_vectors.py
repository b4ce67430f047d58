"""Load the user's vectors as a collection's embeddings."""

from pathlib import Path

from docprism.errors import DocprismError
from docprism.pipeline.params import FileParams
from docprism.pipeline.text_embedding import normalize_user_vectors
from docprism.readers.side_tables import read_user_vectors
from docprism.storage.collection_files import read_column
from docprism.storage.embedding_files import EmbeddingFile
from docprism.storage.text_units import read_digests, read_unit_offsets
from docprism.storage.value_files import bind_value_files


@bind_value_files
def main(params: FileParams, source: Path, embeddings: EmbeddingFile) -> None:
    if read_unit_offsets(source) is not None:  # only a stored model can have split them
        raise DocprismError(
            "your edited clusters are of passages, and cannot use 'vectors'. "
            "Remove that key, or give docprism run --refit for new clusters."
        )
    vectors = read_user_vectors(params.path, read_column(source, "id"))
    embeddings.write(normalize_user_vectors(vectors, read_digests(source)))
