"""Hashes of source code, which follow imports, so that no edit or move of a file is missed."""

import ast
import functools
import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import tsabench_hub

_PACKAGE = Path(tsabench_hub.__file__).parent


@functools.cache
def package_hash() -> str:
    """One hash of the package's whole source."""
    return _hash(_PACKAGE.rglob("*.py"))


def source_hash(file: Path) -> str:
    """One hash of a Python file and of all that it imports from the package, at any depth."""
    found, waiting = {file}, [file]
    while waiting:
        imported = _imports(waiting.pop()) - found
        found |= imported
        waiting += imported
    return _hash(found)


def _hash(files: Iterable[Path]) -> str:
    hashes = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(hashes)).hexdigest()


@functools.cache
def _imports(file: Path) -> set[Path]:
    names = (name.split(".") for name in _imported_names(ast.parse(file.read_bytes())))
    paths = (_PACKAGE.joinpath(*parts) for top, *parts in names if top == _PACKAGE.name and parts)
    files = (f for path in paths for f in (path.with_suffix(".py"), path / "__init__.py"))
    return {file for file in files if file.is_file()}


def _imported_names(node: ast.AST) -> Iterator[str]:
    """Every dotted name that a statement imports, or that the statements inside it do."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield str(node.module)
        for alias in node.names:
            public = node.module == _PACKAGE.name and alias.name in tsabench_hub.__all__
            yield f"{node.module}.{tsabench_hub._MODULES[alias.name] if public else alias.name}"
    elif not isinstance(node, ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from _imported_names(child)
