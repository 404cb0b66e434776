"""Input past a stated limit is refused before it is read, within a cap on memory."""

import subprocess
import sys

import pytest
from support import TINY, edited

from tsabench_hub import load_grid

CAP_BYTES = 600e6
CAPPED = f"""
from pathlib import Path
from tsabench_hub.cli.main import main
try:
    main()
finally:
    peak_kb = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
    assert int(peak_kb) < {CAP_BYTES / 1024}
"""


def many_machines(folder):
    grid = load_grid("kundur")
    text = grid.raw.read_text()
    unit = next(line for line in text.splitlines() if "234.589" in line)
    names = [f"{k:X}" for k in range(16, 4020)]
    more = "".join(f"\n2,'{name}',0,0,1,-1,1.01" for name in names)
    (folder / "many.raw").write_text(text.replace(unit, unit + more))
    machine = " ".join(grid.records[0].values)
    records = "".join(f"2 'GENROU' {name} {machine} /\n" for name in names)
    (folder / "many.dyr").write_text(grid.dyr.read_text() + records)


@pytest.mark.skipif(sys.platform != "linux", reason="the peak is read from /proc")
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("modes huge.raw", "limit of 100 MB"),
        ("modes kundur --dyr huge.dyr", "limit of 100 MB"),
        ("simulate many.raw --dyr many.dyr", "limit of 4,000"),
        ("simulate kundur --contingencies huge.csv", "limit of 500 MB"),
        ("simulate kundur --horizon 1e9", "at most 600 s"),
        ("annotate wide.csv --label label", "limit of 10,000"),
        ("augment huge.csv", "limit of 500 MB"),
        ("score huge.onnx --dataset tsa-smib", "limit of 500 MB"),
        ("check huge.json", "limit of 1 MB"),
        ("build huge.toml", "limit of 1 MB"),
        ("build rows.toml", "less than or equal to 10000000"),
        ("build deep.toml", "nested too deeply"),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, command, message):
    for suffix in ("raw", "dyr", "csv", "onnx", "json", "toml"):
        with (tmp_path / f"huge.{suffix}").open("wb") as file:
            file.truncate(10**10)  # Sparse, so it takes no room.
    (tmp_path / "wide.csv").write_text("label" + "".join(f",x{k}" for k in range(20_000)))
    (tmp_path / "rows.toml").write_text(edited(TINY, ("rows = 302", f"rows = {10**12}")))
    (tmp_path / "deep.toml").write_text("a = " + "[" * 100_000)
    many_machines(tmp_path)
    words = [sys.executable, "-c", CAPPED, *command.split()]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False), done.stderr
    assert message in done.stderr
