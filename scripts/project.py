"""Project the documents with one method."""

from pathlib import Path

from docprism.decomposition.svd import Basis
from docprism.decomposition.term_weighting import WeightedMatrix
from docprism.pipeline.params import ProjectionParams
from docprism.pipeline.projection import ProjectionResult, compute_projection, project_embeddings
from docprism.storage.collection_files import StoredColumn
from docprism.storage.embedding_files import EmbeddingFile, read_embeddings
from docprism.storage.result_tables import write_projection
from docprism.storage.text_units import read_digests
from docprism.storage.value_files import ValueFile, bind_value_files


@bind_value_files
def main(
    params: ProjectionParams,
    weighted: ValueFile[WeightedMatrix],
    svd: list[ValueFile[Basis]],
    source: Path,
    embeddings: list[EmbeddingFile],
    documents: Path,
    projection: Path,
    result: ValueFile[ProjectionResult],
) -> None:
    matrix, ids, user_vectors = weighted.read(), StoredColumn(documents, "id"), None
    if params.vectors:
        from docprism.readers import side_tables  # noqa: PLC0415 (loads the readers)

        user_vectors = side_tables.read_user_vectors(params.vectors.path, ids.to_pylist())
    digests = read_digests(source, matrix.document_indices) if embeddings else None
    if digests is not None and (table := read_embeddings(embeddings, digests)):
        projected = project_embeddings(matrix, table.get_embeddings(digests), params, user_vectors)
    else:
        projected = compute_projection(matrix, svd[0].read(), params, user_vectors)
    result.write(projected)
    write_projection(projection, ids, matrix.document_indices, projected)
