"""Validation, coercion and defaults of the config."""

import re

import pytest

from docprism.cli.config_file import read_config, save_config
from docprism.common import results_directory
from docprism.config.collections import validate_source
from docprism.config.resolution import resolve_config
from docprism.config.settings import CONFIG_SCHEMA
from docprism.config.validation import load_bundled_config
from docprism.errors import DocprismError
from docprism.pipeline.hyperparameters import compute_svd_rank
from docprism.storage import paths
from docprism.workflow.plan.run_plan import RunPlan
from support import ROOT

TABLE = {"path": "tickets.csv"}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tickets.csv").write_text("text\n")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"clustres": [5]}, "unknown key, 'clustres'. Did you mean 'clusters'"),
        (
            {"collections": {"a": TABLE | {"lable": "x"}}},
            "collections.a has an unknown key.*'label'",
        ),
        (
            {"collections": {"a": {"path": "tikets.csv"}}},
            "does not exist.*Did you mean 'tickets.csv'",
        ),
        ({"collections": {"a": TABLE | {"language": "germn"}}}, "Did you mean 'german'"),
        ({"collections": {"a": TABLE | {"language": "slovenian"}}}, "give your own list"),
        ({"collections": {"Tables": TABLE}}, "already used by docprism"),
        ({"collections": {"../a": TABLE}}, "cannot name a collection"),
        ({"collections": {"a": TABLE | {"rows": "x"}}}, "both 'rows' and 'columns'"),
        ({"collections": {"a": {"from": {"collection": "a", "clusters": [1]}}}}, "in a circle"),
        ({"collections": None}, "'collections' is empty"),
        ({"methods": ["lsi"]}, "Did you mean 'lsa'"),
        ({"recipes": ["papre"]}, "Did you mean 'paper'"),
        ({"recipes": [{"name": "x", "covariance": "diag"}]}, "Did you mean 'diagonal'"),
        ({"dims": [0]}, r"dims is \[0\]. It must be"),
        ({"topics": {"methods": ["ica"]}, "collections": {"a": TABLE}}, "needs the key 'axes'"),
    ],
)
def test_invalid_config_raises_specific_message(config, message):
    with pytest.raises(DocprismError, match=message):
        resolve_config(config)


def test_source_error_names_only_the_key():
    with pytest.raises(DocprismError, match=r"^header is 'maybe'"):
        validate_source(TABLE | {"header": "maybe"})


def test_names_of_output_paths_are_reserved():
    patterns = [value for value in vars(paths).values() if isinstance(value, str)]

    def list_entries(directory):
        prefix = re.compile(re.escape(directory) + r"/([\w.-]+)(?:/|$)")
        return {match[1] for match in map(prefix.match, patterns) if match}

    configs = [{"collections": {name: TABLE}} for name in list_entries(results_directory.RESULTS)]
    configs += [
        {"recipes": [{"name": name}]} for name in list_entries(paths.COLLECTION) if "." not in name
    ]
    assert len(configs) > 8
    for config in configs:
        with pytest.raises(DocprismError, match="already used by docprism"):
            resolve_config(config)


def test_coerced_config_equals_canonical_config():
    canonical = {
        "methods": ["ica"],
        "dims": [10, 50],
        "clusters": [5],
        "recipes": ["paper"],
        "seeds": 3,
    }
    variant = {
        "Methods": "ICA",
        "dims": "50, 10",
        "clusters": 5,
        "recipes": "Paper",
        "seeds": "3",
        "seed": None,
    }
    canonical["collections"] = {
        "a": TABLE | {"language": "german", "keep": ["1"], "text": ["body"]}
    }
    variant["Collections"] = {"a": TABLE | {"Language": "DE", "keep": 1, "text": "body"}}
    assert resolve_config(variant) == resolve_config(canonical)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_read_config_accepts_bom_and_crlf(tmp_path, encoding):
    (tmp_path / "c.yaml").write_bytes(
        "collections:\r\n  é:\r\n    path: tickets.csv\r\n".encode(encoding)
    )
    assert read_config(tmp_path / "c.yaml") == {
        "collections": {"é": {"path": str(tmp_path / "tickets.csv")}}
    }


def test_save_config_backs_up_only_modified_file(tmp_path):
    config_path = tmp_path / paths.LAUNCHER_CONFIG
    save_config(tmp_path, {"seeds": 1})
    save_config(tmp_path, {"seeds": 2})
    config_path.write_text(config_path.read_text() + "# mine\n")
    save_config(tmp_path, {"seeds": 3})
    assert [path.read_text().split("\n")[1:] for path in tmp_path.glob("docprism.*.yaml")] == [
        ["seeds: 2", "# mine", ""]
    ]


def test_demo_is_used_only_without_collections():
    assert list(resolve_config({}).collections) == ["distant", "close"]
    settings = resolve_config({"collections": {"a": TABLE}})
    assert (list(settings.collections), list(settings.recipes), settings.topics.axes) == (
        ["a"],
        ["recommended"],
        (),
    )


@pytest.mark.parametrize(
    ("name", "data_directory"), [("paper", "banksearch"), ("newsgroups", "20news")]
)
def test_paper_grid_has_640_runs(tmp_path, name, data_directory):
    (tmp_path / "data" / data_directory).mkdir(parents=True)
    plan = RunPlan(
        load_bundled_config(f"config/{name}.yaml") | {"seeds_per_job": 1}, tmp_path / "results"
    )
    jobs = [
        plan.grid.list_batches({"collection": collection, "recipe": "paper"})
        for collection in plan.settings.collections
    ]
    assert len({job for batch in jobs for job in batch}) == 640


def test_svd_rank_doubles_to_cover_dims():
    assert [compute_svd_rank(dims) for dims in (1, 150, 151, 300, 301)] == [150, 150, 300, 300, 600]


def test_every_key_is_documented():
    def iterate_keys(schema):
        for name, child in schema.get("properties", {}).items():
            yield name
            for part in (child, child.get("items"), child.get("additionalProperties")):
                yield from iterate_keys(part or {})

    reference = (ROOT / "config/README.md").read_text()
    assert [key for key in iterate_keys(CONFIG_SCHEMA) if f"`{key}`" not in reference] == []
