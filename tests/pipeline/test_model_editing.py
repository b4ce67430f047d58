"""Edits through the estimator, checked against each document's assignment before and after."""

import copy
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from planted import embed_texts, generate_texts, make_topic_words
from sklearn.metrics import adjusted_rand_score
from tiny_encoder import write_tiny_encoder

import docprism
from docprism import DocumentClusterer
from docprism.cluster.model.edits import (
    EditLog,
    Merge,
    Reassign,
    Regroup,
    Rename,
    RenameGroup,
    RenameSubcluster,
    Split,
    parse_edits,
)
from docprism.embedding.fetch import fetch_encoder
from docprism.errors import DocprismError
from docprism.storage import paths
from docprism.storage.embedding_files import write_encoder
from docprism.storage.file_io import write_json, write_table
from docprism.storage.model_file import read_model
from docprism.storage.serialization import write_value
from docprism.workflow.outputs.edit_replay import apply_edits

TOPIC_COUNT = 5
INDICES = st.integers(0, 999)
CLUSTER_OPERATIONS = ["merge", "split", "rename", "move"]
LEVEL_OPERATIONS = ["rename-subcluster", "rename-group", "regroup"]
EDIT_SEQUENCES = st.lists(
    st.tuples(st.sampled_from([*CLUSTER_OPERATIONS, *LEVEL_OPERATIONS, "undo"]), INDICES, INDICES),
    min_size=3,
    max_size=8,
)
NAMES = st.text(min_size=1).map(lambda name: " ".join(name.split())).filter(bool)


class Encoder:
    encode = staticmethod(embed_texts)


def generate_corpus():
    """Return texts of five topics with two subtopics each, then two duplicates and a blank."""
    rng = np.random.default_rng(0)
    texts = [
        text
        for topic_name in "abcde"
        for subtopic in "xy"
        for text in generate_texts(
            rng,
            12,
            make_topic_words(f"zo{topic_name}", 14),
            make_topic_words(f"zu{topic_name}{subtopic}", 5),
        )
    ]
    return [*texts, texts[0], texts[30], ""]


TEXTS = generate_corpus()


@pytest.fixture(scope="module", params=["words", "meaning"])
def fitted_clusterer(request):
    embeddings = Encoder() if request.param == "meaning" else "none"
    return DocumentClusterer(TOPIC_COUNT, embeddings=embeddings, n_jobs=1).fit(TEXTS)


@pytest.fixture
def clusterer(fitted_clusterer):
    return copy.copy(fitted_clusterer)


def list_rows(clusterer):
    """Return the assignments of `clusterer` as dictionaries, without probabilities."""
    return clusterer.assignments_.drop_columns("probability").to_pylist()


def get_cluster_names(clusterer):
    """Return the name of each non-empty cluster of `clusterer`, by label."""
    return {
        row["cluster"] - 1: row["cluster_name"] for row in list_rows(clusterer) if row["cluster"]
    }


def get_level_names(clusterer, level):
    """Return the names of the non-empty groups or subclusters, as `level` says, by their keys."""
    return {row[level]: row[f"{level}_name"] for row in list_rows(clusterer) if row[level]}


def apply_and_check_level_edit(clusterer, operation, first_index, second_index):
    """Apply one of LEVEL_OPERATIONS, assert that it changes nothing else, and return its mask."""
    before, name = list_rows(clusterer), f"Mine {second_index % 3}"
    level = "subcluster" if operation == "rename-subcluster" else "group"
    keys = sorted(get_level_names(clusterer, level))
    if operation == "regroup":
        labels = sorted(get_cluster_names(clusterer))
        label, targets = labels[first_index % len(labels)], [*keys, "new", "none", name]
        target = targets[second_index % len(targets)]
        rows = list_rows(clusterer.regroup(label, target))
        first_row = clusterer.labels_.tolist().index(label)
        group, group_name = rows[first_row]["group"], rows[first_row]["group_name"]
        if target == "new":
            assert group > max(keys, default=0)
        else:
            assert target in (group or "none", group_name)
        expected = [
            row | {"group": group} if row["cluster"] == label + 1 else row for row in before
        ]
        renamed_groups = {group, before[first_row]["group"]}
        for row, expected_row in zip(rows, expected, strict=True):
            if row["group"] in renamed_groups:
                assert row | {"group_name": ""} == expected_row | {"group_name": ""}
            else:
                assert row == expected_row
    else:
        key = keys[first_index % len(keys)] if keys else {"group": 1, "subcluster": "1a"}[level]
        rename = clusterer.rename_group if level == "group" else clusterer.rename
        expected = [row | {f"{level}_name": name} if row[level] == key else row for row in before]
        assert list_rows(rename(key, name)) == expected
    return np.array([old != new for old, new in zip(before, list_rows(clusterer), strict=True)])


def apply_and_check_edit(clusterer, operation, first_index, second_index):
    """Apply one `operation`, assert its postcondition, and return a mask of affected documents."""
    if operation in LEVEL_OPERATIONS:
        return apply_and_check_level_edit(clusterer, operation, first_index, second_index)
    before, labels = clusterer.labels_, sorted(get_cluster_names(clusterer))
    label, other_label = labels[first_index % len(labels)], labels[second_index % len(labels)]
    is_affected = before == label
    if operation == "merge":
        is_affected |= before == other_label
        assert set(clusterer.merge(label, other_label).labels_[is_affected]) == {
            min(label, other_label)
        }
    elif operation == "split":
        parts = Counter(clusterer.split(label, 2 + second_index % 2).labels_[is_affected].tolist())
        assert len(parts) == 2 + second_index % 2
        assert min(set(parts) - {label}) > max(labels)
    elif operation == "rename":
        assert (
            get_cluster_names(clusterer.rename(label, f"Mine {second_index}"))[label]
            == f"Mine {second_index}"
        )
        assert (clusterer.labels_ == before).all()
    else:
        row = second_index % (len(TEXTS) - 1)
        is_affected = np.array(TEXTS) == TEXTS[row]
        assert set(clusterer.move(row, label).labels_[is_affected]) == {label}
        assert not clusterer.outliers_[is_affected].any()
    return is_affected


@pytest.mark.long
@settings(max_examples=14)
@given(EDIT_SEQUENCES)
def test_any_edit_sequence_preserves_invariants(fitted_clusterer, tmp_path_factory, steps):
    clusterer = copy.copy(fitted_clusterer).regroup([0, 1], "new")
    history = [list_rows(fitted_clusterer)]
    for operation, first_index, second_index in steps:
        before = list_rows(clusterer)
        try:
            if operation == "undo":
                assert list_rows(clusterer.undo()) == history.pop()
                continue
            is_affected = apply_and_check_edit(clusterer, operation, first_index, second_index)
        except DocprismError as error:
            expected = "two different", "too few or too alike", "has that name", "are 0 edits"
            expected += "(there are: none)", "has: none", "no cluster 1 "
            assert any(reason in str(error) for reason in expected)
            assert list_rows(clusterer) == before
            continue
        history.append(before)
        after = list_rows(clusterer)
        assert all(before[row] == after[row] for row in np.flatnonzero(~is_affected))
        assert len({name.casefold() for name in get_cluster_names(clusterer).values()}) == len(
            get_cluster_names(clusterer)
        )

    groups = get_level_names(clusterer, "group")
    assert len(set(groups.values())) == len(groups)
    sizes = {row["label"]: row["size"] for row in clusterer.clusters_.to_pylist() if row["size"]}
    assert sizes == Counter(clusterer.labels_[:-1].tolist())
    assert (clusterer.predict_proba(TEXTS[:-1]).sum(axis=1).round(6) == 1).all()
    assert (clusterer.predict(TEXTS[::-1])[::-1] == clusterer.labels_).all()
    clusterer.save(path := tmp_path_factory.mktemp("model") / "model.parquet")
    reloaded = DocumentClusterer(model=path, embeddings=fitted_clusterer.embeddings, n_jobs=1).fit(
        TEXTS
    )
    assert list_rows(reloaded) == list_rows(clusterer)
    if history:
        assert list_rows(clusterer.undo(len(history))) == list_rows(fitted_clusterer)


def test_split_recovers_subtopics_and_reverses_merge(clusterer):
    before = clusterer.labels_
    halves = clusterer.split(before[0]).labels_[:24]
    assert adjusted_rand_score(np.arange(24) // 12, halves) == 1
    assert adjusted_rand_score(before, clusterer.undo().merge(1, 3).split(1).labels_) == 1


def test_user_name_persists_after_merge_and_split(clusterer):
    assert get_cluster_names(clusterer.rename(3, "Mine").merge(1, 3))[1] == "Mine"
    assert get_cluster_names(clusterer.split(1))[1] == "Mine"


def test_empty_group_is_removed_and_its_number_is_not_reused(clusterer):
    clusterer.regroup(0, "First").regroup(1, "Second").regroup(0, 2).regroup(2, "first")
    assert get_level_names(clusterer, "group") == {2: "Second", 3: "first"}
    assert [row["group"] for row in clusterer._fit_state.description.overview["groups"]] == [2, 3]
    with pytest.raises(DocprismError, match=r"no group 1 \(there are: 2, 3\)"):
        clusterer.regroup(0, 1)


def test_regroup_updates_only_generated_group_names(clusterer, tmp_path):
    clusterer.regroup([0, 1], "new").regroup(2, "new").regroup(3, "new").rename_group(2, "Mine")
    clusterer.save(tmp_path / "model.parquet")
    reloaded = DocumentClusterer(model=tmp_path / "model.parquet", embeddings=clusterer.embeddings)
    reloaded.fit(TEXTS).regroup(4, 2).regroup(4, 1).regroup([0, 1], 3)
    names = get_level_names(reloaded, "group")
    assert names[2] == "Mine"
    assert names[1].split()[0] in " ".join(np.array(TEXTS)[reloaded.labels_ == 4]).split()


def test_subcluster_names_persist_after_merge_and_split(clusterer):
    before = list_rows(clusterer.merge(0, 1).rename("1a", "Mine").merge(2, 3).rename("3a", "Mine"))
    names = {row["id"]: row["subcluster"] for row in before if row["subcluster_name"] == "Mine"}
    expected = {key: "Mine" if value == "1a" else "Mine (3)" for key, value in names.items()}
    for clusterer_after in (
        clusterer.merge(0, 2),
        *(copy.copy(clusterer).split(0, k) for k in (2, 4)),
    ):
        rows = list_rows(clusterer_after)
        assert expected == {
            row["id"]: name
            for row in rows
            for name in (row["cluster_name"], row["subcluster_name"])
            if "Mine" in (name or "")
        }


def test_merge_removes_overall_stability_score(clusterer):
    assert "stability" in clusterer._fit_state.description.overview["scores"]
    assert "stability" not in clusterer.merge(0, 1)._fit_state.description.overview["scores"]


def test_labels_are_never_reused(clusterer):
    assert sorted(get_cluster_names(clusterer.merge(0, 4).split(1))) == [0, 1, 2, 3, 5]


def test_saved_model_applies_edits_to_new_documents(tmp_path):
    clusterer = DocumentClusterer(TOPIC_COUNT, embeddings="none").fit(TEXTS)
    first_label, last_label = clusterer.labels_[[0, 119]]
    clusterer.merge(first_label, last_label).rename(min(first_label, last_label), "Both").save(
        tmp_path / "model.parquet"
    )
    new_texts = [" ".join(make_topic_words("zoa")), " ".join(make_topic_words("zoe"))]
    assignments = docprism.load(tmp_path / "model.parquet").assign(new_texts)
    assert assignments["cluster_name"].to_pylist() == ["Both", "Both"]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda clusterer: clusterer.merge(0, 9), r"no label 9 \(there are: 0, 1, 2, 3, 4\)"),
        (lambda clusterer: clusterer.rename(-1, "x"), "no label -1"),
        (lambda clusterer: clusterer.split(0, 500), "too few or too alike"),
        (lambda clusterer: clusterer.split(0, 1), "2 parts or more"),
        (lambda clusterer: clusterer.rename(0, " "), "cannot be read"),
        (lambda clusterer: clusterer.rename(0, "x" * 201), "200 characters"),
        (lambda clusterer: clusterer.move(-1, 0), "blank"),
        (lambda clusterer: clusterer.rename("1", "x"), "no label '1'"),
        (lambda clusterer: clusterer.merge(0, 1).rename("1z", "x"), "cluster 1 has: 1a, 1b"),
        (
            lambda clusterer: clusterer.merge(0, 1).rename("1a", "x").rename("1b", "X"),
            "1a has that",
        ),
        (lambda clusterer: clusterer.rename_group(1, "x"), r"no group 1 \(there are: none\)"),
        (lambda clusterer: clusterer.regroup(0, "a").regroup(1, "b").rename_group(2, "A"), "1 has"),
        (lambda clusterer: clusterer.regroup(0, -1), "cannot be read.*regroup 5=2"),
        (lambda clusterer: clusterer.regroup(0, "2a"), "cannot be read"),
    ],
)
def test_invalid_edit_raises(clusterer, edit, message):
    with pytest.raises(DocprismError, match=message):
        edit(clusterer)


@given(
    st.lists(
        st.one_of(
            st.builds(Merge, st.lists(INDICES, min_size=2, unique=True).map(tuple)),
            st.builds(Merge, st.just((2, 5)), NAMES),
            st.builds(Rename, INDICES, NAMES),
            st.builds(RenameSubcluster, st.sampled_from(["3a", "12ab"]), NAMES),
            st.builds(RenameGroup, st.sampled_from(["2", "Lost cards"]), NAMES),
            st.builds(Regroup, st.just((5, 6)), st.sampled_from(["2", "new", "none", "a=b"])),
            st.builds(Split, INDICES, INDICES, st.sampled_from([None, "0123abcd"])),
            st.builds(Reassign, NAMES, INDICES, st.none() | st.integers(1, 2**64 - 1)),
        )
    )
)
def test_edit_log_round_trips_edits_and_comments(edits):
    edit_log = EditLog("abc", edits, ((0, "# first"), (len(edits), "# merge 1,2")))
    assert parse_edits(str(edit_log).split("\n")) == edit_log


def test_parse_edits_accepts_case_and_spacing_variants():
    lines = ["Merge 2, 5", "  --split 4 : 3", "", "rename:\t3 = Lost  cards ", "move a=b = 7"]
    expected = [Merge((2, 5)), Split(4, 3), Rename(3, "Lost cards"), Reassign("a=b", 7)]
    lines += ["rename 3A = x", "Rename Group 2=x", "rename_group 02=x", "regroup 5, 6 = New"]
    expected += [RenameSubcluster("3a", "x"), *[RenameGroup("2", "x")] * 2, Regroup((5, 6), "new")]
    assert list(map(str, parse_edits(lines).edits)) == list(map(str, expected))
    with pytest.raises(DocprismError, match=r"line 2: 'mrege' is not an edit.*merge"):
        parse_edits(["", "mrege 1,2"])


def test_named_merge_is_one_edit(fitted_clusterer, tmp_path):
    (tmp_path / "edits.txt").write_text("rename 1=Old\nmerge 1,2=New\n")
    clusterer = copy.copy(fitted_clusterer).edit(tmp_path / "edits.txt")
    assert clusterer._fit_state.model.hierarchy.get_cluster_names()[1] == "New"
    assert clusterer.undo()._fit_state.model.hierarchy.get_cluster_names()[1] == "Old"


def test_file_may_repeat_an_edit_from_before_its_base_count():
    applied = [Rename(1, "a"), Rename(1, "b")]
    edit_log = parse_edits(["after 2", "rename 1=a"])
    assert edit_log.list_unapplied(applied) == [Rename(1, "a")]
    assert edit_log.list_unapplied([*applied, Rename(1, "a")]) == []


def test_apply_edits_ignores_stale_encoder_file(tmp_path):
    fitted_clusterer = DocumentClusterer(TOPIC_COUNT, n_jobs=1).fit(
        TEXTS, vectors=embed_texts(TEXTS)
    )
    assert fitted_clusterer.meaning_weight_ > 0
    provenance = {"fit_key": "", "pretrained_key": "", "adopted": False, "kept_scheme": False}
    state, encoder = fitted_clusterer._fit_state, write_tiny_encoder(tmp_path / "encoder")
    fitted_clusterer.save(paths.get_collection_path(tmp_path, paths.UNEDITED_MODEL))
    write_json(
        paths.get_collection_path(tmp_path, paths.FIT_METADATA),
        state.unedited_fit.metadata | provenance,
    )
    write_value(paths.get_collection_path(tmp_path, paths.SAMPLE), state.sample)
    source = pa.table({"id": state.corpus.documents["id"], "digest": state.counted_corpus.digests})
    write_table(paths.get_collection_path(tmp_path, paths.SOURCE), source)
    write_encoder(
        paths.get_collection_path(tmp_path, paths.ENCODER), fetch_encoder(encoder, print), encoder
    )

    edits = EditLog(state.unedited_fit.metadata["fingerprint"], [Merge((1, 2))])
    edited = read_model(apply_edits(edits, tmp_path, tmp_path / "edited.parquet").model_path)
    assert (
        edited.hierarchy.get_cluster_names()
        == fitted_clusterer.merge(0, 1)._fit_state.model.hierarchy.get_cluster_names()
    )
