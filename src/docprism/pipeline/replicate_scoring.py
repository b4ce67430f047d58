"""The training data and the score of a replicate of the final clustering."""

from collections.abc import Mapping

from docprism.analysis.evaluation import method_ranking
from docprism.analysis.evaluation.scoring import score_final_clustering
from docprism.cluster.model.views import EmbeddingTable
from docprism.common.arrays import DigestArray, IntArray, Record
from docprism.common.document_metadata import DocumentMetadata
from docprism.decomposition.term_weighting import WeightedMatrix
from docprism.pipeline.category_guide import CategoryGuide
from docprism.pipeline.cluster_search import TrainingData, build_training_data
from docprism.pipeline.hyperparameters import AUTO_SVD_RANK
from docprism.pipeline.params import ReplicateParams, SvdParams, TrainingParams
from docprism.pipeline.projection import compute_svd


def build_replicate_training(
    weighted: WeightedMatrix,
    digests: DigestArray,
    embeddings: EmbeddingTable | None,
    languages: Mapping[str, float],
    params: ReplicateParams,
    guide: CategoryGuide | None,
) -> TrainingData:
    """Return `build_training_data` of the arguments, with an SVD from the seed in `params`."""
    recipe, _, seed = params.search.final_clustering
    basis = compute_svd(weighted.matrix[weighted.fit_mask], SvdParams(AUTO_SVD_RANK, seed))
    training_params = TrainingParams(seed, recipe.finish == "refine")
    return build_training_data(
        weighted, basis, digests, embeddings, languages, training_params, guide
    )


def score_replicate(
    clusters: IntArray, documents: DocumentMetadata, params: ReplicateParams
) -> Record:
    """Return the replicate record of `clusters`, which has a label for each row of `documents`."""
    scores = score_final_clustering(clusters, documents.class_indices, documents.lengths)
    return {
        "collection": params.collection,
        "recipe": params.search.final_clustering.recipe.name,
        "method": method_ranking.FINAL_CLUSTERING_METHOD,
        "repeat": params.repeat,
        **method_ranking.build_replicate_record(scores),
    }
