"""Finds and reads the grids that a recipe names."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from tsabench_hub.generate.grid_tables import GridSource
from tsabench_hub.grid.load import built_in_grids, read_grid
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.errors import TsabenchError, located, unknown
from tsabench_hub.support.files import PathLike, cache_root, replacing, sha256
from tsabench_hub.support.progress import say


def recipe_grids(
    sources: Mapping[str, GridSource], path: Path, grids: PathLike | None = None
) -> dict[str, Grid]:
    """The grids of the recipe at `path`. `grids` is a folder that holds files to be downloaded."""
    return {part: _grid(part, source, path, grids) for part, source in sources.items()}


def _grid(part: str, source: GridSource, path: Path, grids: PathLike | None) -> Grid:
    with located(f"{path}: {part and f'parts.{part}.'}grid"):
        if source.name and source.name.lower() not in built_in_grids():
            raise unknown("grid", source.name, built_in_grids())
        raw, dyr = (path.parent / name if name else None for name in (source.raw, source.dyr))
        if (pinned := source.download) and raw and dyr:
            folder = grids or os.environ.get("TSABENCH_GRIDS")
            raw = _pinned_file(raw.name, pinned.url, pinned.raw_sha256, folder)
            dyr = _pinned_file(dyr.name, pinned.url, pinned.dyr_sha256, folder)
        return read_grid(raw or str(source.name), dyr, **source.modelling)


def _pinned_file(name: str, url: str, digest: str, folder: PathLike | None) -> Path:
    """The cached copy of a file with this hash, taken from the user's folder or else fetched."""
    cached = cache_root() / "grids" / digest / name
    if cached.is_file() and sha256(cached) == digest:
        return cached
    if folder:
        alike = [path for path in Path(folder).rglob("*") if path.name.lower() == name.lower()]
        same = [path for path in alike if path.is_file() and sha256(path) == digest]
        if not same:
            cause = f"{alike[0]} has another SHA-256" if alike else f"{folder} holds no {name}"
            raise TsabenchError(f"{cause}. Save {url}{quote(name)} there, byte for byte.")
        with replacing(cached) as side:
            shutil.copyfile(same[0], side)
        return cached
    import pooch

    say(f"Fetching {url}{quote(name)}")
    pooch.get_logger().setLevel("ERROR")
    try:
        return Path(pooch.retrieve(url + quote(name), digest, name, cached.parent))
    except (OSError, ValueError) as error:  # Requests raises OSError, and a wrong hash ValueError.
        cause = "it has another SHA-256" if "SHA256 hash" in str(error) else type(error).__name__
        raise TsabenchError(
            f"cannot fetch {url}{quote(name)} ({cause}). Save it in a folder, and name that "
            "with --grids or $TSABENCH_GRIDS."
        ) from None
