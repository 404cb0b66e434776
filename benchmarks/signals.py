"""VMD beside fast-vmdpy, and the cost of large inputs: `python -m benchmarks.signals`."""

import tracemalloc
from collections.abc import Callable

import numpy as np

import tsabench_hub as tsa
from benchmarks.peers import report, run_peer, seconds
from tsabench_hub.support.arrays import Floats

ITERATIONS = 100


def ringdowns(count: int) -> Floats:
    """Two damped tones and noise, at unit RMS."""
    random, time_s = np.random.default_rng(0), np.arange(400) / 60
    hertz = random.uniform((0.4, 1.2), (0.8, 3), (count, 2))[..., None]
    signals = (np.exp(-0.2 * time_s) * np.sin(2 * np.pi * hertz * time_s)).sum(axis=1)
    signals += 0.05 * random.normal(size=signals.shape)
    return signals / np.sqrt((signals**2).mean(axis=1, keepdims=True))


def cost(what: str, work: Callable[[], object]) -> None:
    """Print a call's time and its peak memory."""
    tracemalloc.start()
    took = seconds(work)
    print(f"{what}: {took:.1f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()


def main() -> None:
    """Both run the same number of iterations."""
    signals = ringdowns(7878)
    peer = run_peer("peer_vmd.py", {"signals": signals[:50].tolist(), "iterations": ITERATIONS})

    def ours(count: int, iterations: int) -> Floats:
        return tsa.vmd(signals[:count], tolerance=0, max_iterations=iterations, workers=1).modes

    # The peer, like vmdpy, returns its last iterate but one.
    error = np.abs(ours(50, peer["history"] - 1) - peer["modes"]).max()
    print(f"Modes differ by at most {error:.1e}.")
    assert error < 1e-3
    each_s = (
        float(np.median([seconds(lambda: ours(2000, peer["history"])) for _ in range(5)])) / 2000
    )
    report(
        f"VMD of 400 points, {peer['history']} iterations",
        each_s,
        "fast-vmdpy",
        peer["seconds"],
        50,
    )
    hour = np.random.default_rng(1).normal(size=3600 * 60)
    cost("VMD of one hour at 60 Hz", lambda: tsa.vmd(hour))
    cost(
        "MMD of 7,878 pairs of 400 points",
        lambda: tsa.mmd_test(signals, 0.99 * signals, paired=True),
    )


if __name__ == "__main__":
    main()
