"""What several test files use."""

import functools
import json
import re
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from tsabench_hub.cli.main import main
from tsabench_hub.dynamics.analysis.loading import load_grid
from tsabench_hub.registry.catalogue import catalogue

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
COMMAND = [sys.executable, "-m", "tsabench_hub.cli"]
TINY = """
name = "tiny"
version = "1.0.0"
description = "Few rows on the nine-bus grid."
licence = "CC-BY-4.0"
seed = 7

[grid]
name = "wscc9"

[simulation]
horizon_s = 3

[faults]
clearing_time_s = [0.1, 0.6]
held_out_buses = [8]

[annotations]
probes = 6
epoch = 4
early_epoch = 2

[configs]
snapshot = { kind = "snapshot" }
series = { kind = "series", frames = 4 }
angles = { kind = "angles", frames = 20, ranked = false }

[splits]
train = { rows = 302 }
validation = { rows = 60 }
test = { rows = 120 }
test_boundary = { rows = 40, within_cct_s = 0.02 }
test_unseen_faults = { rows = 40, held_out_faults = true }
test_topology = { rows = 40, outage = true }
test_stress = { rows = 40, total_load = [1.1, 1.2] }
test_noisy = { rows = 40, vector_error = 0.01 }
"""
# Two splits and one config, for tests that build again and again.
SPARE = (
    TINY[: TINY.index("series = ")] + TINY[TINY.index("\n[splits]") : TINY.index("test_boundary")]
)


def shared(*parts):
    """A path among the public cases and traces, which are not part of the project."""
    path = SHARED.joinpath(*parts)
    if not path.exists():
        pytest.skip(f"the reference data {'/'.join(parts)} is not beside the checkout")
    return path


@functools.cache
def _public_files(case):
    files = {path.suffix.lower(): path for path in shared("cases", case).iterdir()}
    return load_grid(files[".raw"], files[".dyr"])


def public_grid(case, **choices):
    return load_grid(_public_files(case), **choices)


def edited(text, *changes):
    """`text` with each (old, new) pair applied. The old text must be there."""
    for old, new in changes:
        assert old in text, old
        text = text.replace(old, new, 1)
    return text


def write_recipe(folder, *changes, text=TINY):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "recipe.toml").write_text(edited(text, *changes), encoding="utf-8")
    return folder / "recipe.toml"


def shrunk_recipe(source, name, folder, train_rows, other_rows):
    text = re.sub(r"\{ rows = \d+", f"{{ rows = {other_rows}", catalogue()[source].read_text())
    text = re.sub(r"\[annotations\][^\[]*", "", text)
    text += "\n[annotations]\nprobes = 2\nepoch = 3\nearly_epoch = 1\n"
    train = (f"train = {{ rows = {other_rows}", f"train = {{ rows = {train_rows}")
    return write_recipe(folder, (f'"{source}"', f'"{name}"'), train, text=text)


def changed_grid(folder, name, raw=(), dyr=()):
    """A built-in grid, read from edited copies of its files."""
    base = load_grid(name)
    for source, changes in ((base.raw, raw), (base.dyr, dyr)):
        (folder / source.name).write_text(edited(source.read_text(), *changes))
    return load_grid(folder / base.raw.name, folder / base.dyr.name)


def rows_of(folder, split, config="snapshot"):
    """A split as a data frame, read without our code."""
    return pq.read_table(sorted((folder / "data" / config).glob(f"{split}-0*"))).to_pandas()


def x_of(folder, split, config):
    table = pq.read_table(sorted((folder / "data" / config).glob(f"{split}-0*")), columns=["x"])
    return np.array(table["x"].to_pylist(), np.float32)


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def cli_json(*arguments):
    done = cli(*arguments, "--json")
    assert done.exit_code == 0, done.output
    return json.loads(done.stdout)


def cli_error(*arguments):
    """The message of a command that must be refused."""
    done = cli(*arguments)
    assert (done.exit_code, done.stdout) == (2, ""), done.output
    return done.stderr
