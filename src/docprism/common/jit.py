"""Numba compilation, for the few loops that NumPy cannot fuse."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_features

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def jit_compile(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Return `function` compiled at its first call and cached. Always pass it the same types.

    Sums keep their source order, so results do not depend on the SIMD width.
    """
    # Numba numbers a function's cached versions without a lock. With a name for each version,
    # jobs that share an installation cannot load code for another source or processor.
    version = [Path(function.__code__.co_filename).read_bytes(), numba.__version__]
    with suppress(RuntimeError):  # some processors do not report their features
        version.append(get_host_cpu_features().flatten())
    function.__qualname__ += f"_{zlib.crc32(repr(version).encode()):x}"
    jit = partial(
        numba.njit, fastmath={"contract"}, error_model="numpy", no_cfunc_wrapper=True, nogil=True
    )
    try:
        return cast(Callable[Arguments, Result], jit(function, cache=True))
    except RuntimeError:  # no cache directory is writable, so each process compiles
        return cast(Callable[Arguments, Result], jit(function))
