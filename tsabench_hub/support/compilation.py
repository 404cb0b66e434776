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
from numba.core.runtime import rtsys

from tsabench_hub.support.cache import cache_folder, read_cached, write_cached

Function = TypeVar("Function", bound=Callable[..., Any])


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
        # Numba's own cache first loads all that compiling needs, which takes a quarter of a second.
        rtsys.initialize(target_context)
        data = read_cached(self._path(sig, target_context.codegen()))
        return CompileResult._rebuild(target_context, *pickle.loads(data)) if data else None

    def save_overload(self, sig: Any, cres: Any) -> None:
        write_cached(self._path(sig, cres.codegen), serialize.dumps(cres._reduce()))


def compiled(function: Function, **options: Any) -> Function:
    """Compile `function` on first use, to run without the GIL, and keep the result on disk."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(**options)(function)
    dispatcher._cache = _CheckedCache(function)
    return cast(Function, dispatcher)


def compiled_inner(function: Function) -> Function:
    """As `compiled`, for a function in a hot loop that makes no array: it counts no references."""
    return compiled(function, _nrt=False)


def compiled_sums(function: Function) -> Function:
    """As `compiled`, but sums may be reordered, which lets their loops use SIMD."""
    return compiled(function, fastmath={"reassoc", "contract", "nsz"})
