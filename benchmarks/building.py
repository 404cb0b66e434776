"""A build's time and memory by cores and by size: `python -m benchmarks.building`."""

import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import psutil

from tsabench_hub.registry.catalogue import catalogue


def build(name: str, scale: float, workers: int) -> tuple[float, float]:
    """Seconds and peak MB for a catalogue recipe with its rows scaled, on that many cores."""
    text = catalogue()[name].read_text(encoding="utf-8").replace(f'"{name}"', '"benchmark"')
    text = re.sub(r"(?<=\{ rows = )\d+", lambda rows: str(round(scale * int(rows[0]))), text)
    with tempfile.TemporaryDirectory() as folder:
        (recipe := Path(folder) / "recipe.toml").write_text(text, encoding="utf-8")
        command = ["build", recipe, "--store", folder, "--workers", str(workers)]
        began, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, "-m", "tsabench_hub.cli", *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        if hasattr(process, "cpu_affinity"):
            process.cpu_affinity(process.cpu_affinity()[:workers])
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        took = time.perf_counter() - began
    assert process.returncode == 0
    print(f"{name} x {scale:g} on {workers} cores: {took:.0f} s, {peak / 1e6:.0f} MB", flush=True)
    return took, peak


@click.command()
@click.argument("name", default="tsa-ieee39")
@click.option("--scale", default=1.0, help="The larger build's rows, as a share of the recipe's.")
def main(name: str, scale: float) -> None:
    """Build a tenth of the rows and all of them, each on one core and on two."""
    found = {(part, n): build(name, scale / part, n) for part in (10, 1) for n in (1, 2)}
    print(f"Two cores are {found[1, 1][0] / found[1, 2][0]:.2f}x one, against a goal of 1.8x.")
    took, memory = (whole / tenth for whole, tenth in zip(found[1, 2], found[10, 2], strict=True))
    print(f"Ten times the rows: time x {took:.1f}, memory x {memory:.2f}.")


if __name__ == "__main__":
    main()
