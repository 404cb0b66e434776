"""What users get back from the simulator, and the same as the columns of a table."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from tsabench_hub.dynamics.events.contingency import Contingency
from tsabench_hub.dynamics.monitors.ride_through import LEVELS_PU
from tsabench_hub.support.arrays import Floats

Status = Literal["stable", "unstable", "failed", "islanded"]
CctStatus = Literal["ok", "zero", "above_cap", "no_fault", "failed", "islanded"]


@dataclass(frozen=True, kw_only=True)
class Run:
    """How a run went. `status` is the rotor angle criterion, and the others stand beside it.

    Frequency and voltage are None once synchronism is lost. A failed or an islanded run has no
    measures at all.
    """

    status: Status
    max_angle_spread_deg: float | None = None
    time_to_instability_s: float | None = None
    """From clearing. Negative if synchronism was lost during the fault."""
    final_min_voltage_pu: float | None = None
    critical_machines: list[str] = field(default_factory=list)
    """As BUS:ID. Empty unless synchronism is lost."""
    frequency_secure: bool | None = None
    frequency_nadir_hz: float | None = None
    frequency_peak_hz: float | None = None
    rocof_hz_per_s: float | None = None
    voltage_secure: bool | None = None
    voltage_recovery_s: float | None = None
    """From clearing. None if a load bus has not recovered by the end."""
    voltage_after_recovery_pu: float | None = None
    voltage_collapse_s: float | None = None
    """From clearing: when the network first had no solution, if it ever had none."""
    ride_through_s: dict[str, float] | None = None
    """By voltage in pu: the longest that any inverter spent under it."""
    cut_off: str | None = None
    """A sentence on any part of the grid that the events disconnect."""
    contingency: Contingency
    step_s: float
    omitted_models: list[str]
    trajectory: dict[str, Floats] = field(default_factory=dict, repr=False, compare=False)
    """Columns, as in `--out run.csv`. Runs of a list of contingencies keep none."""


@dataclass(frozen=True, kw_only=True)
class ClearingTime:
    """A critical clearing time. It is None if the status is `no_fault`, `failed` or `islanded`."""

    cct_s: float | None
    cct_status: CctStatus
    step_s: float
    cut_off: str | None
    contingency: Contingency
    omitted_models: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Screened:
    """One contingency of a screening, with its run at the stated clearing time."""

    rank: int
    cct_s: float | None
    cct_status: CctStatus
    margin_s: float | None
    """The CCT less the stated clearing time."""
    critical_at_cct: list[str]
    """The critical machines when the fault is cleared just after its CCT."""
    run: Run


_USUAL_WORDS = ("fault_bus", "clear_s", "trip", "trip_generator", "fault_x_pu")
_INNER = ("contingency", "run", "trajectory")
_NAMES = {
    kind: [each.name for each in fields(kind) if each.name not in _INNER]
    for kind in (Run, ClearingTime, Screened)
}
RESULT_COLUMNS = {name for names in _NAMES.values() for name in names}


def summary(found: Run | ClearingTime | Screened) -> dict[str, Any]:
    """One flat dict of plain values, with the contingency's words last."""
    own = {name: getattr(found, name) for name in _NAMES[type(found)]}
    return own | (summary(found.run) if isinstance(found, Screened) else found.contingency.words)


def table_of(found: Iterable[Run | ClearingTime | Screened]) -> dict[str, list[Any]]:
    """Columns of single values. Words that no contingency uses are left out, but for the usual."""
    rows = list(map(summary, found))
    columns: dict[str, list[Any]] = {}
    for name in rows[0]:
        values = [row[name] for row in rows]
        if name == "ride_through_s":
            for level in map(str, LEVELS_PU if any(values) else ()):
                columns[f"{name}:{level}"] = [times and times[level] for times in values]
        elif isinstance(values[0], list):
            columns[name] = list(map("+".join, values))
        elif name in (*RESULT_COLUMNS, *_USUAL_WORDS) or values.count(None) < len(values):
            columns[name] = values
    return columns
