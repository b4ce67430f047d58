# The plan, and the functions with which a rule runs its script.

import re
import sys
from pathlib import Path

if sys.platform == "win32":
    sys.exit("docprism: the workflow needs Linux or macOS. On Windows, run it in WSL.")

# A checkout runs its own code, whatever is installed.
SOURCE = Path(str(workflow.current_basedir)).parents[1].joinpath("src")
if SOURCE.joinpath("docprism").is_dir():
    sys.path.insert(0, str(SOURCE))

from docprism.common import results_directory
from docprism.config import installation
from docprism.storage import paths
from docprism.workflow.plan.fingerprints import fingerprint_script
from docprism.workflow.plan.stage_plan import parse_chunk
from docprism.workflow.runtime.session import WorkflowSession
from docprism.workflow.plan.resources import cache_signature, estimate_memory, estimate_runtime
from docprism.storage.paths import get_log_path

session = WorkflowSession(workflow, config)
plan = session.plan

COLLECTIONS = plan.settings.collections.values()
RECORDS_MARKER = str(session.records_marker)


def track_script(name):
    """Return a rule's `code` parameter: it selects scripts/`name`.py, and changes with its code."""
    return f"{name} {fingerprint_script(name)}"


def run_script(wildcards, input, output, params, log, **options):
    """Call `main` of the script in `params.code` with the named files, params and `options`."""
    session.run_script(params.code.split()[0], wildcards, input, output, params, log, **options)


def match_any(names):
    """Return a regular expression that matches exactly `names`."""
    return "|".join(map(re.escape, names)) or "(?!)"


def match_collections(predicate):
    """Return a regular expression for the names of the collections that satisfy `predicate`."""
    return match_any(entry.name for entry in COLLECTIONS if predicate(entry))


wildcard_constraints:
    collection=match_any(plan.settings.collections),
    recipe=match_any(plan.settings.recipes),
    method=match_any({name for entry in COLLECTIONS for name in plan.grid.get_methods(entry)}),
    dims=r"(?:upto)?\d+",
    replicate=r"(?:-r\d+)?",
    ks=r"[\d+]+|chosen",
    tokens="standard|paper|stored",
    shard="all|[0-9a-f]+",
    part=r"\d+",
    parts=r"\d+",
    topic_method="pca|ica",
