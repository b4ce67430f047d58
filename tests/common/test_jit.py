"""The on-disk cache of compiled functions."""

import os
import subprocess
import sys

SOURCE_TEMPLATE = """
from docprism.common.jit import jit_compile

STEP = {step}

@jit_compile
def add(x):
    return x + STEP

print(add(1))
"""


def test_each_source_version_has_a_separate_cache(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for step in 1, 2, 1:
        (tmp_path / "loop.py").write_text(SOURCE_TEMPLATE.format(step=step))
        output = subprocess.check_output([sys.executable, tmp_path / "loop.py"], env=environment)
        assert int(output) == 1 + step
    assert len(list(tmp_path.rglob("*.nbi"))) == 2
