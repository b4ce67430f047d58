"""The imports and compilation that a worker does before its first job, on an idle core."""

import numpy as np
import pyarrow as pa

from docprism.cluster.mixture.em import MixtureFitter
from docprism.config.settings import FittingSettings

# Together, these scripts import what a default run needs.
SCRIPTS = "read", "learn", "model", "describe", "workbook", "report"


def warm_up_libraries() -> None:
    """Trigger Arrow's lazy imports, and make Numba load or compile the mixture kernels."""
    pa.array([0])  # Arrow's first array imports pandas, if that is installed
    MixtureFitter(np.eye(3), FittingSettings()).fit_seeds(2, [0], 0, 0)
