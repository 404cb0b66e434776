"""Pictures of runs and of modes."""

import textwrap
from typing import Any

import numpy as np

from tsabench_hub.dynamics.analysis.criteria import Criteria
from tsabench_hub.dynamics.analysis.modes import Mode
from tsabench_hub.dynamics.analysis.records import Run
from tsabench_hub.dynamics.analysis.verdicts import (
    angle_verdict,
    frequency_verdict,
    ride_through_verdict,
    voltage_verdict,
)
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.plotting import BLUE, GREY, ORANGE, figure

_MOST_IN_A_LEGEND = 12


def plot_runs(path: PathLike, runs: list[Run], criteria: Criteria, titled: bool = False) -> None:
    """Rotor angles, bus voltages and frequency with each one's verdict, a column for each run."""
    with figure(path, 3, len(runs), height=8.5, sharex="col") as axes:
        for run, (top, middle, bottom) in zip(runs, axes.reshape(3, -1).T, strict=True):
            _angles(top, run, titled, with_legend=run is runs[-1])
            _voltages(middle, run, criteria)
            _frequency(bottom, run, criteria)


def _title(*lines: str) -> dict[str, Any]:
    return {"label": "\n".join(textwrap.fill(line, 44) for line in lines if line), "fontsize": 10}


def _angles(axes: Any, run: Run, titled: bool, with_legend: bool) -> None:
    names, angles = _columns(run, "rotor_angle_deg")
    staying = angles[:, np.isfinite(angles[-1]) | ~np.isfinite(angles[-1]).any()]
    angles = angles - staying.mean(axis=1, keepdims=True)
    for name, angle in zip(names, angles.T, strict=True):
        if np.isfinite(angle[1:]).any():
            width = 2.2 if name in run.critical_machines else 1
            axes.plot(run.trajectory["time_s"], angle, linewidth=width, label=name)
    cleared = f"Cleared at {run.contingency.clear_s:.3f} s. " if run.contingency.clear_s else ""
    about = str(run.contingency) if titled else ""
    axes.set_title(**_title(about, f"{cleared}Rotor angles: {angle_verdict(run)}"))
    axes.set(ylabel="Angle from the mean, degrees")
    if with_legend and len(names) <= _MOST_IN_A_LEGEND:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), title="Machine")


def _voltages(axes: Any, run: Run, criteria: Criteria) -> None:
    time_s, voltages = run.trajectory["time_s"], _columns(run, "voltage_pu")[1]
    axes.plot(time_s, np.where(voltages, voltages, np.nan), linewidth=0.6, color=BLUE, alpha=0.5)
    clear_s = run.contingency.clear_s or 0.0
    if run.voltage_secure is not None and clear_s + criteria.recovery_time_s < time_s[-1]:
        limit = f"Limit for {criteria.recovery_share:.0%}"
        limit_s = clear_s + criteria.recovery_time_s
        axes.axvline(limit_s, color=ORANGE, linestyle="--", linewidth=1, label=limit)
        if run.voltage_recovery_s is not None:
            axes.axvline(
                clear_s + run.voltage_recovery_s, color=GREY, linewidth=1, label="Recovered"
            )
        axes.legend(loc="lower right")
    axes.set_title(**_title(f"Voltage: {voltage_verdict(run)}", ride_through_verdict(run)))
    axes.set(ylabel="Bus voltage, pu")


def _frequency(axes: Any, run: Run, criteria: Criteria) -> None:
    frequency_hz = run.trajectory["frequency_hz"]
    axes.plot(run.trajectory["time_s"], frequency_hz, color=BLUE)
    for side in (-1, 1):
        limit_hz = frequency_hz[0] + side * criteria.frequency_band_hz
        axes.axhline(limit_hz, color=ORANGE, linestyle="--", linewidth=1)
    axes.set_title(**_title(f"Frequency: {frequency_verdict(run)}"))
    axes.set(xlabel="Time, s", ylabel="Centre of inertia, Hz")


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
