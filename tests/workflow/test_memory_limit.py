"""Workers under `ulimit -v`: a job succeeds or fails with a message, and never hangs."""

import sys

import pytest

from support import run_process

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")

# The CPU limit turns an infinite loop into a failure.
DRIVER = """
import resource, sys
from pathlib import Path
from docprism.config import installation
from docprism.errors import DocprismError
from docprism.workflow.runtime.worker_pool import WorkerPool

resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]) << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
installation.WORKFLOW_DIRECTORY = Path.cwd()
try:
    WorkerPool().run_script("step", {}, Path("step.log"), print)
    print("succeeded")
except DocprismError as error:
    print(error)
"""
MULTIPLY_NEAR_LIMIT = """
import mmap, resource
import numpy as np
from scipy.linalg.blas import dgemm

def main():
    matrix = np.ones((300, 300))
    used_bytes = int(open("/proc/self/statm").read().split()[0]) * mmap.PAGESIZE
    free_bytes = resource.getrlimit(resource.RLIMIT_AS)[0] - used_bytes
    with mmap.mmap(-1, free_bytes - (10 << 20)):
        assert dgemm(1, matrix, matrix)[0, 0] == (matrix @ matrix)[0, 0] == 300
"""
ALLOCATE_AFTER_ARROW = """
import numpy as np
import pyarrow as pa

def main():
    buffer = pa.allocate_buffer(1000)
    np.empty(1000 << 20, np.uint8)
"""


def run_script(directory, script, limit_mib=2000):
    (directory / "scripts").mkdir()
    (directory / "scripts/step.py").write_text(script)
    return run_process([sys.executable, "-c", DRIVER, str(limit_mib)], cwd=directory).stdout.strip()


@pytest.mark.parametrize(
    "script", [MULTIPLY_NEAR_LIMIT, ALLOCATE_AFTER_ARROW], ids=["openblas", "arrow"]
)
def test_job_that_fits_within_the_limit_succeeds(tmp_path, script):
    assert run_script(tmp_path, script) == "succeeded"


@pytest.mark.parametrize(
    ("script", "limit_mib", "expected_cause"),
    [
        (MULTIPLY_NEAR_LIMIT, 200, "ran out of memory"),
        ("def main(): bytearray(1 << 30)", 900, "ran out of memory"),
        ("import os\ndef main(): os._exit(1)", 900, "was stopped"),
    ],
    ids=["startup", "allocation", "exit"],
)
def test_failure_message_names_the_limit(tmp_path, script, limit_mib, expected_cause):
    message = run_script(tmp_path, script, limit_mib)
    assert expected_cause in message
    assert f"limited to {limit_mib} MiB by `ulimit -v`" in message
