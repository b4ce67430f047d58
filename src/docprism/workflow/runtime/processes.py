"""The command line and memory settings of the Python processes that the workflow starts."""

import atexit
import ctypes
import gc
import resource
import sys

from docprism.config import installation

OBJECTS_BETWEEN_COLLECTIONS = 100_000
CHART_RENDERER_GIB = 70  # V8, the JavaScript engine in vl-convert, briefly reserves 64 GiB


def raise_gc_threshold() -> None:
    """Collect garbage less often, since each pass rescans the long-lived objects from imports."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def release_unused_memory() -> None:
    """Return the memory that Arrow and glibc retain, so that the peaks of jobs do not add up."""
    if arrow := sys.modules.get("pyarrow"):
        arrow.default_memory_pool().release_unused()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def get_virtual_memory_limit() -> int | None:
    """Return the lower of `ulimit -v` and `ulimit -d` in bytes, or None if neither is set."""
    limits = {resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)}
    return min(limits - {resource.RLIM_INFINITY}, default=None)


def append_memory_limit(message: str) -> str:
    """Return the failure `message`, followed by the virtual memory limit if there is one.

    A library that reaches the limit may fail in any way: a failed import, an abort or an exit.
    """
    if (limit := get_virtual_memory_limit()) is None:
        return message
    return (
        f"{message} Virtual memory is limited to {limit >> 20:,} MiB by `ulimit -v` or "
        "`ulimit -d`. Raise or remove that limit. For the report and the figures, `ulimit -v` "
        f"must allow {CHART_RENDERER_GIB} GiB, although they use little of it."
    )


def build_python_command(module: str, *arguments: str) -> list[str]:
    """Return the command that calls main() of `module` with `arguments`.

    It imports this copy of docprism, never one in the working directory.
    """
    package_root = str(installation.PACKAGE_DIRECTORY.parent)
    code = (
        "import sys; root = sys.argv.pop(1); root in sys.path or sys.path.insert(0, root);"
        f"from {module} import main; main()"
    )
    return [sys.executable, "-P", "-u", "-X", "utf8", "-c", code, package_root, *arguments]
