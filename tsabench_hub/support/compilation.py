"""Numba compilation with a disk cache that notices every edit."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from tsabench_hub.support.files import cache_root
from tsabench_hub.support.sources import source_hash

Function = TypeVar("Function", bound=Callable[..., Any])


@functools.cache
def cache_folder(file: Path) -> Path:
    """Where a module's machine code is kept. An edit to it, or to its imports, gives a new one."""
    return cache_root() / f"{file.stem}-{source_hash(file)[:16]}"


def compiled(function: Function, **options: Any) -> Function:
    """Compile `function` on first use, to run without the GIL, and keep the result on disk.

    Numba keys its cache by its version, the CPU and the function's own file, and so misses an
    edit to a callee in another file. The folder here is named after its imports too.
    """
    settings: Any = numba.config
    previous = settings.CACHE_DIR
    settings.CACHE_DIR = str(cache_folder(Path(inspect.getfile(function))))
    try:
        return cast(
            Function, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
        )
    finally:
        settings.CACHE_DIR = previous


def compiled_sums(function: Function) -> Function:
    """As `compiled`, but sums may be reordered, which lets their loops use SIMD."""
    return compiled(function, fastmath={"reassoc", "contract", "nsz"})
