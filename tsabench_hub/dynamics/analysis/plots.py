"""Pictures of runs and of modes."""

import numpy as np

from tsabench_hub.dynamics.analysis.modes import Mode
from tsabench_hub.dynamics.analysis.simulation import Run
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.plotting import BLUE, GREY, ORANGE, figure

_MOST_IN_A_LEGEND = 12


def plot_runs(path: PathLike, runs: list[Run]) -> None:
    """Rotor angles above bus voltages, a column for each run."""
    with figure(path, 2, len(runs), height=6, sharex="col") as axes:
        for run, top, bottom in zip(runs, axes, axes[len(runs) :], strict=False):
            time_s, (names, angles) = run.trajectory["time_s"], _columns(run, "rotor_angle_deg")
            top.plot(time_s, angles - angles.mean(axis=1, keepdims=True), linewidth=1, label=names)
            bottom.plot(
                time_s, _columns(run, "voltage_pu")[1], linewidth=0.6, color=BLUE, alpha=0.5
            )
            cleared = run.contingency.clear_s
            title = run.status.capitalize() + (f", cleared at {cleared:.3f} s" if cleared else "")
            top.set(title=title, ylabel="Rotor angle from the mean, degrees")
            bottom.set(xlabel="Time, s", ylabel="Bus voltage, pu")
        if len(names) <= _MOST_IN_A_LEGEND:
            top.legend(loc="upper left", bbox_to_anchor=(1, 1), title="Machine")


def plot_modes(path: PathLike, modes: list[Mode]) -> None:
    """Damping against frequency, beside who takes part in the least damped mode."""
    with figure(path, 1, 2) as (left, right):
        points = [(mode.frequency_hz, 100 * mode.damping_ratio) for mode in modes]
        left.scatter(*np.reshape(points, (-1, 2)).T, color=BLUE)
        left.axhline(5, color=GREY, linestyle="--", linewidth=0.8, label="5%, the usual criterion")
        left.axhline(0, color=GREY, linewidth=0.8)
        left.set(title="Modes", xlabel="Frequency, Hz", ylabel="Damping ratio, %")
        left.legend()
        if modes:
            weakest = min(modes, key=lambda mode: mode.damping_ratio)
            names = list(weakest.machines)[:_MOST_IN_A_LEGEND]
            shares = np.array(
                [weakest.machines[n] * (-1 if weakest.opposes(n) else 1) for n in names]
            )
            right.barh(names, shares, color=np.where(shares > 0, BLUE, ORANGE))
            right.invert_yaxis()
            right.set(
                title=f"The least damped, at {weakest.frequency_hz:.3f} Hz",
                xlabel="Participation, signed by the direction of swing",
                ylabel="Machine",
            )


def _columns(run: Run, quantity: str) -> tuple[list[str], Floats]:
    keys = [key for key in run.trajectory if key.startswith(f"{quantity}:")]
    return [key.partition(":")[2] for key in keys], np.array([run.trajectory[k] for k in keys]).T
