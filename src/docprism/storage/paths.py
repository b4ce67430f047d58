"""Every path that the workflow writes, as a Snakemake pattern."""

from pathlib import Path

from docprism.common.results_directory import RESULTS
from docprism.config import installation

LAUNCHER_CONFIG = "docprism.yaml"
CORRUPTION_LOG = ".snakemake/docprism-damaged"  # the damaged cache files that the last run deleted

COLLECTION = RESULTS + "/{collection}"
SOURCE = COLLECTION + "/work/source.parquet"
TEXTS = COLLECTION + "/work/texts/shard-{shard}.parquet"
PASSTHROUGH_COLUMNS = COLLECTION + "/work/carried/shard-{shard}.parquet"
PREVIEW = COLLECTION + "/work/preview.txt"
SUBSET_RECORD = "gathered.json"  # beside SOURCE; no rule owns it, so it outlives a rebuild

COUNTS_DIRECTORY = COLLECTION + "/work/words-{tokens}"
ANALYZER = COUNTS_DIRECTORY + "/learnt.parquet"
SHARD_COUNTS = COUNTS_DIRECTORY + "/shard-{shard}-{part}-of-{parts}.parquet"
COUNT_INDEX = COUNTS_DIRECTORY + "/counted.parquet"
COUNT_TERMS = COUNTS_DIRECTORY + "/terms.parquet"
COUNT_DOCUMENTS = COUNTS_DIRECTORY + "/documents.parquet"
TF = COLLECTION + "/tf.parquet"
TERMS = COLLECTION + "/terms.parquet"
DOCUMENTS = COLLECTION + "/documents.parquet"
READING = COLLECTION + "/reading.json"
LEFT_OUT = COLLECTION + "/left-out.csv"

ENCODER = COLLECTION + "/work/meaning/encoder.json"
ENCODER_INPUT = COLLECTION + "/work/meaning/chosen.parquet"
EMBEDDINGS = COLLECTION + "/work/meaning/vectors-{part}-of-{parts}.parquet"
USER_EMBEDDINGS = COLLECTION + "/work/meaning/own.parquet"
SEARCH_INDEX = COLLECTION + "/work/meaning/search.json"

EXAMPLE_COLUMN = COLLECTION + "/work/categories/examples-{shard}.parquet"
CODEBOOK = COLLECTION + "/work/categories/codebook.parquet"
CATEGORY_GUIDE = COLLECTION + "/work/categories/guide.parquet"

SAMPLE = COLLECTION + "/work/sample.parquet"
TRAINING = COLLECTION + "/work/training.parquet"
TRIALS = COLLECTION + "/work/candidates/k{ks}.parquet"
CHAINS = COLLECTION + "/work/chains/{part}-of-{parts}.parquet"
UNEDITED_MODEL = COLLECTION + "/work/unedited-model.parquet"
FIT_METADATA = COLLECTION + "/work/fit.json"
PREDICTION = COLLECTION + "/work/predictions/{part}-of-{parts}.parquet"
REPLICATE_SCORES = COLLECTION + "/work/scores/answer{replicate}.json"
PARTITION_SCORES = COLLECTION + "/work/scores/partitions/{partition}.json"
OVERVIEW = COLLECTION + "/work/overview.json"
REPORT_ROWS = COLLECTION + "/work/shown.parquet"
RUN_CONFIG = COLLECTION + "/work/config.json"
RECEIPT = COLLECTION + "/work/published"  # written once the checkpoint is up to date
UNFINISHED_MARKER = COLLECTION + "/work/unfinished"  # exists while the cache may be inconsistent
EDIT_JOURNAL = COLLECTION + "/work/edit-journal.json"  # exists until `docprism edit` has finished
# No rule owns these, so they outlive a run that fails.
CHECKPOINT = COLLECTION + "/.checkpoint"
CHECKPOINT_MODEL = CHECKPOINT + "/model.parquet"
HISTORY = COLLECTION + "/history"
EDITS = COLLECTION + "/edits.txt"
EDITED_MODEL = COLLECTION + "/edited-model.parquet"
MODEL = COLLECTION + "/model.parquet"
ASSIGNMENTS = COLLECTION + "/assignments.parquet"
ASSIGNMENTS_CSV = COLLECTION + "/assignments.csv"
MENTIONS = COLLECTION + "/memberships.parquet"
MENTIONS_CSV = COLLECTION + "/memberships.csv"
PASSAGES = COLLECTION + "/passages.parquet"
PASSAGES_CSV = COLLECTION + "/passages.csv"
CLUSTERS = COLLECTION + "/clusters.csv"
CATEGORIES = COLLECTION + "/categories.csv"
REVIEW = COLLECTION + "/review.csv"
SUBCLUSTERS = COLLECTION + "/subclusters.csv"
K_CURVE = COLLECTION + "/k-curve.csv"
CLUSTER_TRENDS = COLLECTION + "/trends.csv"
MEANS = COLLECTION + "/means.csv"
SEGMENTS = COLLECTION + "/segments.csv"
DRIVERS = COLLECTION + "/drivers.csv"
GROWTH = COLLECTION + "/growth.csv"
CHANGES = COLLECTION + "/changes.csv"
THEMES = COLLECTION + "/themes.csv"
NEAR_DUPLICATES = COLLECTION + "/near-duplicates.csv"
WORKBOOK = COLLECTION + "/clusters.xlsx"
PICTURE_INDEX = COLLECTION + "/pictures/index.html"

RECIPE = COLLECTION + "/{recipe}"
WEIGHTED = RECIPE + "/work/weighted.parquet"
CLUSTERED_ROWS = RECIPE + "/work/rows.parquet"
SVD = RECIPE + "/work/svd-{rank}.parquet"
PROJECTION = RECIPE + "/projections/{method}-{dims}{replicate}.parquet"
PROJECTION_RESULT = RECIPE + "/work/projections/{method}-{dims}{replicate}.parquet"
EM_BATCH = RECIPE + "/work/em/{method}-{dims}{replicate}/k{ks}-seeds{first}-{last}.parquet"
CELLS = RECIPE + "/work/cells.parquet"
RUNS = RECIPE + "/runs.parquet"
SOLUTIONS = RECIPE + "/solutions.parquet"
CONFUSION = RECIPE + "/confusion.csv"
FREQUENT_TERMS = RECIPE + "/frequent-terms.csv"
PAPER_TABLES = RECIPE + "/best-clusterings.md"

TOPIC_MATRIX = COLLECTION + "/work/topics/matrix.parquet"
TOPIC_SVD = COLLECTION + "/work/topics/svd-{axes}.parquet"
TOPIC_VIEW = COLLECTION + "/work/topics/{topic_method}-{axes}.json"
TOPIC = COLLECTION + "/topics/{topic_method}-{axes}"
AXES = TOPIC + "/axes.csv"
EVIDENCE = TOPIC + "/evidence.csv"
MEMBERSHIPS = TOPIC + "/memberships.parquet"
DOCUMENT_MEMBERSHIPS = TOPIC + "/document-memberships.parquet"
ITEM_CLUSTERS = TOPIC + "/items.csv"
MATCHED_AXES = COLLECTION + "/topics/matched-{axes}.csv"

TABLES = RESULTS + "/tables"
NMI = TABLES + "/nmi.csv"
NMI_MARKDOWN = TABLES + "/nmi.md"
NMI_LATEX = TABLES + "/nmi.tex"
COMPARISONS = TABLES + "/comparisons.csv"
TRENDS = TABLES + "/trends.csv"
FINDINGS = TABLES + "/findings.md"
RANKING = TABLES + "/ranking.csv"
RANKING_MARKDOWN = TABLES + "/ranking.md"
RANKING_LATEX = TABLES + "/ranking.tex"
RANKING_PAIRS = TABLES + "/ranking-pairs.csv"
REPLICATES = TABLES + "/replicates.csv"
GRID_STUDY = RESULTS + "/work/grid.json"
STUDY = RESULTS + "/work/study.json"
ANSWERS = TABLES + "/answers.csv"
FIGURES = RESULTS + "/figures"
FIGURE_INDEX = FIGURES + "/index.html"
CHART_LIBRARY = RESULTS + "/work/charts.json"
REPORT = RESULTS + "/report.html"
SUMMARY = RESULTS + "/summary.txt"
LOGS = RESULTS + "/logs"

# The public files that describe a collection's model.
MODEL_OUTPUTS = (
    *(MODEL, ASSIGNMENTS, ASSIGNMENTS_CSV, CLUSTERS, SUBCLUSTERS, K_CURVE, CLUSTER_TRENDS, MEANS),
    *(SEGMENTS, WORKBOOK, CHANGES, THEMES, NEAR_DUPLICATES, PICTURE_INDEX, CATEGORIES, REVIEW),
    *(DRIVERS, GROWTH, MENTIONS, MENTIONS_CSV, PASSAGES, PASSAGES_CSV),
)


def get_script_path(name: str) -> Path:
    """Return the path of scripts/`name`.py."""
    return installation.WORKFLOW_DIRECTORY / "scripts" / f"{name}.py"


def get_log_path(pattern: str) -> str:
    """Return the log of the job that writes `pattern`: the same relative path, under LOGS."""
    relative_path = Path(pattern).relative_to(RESULTS)
    return f"{LOGS}/{relative_path.with_suffix('').as_posix()}.log"


def get_collection_path(directory: Path, pattern: str, **wildcards: object) -> Path:
    """Return `pattern` inside the collection's `directory`, formatted with `wildcards`."""
    return directory / pattern.removeprefix(COLLECTION + "/").format(**wildcards)


def find_model_path(location: Path) -> Path:
    """Return the model file of the collection directory `location`, or `location` if a file."""
    if location.is_file():
        return location
    # Snakemake deletes MODEL just before it is written again.
    candidates = [
        get_collection_path(location, pattern)
        for pattern in (MODEL, CHECKPOINT_MODEL, EDITED_MODEL)
    ]
    return next(filter(Path.is_file, candidates), candidates[0])
