"""Numba compilation with a disk cache that notices every edit and survives damage."""

import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from tsabench_hub.support.cache import read_cached, write_cached
from tsabench_hub.support.files import cache_root
from tsabench_hub.support.sources import package_hash

Function = TypeVar("Function", bound=Callable[..., Any])


def cache_folder() -> Path:
    """Where machine code is kept. An edit to any file of the package gives a new folder."""
    return cache_root() / f"compiled-{package_hash()[:16]}"


class _CheckedCache(NullCache):
    """Takes the place of Numba's own cache.

    That one misses an edit to a callee in another file, crashes on a damaged file, and refuses to
    compile at all where it finds no folder to write to.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _path(self, arguments: Any, codegen: Any) -> Path:
        versions = numba.__version__, sys.version
        key = repr((self._function.__module__, arguments, codegen.magic_tuple(), versions))
        name = f"{self._function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.nbc"
        return cache_folder() / name

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        data = read_cached(self._path(sig, target_context.codegen()))
        return CompileResult._rebuild(target_context, *pickle.loads(data)) if data else None

    def save_overload(self, sig: Any, cres: Any) -> None:
        write_cached(self._path(sig, cres.codegen), serialize.dumps(cres._reduce()))


def compiled(function: Function, **options: Any) -> Function:
    """Compile `function` on first use, to run without the GIL, and keep the result on disk."""
    dispatcher: Any = numba.njit(nogil=True, error_model="numpy", **options)(function)
    dispatcher._cache = _CheckedCache(function)
    return cast(Function, dispatcher)


def compiled_inner(function: Function) -> Function:
    """As `compiled`, for a function in a hot loop that makes no array: it counts no references."""
    return compiled(function, _nrt=False)


def compiled_sums(function: Function) -> Function:
    """As `compiled`, but sums may be reordered, which lets their loops use SIMD."""
    return compiled(function, fastmath={"reassoc", "contract", "nsz"})
