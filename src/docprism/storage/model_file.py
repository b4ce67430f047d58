"""The stored model, field by field. The keys are the format; attribute names never reach a file."""

from pathlib import Path

from docprism.cluster.mixture.gaussian import Mixture
from docprism.cluster.model.cluster_hierarchy import (
    Cluster,
    ClusterHierarchy,
    Leaf,
    Override,
    Redirect,
    RoutingRule,
    SplitNode,
    Validation,
)
from docprism.cluster.model.cluster_model import ClusterModel
from docprism.cluster.model.heads import GaussianHead, Head, LinearHead
from docprism.cluster.model.views import TermView
from docprism.cluster.outliers import OutlierDetector
from docprism.common.arrays import LinearMap, Record
from docprism.errors import DocprismError
from docprism.storage.file_io import FORMAT_VERSION
from docprism.storage.model_inputs import (
    deserialize_analyzer,
    deserialize_embedding_view,
    deserialize_source,
    read_model_fields,
    serialize_embedding_view,
    serialize_source,
)
from docprism.storage.serialization import write_value


def write_model(path: Path, model: ClusterModel) -> None:
    """Write `model` to `path`, in the lowest format version that can hold it."""
    hierarchy, detector = model.hierarchy, model.hierarchy.outlier_detector
    record = {
        "words": _serialize_term_view(model.term_view),
        "meaning": model.embedding_view and serialize_embedding_view(model.embedding_view),
        "head": _serialize_head(model.head),
        "words_head": model.terms_only_head and _serialize_linear_head(model.terms_only_head),
        "clusters": [_serialize_cluster(*entry) for entry in hierarchy.clusters.items()],
        "leaves": [_serialize_leaf(*entry) for entry in hierarchy.leaves.items()],
        "unused_label": hierarchy.next_label,
        "routes": list(map(_serialize_route, hierarchy.routing_rules)),
        "groups": hierarchy.groups,
        "fence": detector and _serialize_outlier_detector(detector),
        "source": serialize_source(model.source),
    }
    if hierarchy.user_names:
        record["user_names"] = tuple(sorted(hierarchy.user_names))
    if model.source.text_unit == "passage":
        record["coded"] = list(map(_serialize_route, hierarchy.coded_documents))
        record["mentions"] = model.fitted_mentions
    write_value(path, record, kind="model", format_version=_select_format_version(model))


def _select_format_version(model: ClusterModel) -> int:
    """Return the lowest version for `model`: 5 added passages, and 4 the rule Redirect."""
    if model.source.text_unit == "passage":
        return 5
    if any(isinstance(rule, Redirect) for rule in model.hierarchy.routing_rules):
        return 4
    return 3 if _needs_format_3(model) else FORMAT_VERSION


def _needs_format_3(model: ClusterModel) -> bool:
    """Return whether a reader of format 2 would predict differently with `model`."""
    view, analyzer = model.embedding_view, model.term_view.analyzer
    return bool(
        (view and (view.budget or not view.requires_terms))
        or (
            analyzer
            and (analyzer.reads_emoji or analyzer.non_answers or analyzer.skips_front_matter)
        )
    )


def read_nonempty_model(path: Path) -> ClusterModel:
    """Return the model in `path`. Raise DocprismError if it has no clusters."""
    model = read_model(path)
    if not model.hierarchy.clusters:
        raise DocprismError(
            f"{path} has no clusters, since its run could fit none. "
            "Run again with a smaller k or fewer dims."
        )
    return model


def read_model(path: Path) -> ClusterModel:
    """Return the model in `path`, which may have any released format."""
    record = read_model_fields(path)
    hierarchy = ClusterHierarchy(
        clusters={entry["label"]: _deserialize_cluster(entry) for entry in record["clusters"]},
        leaves={entry["node"]: _deserialize_leaf(entry) for entry in record["leaves"]},
        next_label=record["unused_label"],
        routing_rules=tuple(map(_deserialize_route, record["routes"])),
        groups=record["groups"],
        outlier_detector=record["fence"] and _deserialize_outlier_detector(record["fence"]),
        user_names=frozenset(record.get("user_names", ())),
        coded_documents=tuple(_deserialize_move(rule["move"]) for rule in record.get("coded", ())),
    )
    return ClusterModel(
        term_view=_deserialize_term_view(record["words"]),
        head=_deserialize_head(record["head"]),
        hierarchy=hierarchy,
        embedding_view=deserialize_embedding_view(record["meaning"]),
        terms_only_head=record["words_head"] and _deserialize_linear_head(record["words_head"]),
        source=deserialize_source(record["source"]),
        fitted_mentions=record.get("mentions"),
    )


def _serialize_term_view(view: TermView) -> Record:
    return {
        "analyser": view.analyzer and view.analyzer.to_record(),
        "terms": view.terms,
        "idf": view.idf,
        "formula": view.formula,
        "unit_documents": view.unit_documents,
        "drop_repeats": view.drop_repeats,
    }


def _deserialize_term_view(record: Record) -> TermView:
    return TermView(
        analyzer=deserialize_analyzer(record["analyser"]),
        terms=record["terms"],
        idf=record["idf"],
        formula=record["formula"],
        unit_documents=record["unit_documents"],
        drop_repeats=record["drop_repeats"],
    )


def _serialize_linear_head(head: LinearHead) -> Record:
    return {
        "words": head.term_coefficients,
        "meaning": head.embedding_coefficients,
        "bias": head.bias,
    } | ({"background": True} if head.has_background else {})


def _deserialize_linear_head(record: Record) -> LinearHead:
    return LinearHead(
        term_coefficients=record["words"],
        embedding_coefficients=record["meaning"],
        bias=record["bias"],
        has_background="background" in record,
    )


def _serialize_head(head: Head) -> Record:
    if isinstance(head, LinearHead):
        return {"linear": _serialize_linear_head(head)}
    return {
        "gaussian": {
            "projection": {"loadings": head.projection.loadings, "offset": head.projection.offset},
            "mixture": {
                "weights": head.mixture.weights,
                "means": head.mixture.means,
                "variances": head.mixture.variances,
            },
            "unit_rows": head.unit_rows,
        }
    }


def _deserialize_head(record: Record) -> Head:
    if "linear" in record:
        return _deserialize_linear_head(record["linear"])
    gaussian = record["gaussian"]
    projection, mixture = gaussian["projection"], gaussian["mixture"]
    return GaussianHead(
        projection=LinearMap(loadings=projection["loadings"], offset=projection["offset"]),
        unit_rows=gaussian["unit_rows"],
        mixture=Mixture(
            weights=mixture["weights"], means=mixture["means"], variances=mixture["variances"]
        ),
    )


def _serialize_cluster(label: int, cluster: Cluster) -> Record:
    record: Record = {
        "label": label,
        "name": cluster.name,
        "group": cluster.group,
        "stability": cluster.stability,
        "named_by_user": cluster.named_by_user,
        "terms": cluster.terms,
        "phrases": cluster.phrases,
    }
    if cluster.is_category:
        record["category"] = {"overlaps": cluster.overlaps}
    if validation := cluster.validation:
        record["validation"] = {
            "examples": validation.example_count,
            "predicted": validation.predicted_count,
            "correct": validation.correct_count,
        }
    return record


def _deserialize_cluster(record: Record) -> Cluster:
    counts = record.get("validation")
    return Cluster(
        name=record["name"],
        group=record["group"],
        stability=record["stability"],
        named_by_user=record["named_by_user"],
        terms=record["terms"],
        phrases=record["phrases"],
        is_category="category" in record,
        overlaps=record["category"]["overlaps"] if "category" in record else (),
        validation=counts
        and Validation(counts["examples"], counts["predicted"], counts["correct"]),
    )


def _serialize_leaf(node: int, leaf: Leaf) -> Record:
    return {
        "node": node,
        "cluster": leaf.cluster,
        "subcluster": leaf.subcluster_name,
        "size": leaf.size,
    }


def _deserialize_leaf(record: Record) -> Leaf:
    return Leaf(
        cluster=record["cluster"], subcluster_name=record["subcluster"], size=record["size"]
    )


def _serialize_route(route: RoutingRule) -> Record:
    if isinstance(route, Override):
        kind = {"example": True} if route.is_example else {}
        return {"move": {"digests": route.digests, "node": route.node, **kind}}
    head = _serialize_linear_head(route.head)
    if isinstance(route, Redirect):
        return {"redirect": {"nodes": route.source_nodes, "head": head, "node": route.node}}
    return {"division": {"nodes": route.source_nodes, "head": head, "first": route.first_node}}


def _deserialize_move(record: Record) -> Override:
    return Override(digests=record["digests"], node=record["node"], is_example="example" in record)


def _deserialize_route(record: Record) -> RoutingRule:
    if move := record.get("move"):
        return _deserialize_move(move)
    if redirect := record.get("redirect"):
        head = _deserialize_linear_head(redirect["head"])
        return Redirect(source_nodes=redirect["nodes"], head=head, node=redirect["node"])
    division = record["division"]
    head = _deserialize_linear_head(division["head"])
    return SplitNode(source_nodes=division["nodes"], head=head, first_node=division["first"])


def _serialize_outlier_detector(detector: OutlierDetector) -> Record:
    return {
        "word_centres": detector.term_centroids,
        "word_limit": detector.term_threshold,
        "known_limit": detector.known_fraction_threshold,
        "meaning_centres": detector.embedding_centroids,
        "meaning_limit": detector.embedding_threshold,
    }


def _deserialize_outlier_detector(record: Record) -> OutlierDetector:
    return OutlierDetector(
        term_centroids=record["word_centres"],
        term_threshold=record["word_limit"],
        known_fraction_threshold=record["known_limit"],
        embedding_centroids=record["meaning_centres"],
        embedding_threshold=record["meaning_limit"],
    )
