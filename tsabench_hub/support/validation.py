"""Checks users' TOML and JSON against a model, with errors that name the key."""

import json
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from tsabench_hub.support.errors import TsabenchError, suggestion
from tsabench_hub.support.files import read_text

Parsed = TypeVar("Parsed", bound=BaseModel)
Sha256 = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
_MOST_PROBLEMS = 8


def parse_file(path: Path, limit_mb: int, parse: Callable[[str], Any] = json.loads) -> Any:
    """A file's data, by `json.loads` or `tomllib.loads`."""
    try:
        return parse(read_text(path, limit_mb))
    except ValueError as error:
        raise TsabenchError(f"{path}: this cannot be read: {error}.") from None
    except RecursionError:
        raise TsabenchError(f"{path}: this is nested too deeply.") from None


def validate(model: type[Parsed], data: Any, source: object) -> Parsed:
    """`data` as a `model`."""
    known = model.model_fields.get("format_version")
    version = data.get("format_version") if isinstance(data, dict) else None
    if known and isinstance(version, int) and version > known.default:
        raise TsabenchError(f"{source}: format {version} is newer than this release. Upgrade it.")
    try:
        return model.model_validate(data)
    except ValidationError as error:
        found = sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        problems = [_describe(model, problem) for problem in found[:_MOST_PROBLEMS]]
        raise TsabenchError("\n".join(f"{source}: {problem}" for problem in problems)) from None


def _describe(model: type[BaseModel], problem: Any) -> str:
    path = [part for part in problem["loc"] if part != "[key]"]
    key = ".".join(str(part)[:60] for part in path)
    if problem["type"] == "extra_forbidden":
        return f"unknown key '{key}'. {suggestion(str(path[-1]), _keys_at(model, path[:-1]))}"
    if problem["type"] == "missing":
        return f"'{key}' is missing."
    cause = problem["msg"].removeprefix("Value error, ")
    if isinstance(problem["input"], str | int | float):
        cause += f", not {str(problem['input'])[:60]!r}"
    cause = cause.rstrip() if cause.rstrip().endswith((".", "?")) else f"{cause}."
    return f"{key}: {cause[0].lower()}{cause[1:]}" if key else cause


def _keys_at(model: type[BaseModel], path: list[Any]) -> list[str]:
    if not path:
        return list(model.model_fields)
    annotation = model.model_fields[path[0]].annotation
    inner = next(
        kind
        for kind in (annotation, *typing.get_args(annotation))
        if isinstance(kind, type) and issubclass(kind, BaseModel)
    )
    return _keys_at(inner, path[2 if typing.get_origin(annotation) in (dict, list) else 1 :])
