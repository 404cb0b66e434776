"""A hash of a user's classes, so that a draft is built again when one of them changes."""

import contextlib
import hashlib
import inspect
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType

import tsabench_hub

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


def class_hash(classes: Iterable[type]) -> str:
    """Of their files, and of their own code and values, since a notebook has no file."""
    whole = hashlib.sha256()
    for cls in (base for each in classes for base in each.__mro__):
        if cls.__module__.partition(".")[0] in (tsabench_hub.__name__, "abc", "builtins"):
            continue
        with contextlib.suppress(TypeError, OSError):
            whole.update(Path(inspect.getfile(cls)).read_bytes())
        for name, value in vars(cls).items():
            if hasattr(code := getattr(value, "fget", value), "__code__") or name[0] != "_":
                whole.update(_ADDRESS.sub("", " ".join([name, *_texts(code)])).encode())
    return whole.hexdigest()


def _texts(value: object) -> Iterator[str]:
    value = getattr(getattr(value, "__func__", value), "__code__", value)
    if isinstance(value, CodeType):
        yield from (value.co_code.hex(), *value.co_names)
        for constant in value.co_consts:
            yield from _texts(constant)
    else:
        yield repr(sorted(map(repr, value)) if isinstance(value, set | frozenset) else value)
