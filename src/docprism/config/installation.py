"""The installed package's version, and the directories that hold it and its workflow."""

from pathlib import Path

__version__ = "0.5.0"

PACKAGE_DIRECTORY = Path(__file__).parents[1]
# A wheel has the Snakefile and its directories inside the package; a checkout has them at its root.
_BUNDLED = PACKAGE_DIRECTORY / "_workflow"
WORKFLOW_DIRECTORY = _BUNDLED if _BUNDLED.is_dir() else PACKAGE_DIRECTORY.parents[1]
