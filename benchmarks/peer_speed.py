"""Whole commands against the peers' scripts in SHARED/baselines, warm and side by side."""

import os
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from statistics import fmean

import pyarrow.compute as pc
import pyarrow.parquet as pq
from harness import (
    Timing,
    make_temp_directory,
    patch_environment,
    print_comparison,
    print_row,
    read_csv,
    run_baseline,
    run_cli,
    run_workflow,
    summarize_jobs,
    time_side_by_side,
)

from docprism.config.validation import load_bundled_config

NMI_TABLE = "results/tables/nmi.csv"
SHORT_AND_LONG_TEXTS = "banking77", "bbc"
# The paper's grid takes an easy and a hard collection, each of two newsgroups.
FURTHER_GRID_INPUTS = {
    "space and guns, cars and motorcycles": (
        ["sci.space", "talk.politics.guns"],
        ["rec.autos", "rec.motorcycles"],
    ),
    "hockey and medicine, atheism and Christianity": (
        ["rec.sport.hockey", "sci.med"],
        ["alt.atheism", "soc.religion.christian"],
    ),
}
# It reads and prints what static_pipeline.py does.
ESTIMATOR_SCRIPT = """
import sys
import pyarrow.parquet as pq
from docprism import DocumentClusterer
from sklearn.metrics import adjusted_mutual_info_score
table = pq.read_table(sys.argv[1]).to_pydict()
labels = DocumentClusterer(embeddings="none").fit_predict(table["text"])
print(f"{labels.max() + 1} clusters, AMI {adjusted_mutual_info_score(table['label'], labels):.3f}")
"""


def _get_peer_interpreter(variable: str, packages: str) -> str | None:
    """Return the Python in the environment `variable`, or say that it must have `packages`."""
    if not (interpreter := os.getenv(variable)):
        print(f"Skipped: set {variable} to a Python that has {packages}.", file=sys.stderr)
    return interpreter


def _get_text_path(shared_directory: Path, name: str) -> Path:
    return shared_directory / f"data/text/{name}.parquet"


def benchmark_bertopic(shared_directory: Path) -> None:
    """Time `docprism run` with default settings against BERTopic, on short and long texts."""
    if not (interpreter := _get_peer_interpreter("BERTOPIC_PYTHON", "BERTopic")):
        return
    script, directories = shared_directory / "baselines/bertopic_pipeline.py", []

    def run_default(path: Path) -> Timing:
        directories.append(make_temp_directory())
        return run_cli(path, directory=directories[-1])

    for name in SHORT_AND_LONG_TEXTS:
        path = _get_text_path(shared_directory, name)
        run_peer = partial(run_baseline, script, path, interpreter=interpreter)
        print_comparison(name, *time_side_by_side(partial(run_default, path), run_peer))
        print_row("seconds and MiB by job", summarize_jobs(directories[-1]))


def benchmark_estimator(shared_directory: Path) -> None:
    """Time a script that fits the estimator on words against static embeddings and EVoC."""
    if not (interpreter := _get_peer_interpreter("STATIC_PYTHON", "model2vec[distill] and evoc")):
        return
    # The peer distills its model in the untimed round.
    peer = shared_directory / "baselines/static_pipeline.py", make_temp_directory() / "model"
    for name in SHORT_AND_LONG_TEXTS:
        path = _get_text_path(shared_directory, name)
        timing, baseline = time_side_by_side(
            partial(run_baseline, "-c", ESTIMATOR_SCRIPT, path),
            partial(run_baseline, *peer, path, interpreter=interpreter),
        )
        print_comparison(name, timing, baseline, timing.stdout.strip(), baseline.stdout.strip())


def _run_grid(input_paths: Sequence[Path], directory: Path | None = None) -> Timing:
    """Return the timing of the paper's grid on `input_paths`, in `directory` or a new one."""
    collections = {path.stem: {"path": path} for path in input_paths}
    config = load_bundled_config("config/newsgroups.yaml") | {"collections": collections}
    return run_workflow(directory or make_temp_directory(), config, NMI_TABLE)


def _list_paper_inputs(shared_directory: Path) -> list[Path]:
    return [_get_text_path(shared_directory, name) for name in ("news-easy", "news-hard")]


def _write_newsgroups(shared_directory: Path, newsgroups: list[str]) -> Path:
    """Return the path of a new Parquet file with the posts of `newsgroups`."""
    path, is_selected = (
        make_temp_directory() / f"{newsgroups[0].replace('.', '-')}.parquet",
        pc.field("label").isin(newsgroups),
    )
    pq.write_table(
        pq.read_table(_get_text_path(shared_directory, "news20"), filters=is_selected), path
    )
    return path


def benchmark_grid(shared_directory: Path) -> None:
    """Time the paper's grid against the plain pipeline, on three pairs of collections."""
    paper_paths = _list_paper_inputs(shared_directory)
    inputs = {"news-easy, news-hard": paper_paths} | {
        title: [_write_newsgroups(shared_directory, newsgroups) for newsgroups in pair]
        for title, pair in FURTHER_GRID_INPUTS.items()
    }
    for title, paths in inputs.items():
        run_peer = partial(run_baseline, shared_directory / "baselines/plain_pipeline.py", *paths)
        print_comparison(title, *time_side_by_side(partial(_run_grid, paths), run_peer))

    directory = make_temp_directory()
    with patch_environment(NUMBA_CACHE_DIR=make_temp_directory()):
        seconds = _run_grid(paper_paths, directory).wall_seconds
    print_row("news-easy, news-hard: the first run, in which Numba compiles", f"{seconds:.2f} s")
    print_row("its seconds and MiB by job", summarize_jobs(directory))
    cells = {
        (cell["method"], cell["dims"], cell["k"]): cell
        for cell in read_csv(directory / NMI_TABLE)
        if "easy" in cell["collection"]
    }
    nmi_errors = [
        abs(float(cell["nmi"]) - float(cells[cell["method"], cell["dims"], cell["k"]]["nmi"]))
        for cell in read_csv(shared_directory / "baselines/weka.csv")
    ]
    print_row("mean absolute difference from Weka's NMI", fmean(nmi_errors))


def benchmark_blas(shared_directory: Path) -> None:
    """Time the grid once with OPENBLAS_CORETYPE unset if it is set, otherwise an old kernel."""
    kernel = None if "OPENBLAS_CORETYPE" in os.environ else "Sandybridge"
    paths = _list_paper_inputs(shared_directory)
    _run_grid(paths)  # fills Numba's cache
    with patch_environment(OPENBLAS_CORETYPE=kernel, OPENBLAS_L2_SIZE=None):
        baseline = run_baseline(shared_directory / "baselines/plain_pipeline.py", *paths)
        print_comparison(f"OPENBLAS_CORETYPE {kernel or 'unset'}", _run_grid(paths), baseline)
