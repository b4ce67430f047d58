"""Tests which output files disclose each input field, as docs/report.md documents."""

from itertools import product
from zipfile import ZipFile

import numpy as np
import pyarrow as pa
import pytest
from pages import read_report_text
from scipy.sparse import csr_array
from tiny_encoder import write_tiny_encoder

from docprism import DocumentClusterer
from docprism.analysis.metadata.breakdowns import compute_breakdown
from docprism.analysis.naming.keywords import count_cluster_frequencies, select_keywords
from docprism.common.arrays import encode_one_hot
from docprism.pipeline.params import ReportParams
from docprism.report.diagnostics import list_fit_notes
from docprism.report.redaction import redact_breakdowns
from docprism.report.run_results import RunResults
from support import (
    generate_documents,
    read_csv,
    read_parquet,
    run_snakemake,
    write_csv,
    write_document_directory,
)

# A private file is written with `quote_documents: false`.
REPORTS, WORKBOOKS = {"report", "private report"}, {"workbook", "private workbook"}
MODELS, UNREDACTED = {"model", "private model"}, {"report", "workbook"}
PASSAGE = "please forward whatever zqletter arrives toward downstairs reception promptly"
EXPECTED_FILE_KINDS = {
    "zqonce": UNREDACTED,  # a word of one document
    "zqtwice": UNREDACTED | MODELS,  # a word of two documents is in the vocabulary
    PASSAGE: UNREDACTED,
    "zqnovel": UNREDACTED,  # a unique word in each document of a new theme
    "tractor": REPORTS | WORKBOOKS | MODELS,  # a cluster's top word
    "zqid": REPORTS | WORKBOOKS,
    "zqfilename": REPORTS | WORKBOOKS,
    "zqleftout": REPORTS,
    "zqcommonlabel": REPORTS,
    "zqrarelabel": {"report"},
    "zqcategory": UNREDACTED,
    "zqremark": {"workbook"},  # a passthrough column of free text
    "7341.25": {"workbook"},  # one document's passthrough number
    "2031-": REPORTS | WORKBOOKS,  # a passthrough date's period
    "zqtextcolumn": REPORTS | MODELS,  # a column that the config names
    "zqunread": set(),  # a column that is neither read nor passed through
    "zqrival": set(),  # a cluster's name in an external partition
    "zqtitle": {"report"},  # a row above the header
    "zqguessed": {"report"},  # a row that was guessed to be a header
    "zqtable": REPORTS,  # the input's file name
    "zqstoplisted": REPORTS | MODELS,
    "zqstopfiled": MODELS,
    "zqencoder": REPORTS | MODELS,  # the name of the encoder's directory
    "zqhome": set(),  # an ancestor directory of all inputs and results
}


def generate_texts():
    texts = [f"{text}\n" for _, text in generate_documents(60, 0, 0.9)]
    texts[:12] = [text + PASSAGE for text in texts[:12]]
    texts[20] += " zqonce zqtwice"
    texts[21] += " zqtwice"
    return texts


def write_input_table(path):
    header = ["id", "zqtextcolumn", "label", "region", "remark", "amount", "day", "other"]
    rows = [
        [
            f"zqid{index}",
            text,
            "zqrarelabel" if index < 4 else f"zqcommonlabel{index % 3}",
            f"zqcategory{index % 2}",
            f"zqremark {index}",
            index % 17 + 0.5,
            f"2031-{index % 4 + 1:02}-01",
            f"zqunread{index % 2}",
        ]
        for index, text in enumerate(generate_texts())
    ]
    rows[30][5] = 7341.25
    return write_csv(path, ["zqtitle of this export"], [header, *rows])


def write_new_theme_collection(directory):
    """Return the config of a collection whose stored model was fitted without the sky topic."""
    pairs = generate_documents(90, focus=1)
    training_texts = [text for label, text in pairs if label != "sky"]
    clusterer = DocumentClusterer(2, embeddings="none", n_jobs=1).fit(training_texts)
    clusterer.save(directory / "old.parquet")
    novel_terms = (f"zqnovel{first}{second}" for first, second in product("bdfgk", repeat=2))
    rows = [[f"{next(novel_terms) if label == 'sky' else ''} {text}"] for label, text in pairs[:75]]
    path = write_csv(directory / "later.csv", ["text"], rows)
    return {"path": path, "model": str(directory / "old.parquet")}


def read_model_bytes(path):
    return b" ".join(row["content"] for row in read_parquet(path)) + path.read_bytes()


def read_workbook_bytes(path):
    with ZipFile(path) as archive:
        return b" ".join(map(archive.read, archive.namelist()))


def read_outputs(report_path, workbook_paths, model_paths, prefix):
    contents = {
        "report": read_report_text(report_path).encode(),
        "workbook": b" ".join(map(read_workbook_bytes, workbook_paths)),
        "model": b" ".join(map(read_model_bytes, model_paths)),
    }
    return {prefix + kind: content.lower() for kind, content in contents.items()}


def find_disclosing_files(secret, outputs):
    return {kind for kind, content in outputs.items() if secret.encode() in content}


@pytest.fixture(scope="module")
def outputs(tmp_path_factory):
    """The content of each kind of output file, after a run and a rerun with redaction."""
    directory = tmp_path_factory.mktemp("zqhome")
    pairs = generate_documents(30, focus=0.9)
    write_document_directory(directory / "files", pairs)
    (directory / "files/sea/zqfilename.txt").write_text("harbour anchor tide")
    (directory / "files/sea/zqleftout.png").write_bytes(b"\x89PNG\r\n")
    (directory / "stop.txt").write_text("zqstopfiled\n")
    guessed_path = write_csv(directory / "guessed.csv", ["zqguessed a", "zqguessed b"], pairs)
    partition = [[f"zqid{index}", f"zqrival{index % 2}"] for index in range(60)]
    collections = {
        "named": {
            "path": write_input_table(directory / "zqtable.csv"),
            "text": "zqtextcolumn",
            "carry": ["region", "remark", "amount", "day"],
            "extra_stop_words": ["zqstoplisted"],
            "partitions": {
                "rival": write_csv(directory / "rival.csv", ["id", "cluster"], partition)
            },
        },
        "later": write_new_theme_collection(directory),
        "guessed": {
            "path": guessed_path,
            "carry": [1],
            "extra_stop_words": str(directory / "stop.txt"),
        },
        "files": {
            "path": str(directory / "files"),
            "embeddings": write_tiny_encoder(directory / "zqencoder"),
        },
    }
    config = {"collections": collections, "clusters": 3}
    results, contents = directory / "results", {}
    config["topics"] = {"axes": [2], "methods": ["pca"]}
    for prefix in "", "private ":
        run_snakemake(directory, config | {"quote_documents": not prefix})
        workbook_paths = sorted(results.glob("*/*.xlsx"))
        model_paths = sorted(results.glob("*/model.parquet"))
        assert read_csv(results / "later/themes.csv")
        assert len(workbook_paths) == len(model_paths) == len(collections)
        contents |= read_outputs(results / "report.html", workbook_paths, model_paths, prefix)
    return contents


@pytest.mark.parametrize("secret", EXPECTED_FILE_KINDS)
def test_secret_appears_only_in_documented_files(outputs, secret):
    assert find_disclosing_files(secret, outputs) == EXPECTED_FILE_KINDS[secret]


def test_estimator_outputs_are_redacted_like_workflow_outputs(tmp_path):
    encoder = write_tiny_encoder(tmp_path / "zqhome/encoder")
    clusterer = DocumentClusterer(3, embeddings=encoder, n_jobs=1).fit(generate_texts())
    report_path, workbook_path = tmp_path / "report.html", tmp_path / "a.xlsx"
    model_path = tmp_path / "model.parquet"
    clusterer.save(model_path)
    outputs = {}
    for prefix in "", "private ":
        clusterer.write_report(report_path, quote_documents=not prefix)
        clusterer.write_workbook(workbook_path, quote_documents=not prefix)
        outputs |= read_outputs(report_path, [workbook_path], [model_path], prefix)
    for secret in "zqonce", "zqtwice", PASSAGE, "tractor", "zqhome":
        assert find_disclosing_files(secret, outputs) == EXPECTED_FILE_KINDS[secret], secret


def test_singleton_cluster_discloses_no_unique_terms_or_values():
    clusters = np.array([0, 0, 0, 1])
    counts = csr_array([[1, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 1]])
    frequencies = count_cluster_frequencies(counts, clusters)
    assert select_keywords(frequencies, ["barn", "tide", "zqonce"], 1) == ["tide"]
    record = compute_breakdown(
        "pay", pa.array(["1.5", "2.5", "3.5", "7341.25"]), encode_one_hot(clusters)
    ).record
    assert [row["mean"] for row in record["rows"]] == [2.5, 7341.25]
    assert [row["mean"] for row in redact_breakdowns([record])[0]["rows"]] == [2.5]
    assert [row["cluster"] for row in redact_breakdowns([record])[0]["drivers"]] == [1]


@pytest.mark.parametrize("include_text", [True, False])
def test_unprojected_terms_are_listed_only_with_include_text(include_text):
    view = {"collection": "c", "method": "pca", "axes": [{}], "converged": True}
    view |= {"unprojected": 1, "unprojected_examples": ["zqtwice"]}
    run = RunResults(ReportParams({}, include_text, {}), {"cells": []}, {}, {}, {}, [], [view], {})
    [note] = list_fit_notes(run, "c")
    assert ("zqtwice" in note) == include_text


@pytest.mark.long
def test_redacted_report_has_no_passage_or_quotation(tmp_path):
    texts = [text for _, text in generate_documents(60, focus=0.9)]
    answers = [f"{text}. {texts[index - 1]} zqpassage{index}." for index, text in enumerate(texts)]
    table = pa.table({"text": answers, "rating": [index % 5 for index in range(60)]})
    params = {"text": "text", "carry": ["rating"], "text_unit": "passage", "embeddings": "none"}
    clusterer = DocumentClusterer(3, n_jobs=1, **params).fit(table)
    for include_text in True, False:
        clusterer.write_report(tmp_path / "report.html", quote_documents=include_text)
        report_text = read_report_text(tmp_path / "report.html")
        assert ("zqpassage" in report_text) == include_text
        assert any(text in report_text for text in texts) == include_text
