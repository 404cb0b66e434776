"""Hashes of source code, which follow imports, so that no edit or move of a file is missed."""

import ast
import functools
import hashlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import tsabench_hub

_PACKAGE = Path(tsabench_hub.__file__).parent


@functools.cache
def package_hash() -> str:
    """One hash of the package's whole source."""
    return _hash(_PACKAGE.rglob("*.py"))


def source_hash(file: Path, *, package: str | None = None, leave_out: Collection[str] = ()) -> str:
    """One hash of a Python file and of all that it imports from the package, at any depth.

    A file outside it may name its own `package`, whose modules then count too. The subpackages
    in `leave_out` do not count.
    """
    roots = {_PACKAGE.name: _PACKAGE} | ({package: file.parent} if package else {})
    found, waiting = {file}, [file]
    while waiting:
        names = [n for n in _imports(waiting.pop()) if n[0] in roots and n[1] not in leave_out]
        paths = [roots[top].joinpath(*parts) for top, *parts in names]
        files = {f for path in paths for f in (path.with_suffix(".py"), path / "__init__.py")}
        imported = {each for each in files - found if each.is_file()}
        found |= imported
        waiting += imported
    return _hash(found)


def _hash(files: Iterable[Path]) -> str:
    hashes = sorted(hashlib.sha256(file.read_bytes()).digest() for file in files)
    return hashlib.sha256(b"".join(hashes)).hexdigest()


@functools.cache
def _imports(file: Path) -> list[list[str]]:
    names = _imported_names(ast.parse(file.read_bytes()))
    return [name.split(".") for name in names if "." in name]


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
