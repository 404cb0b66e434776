"""Simulates drawn scenarios and annotates them, or says why one must be drawn again."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.analysis.cct_search import CAP_S, search_cct
from tsabench_hub.dynamics.analysis.equilibrium import equilibrium_jacobian
from tsabench_hub.dynamics.analysis.modes import least_damped
from tsabench_hub.dynamics.engine.batch import (
    FAILED,
    UNSTABLE,
    Physics,
    Recording,
    Results,
    run_batch,
)
from tsabench_hub.dynamics.engine.cases import Cases
from tsabench_hub.dynamics.engine.jacobian import FRAME_RATE_HZ, Equations
from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.dynamics.monitors.final_voltage import FinalVoltage
from tsabench_hub.generate.inputs.phasors import Features, Randoms
from tsabench_hub.generate.recipe import Recipe, SmallSignal, Split
from tsabench_hub.generate.schema import INPUT_PREFIX
from tsabench_hub.signals.ringdown import papers_mode
from tsabench_hub.support.arrays import Array, Floats

FAILED_RUN = "failed run"


@dataclass(frozen=True, eq=False)
class Bench:
    """What all rows of a recipe are simulated on."""

    recipe: Recipe
    system: System
    physics: Physics
    features: Features


@dataclass(frozen=True, eq=False)
class Scenarios:
    """Drawn rows, each with its place in the split, its outage and its random stream."""

    cases: Cases
    fault_bus: Array
    branch: Array
    index: Array
    outage: Array
    randoms: Randoms


def outcome_columns(results: Results, clear_s: Floats | float) -> dict[str, Array]:
    """The columns that describe a row's own run."""
    return {
        "label": (results.status == UNSTABLE).astype(np.int64),
        "max_angle_spread_deg": results.measures["max_angle_spread_deg"],
        "time_to_instability_s": results.measures["lost_s"] - clear_s,
        "final_min_voltage_pu": results.measures["final_min_voltage_pu"],
    }


def try_scenarios(bench: Bench, split: Split, drawn: Scenarios) -> tuple[dict[str, Array], Array]:
    """Each scenario's columns, and the cause of its rejection, empty if it is accepted."""
    system, cases = bench.system, drawn.cases
    causes = np.full(len(cases), "", object)

    def reject(which: Array, cause: str) -> None:
        causes[which & (causes == "")] = cause

    cct_s, cct_status = search_cct(cases, bench.physics)
    reject(cct_status == "failed", FAILED_RUN)
    if split.within_cct_s:
        reject((cct_status != "ok") | (cct_s <= split.within_cct_s), "no CCT to clear near")
        offset = np.array([random.uniform(0, split.within_cct_s) for random in drawn.randoms])
        near = cct_s + np.where(drawn.index % 2, offset, -offset)
        cases = cases.cleared_at(np.where(causes == "", near, cases.clear_s))
    if split.around_cct:
        offset = np.array([r.exponential(split.around_cct.spread_s) for r in drawn.randoms])
        near = cct_s + np.where(drawn.index % 2, offset, -offset)
        usable = (cct_status == "ok") & (near > 0) & (near <= CAP_S)
        anywhere = [r.uniform(*bench.recipe.faults.clearing_time_s) for r in drawn.randoms]
        cases = cases.cleared_at(np.where(usable, near, anywhere))

    recording = Recording(system.voltage_rows(bench.features.buses), bench.features.frames)
    results = run_batch(cases, bench.physics, recording, [FinalVoltage()])
    failed = results.status == FAILED
    reject(failed, FAILED_RUN)
    voltage = results.frames.view(complex)
    voltage[failed] = 1
    every = np.arange(len(system.grid.branch_names))
    before = every != drawn.outage[:, None]
    closed = np.stack([before, before & (every != drawn.branch[:, None])], axis=1)
    inputs, signals = bench.features.measure(voltage, closed, split.vector_error, drawn.randoms)

    names = np.array([*system.grid.branch_names, None], object)  # Position -1 is no branch.
    columns = {
        **{INPUT_PREFIX + name: x for name, x in inputs.items()},
        **outcome_columns(results, cases.clear_s),
        "clearing_time_s": cases.clear_s,
        "cct_s": cct_s,
        "cct_status": cct_status,
        "margin_s": cct_s - cases.clear_s,
        "fault_bus": system.grid.buses.number[drawn.fault_bus],
        "tripped_branch": names[drawn.branch],
        "outaged_branch": names[drawn.outage],
    }
    if rule := bench.recipe.small_signal:
        reject(results.status == UNSTABLE, "lost synchronism")
        columns |= _small_signal(rule, cases, causes)
        strongest = next(iter(signals.values())).strongest_mode
        seen = [papers_mode(modes, FRAME_RATE_HZ, rule.critical_hz) for modes in strongest]
        poorly_damped = [bool(mode and mode.damping_ratio < rule.damping_limit) for mode in seen]
        columns["label_prony"] = np.array(poorly_damped, np.int64)
    else:
        columns["non_monotonic"] = (results.status == UNSTABLE) == (columns["margin_s"] > 0)
    return columns, causes


def _small_signal(rule: SmallSignal, cases: Cases, causes: Array) -> dict[str, Array]:
    """The label from eigenvalues. Rows of one point and scenario share one linearisation."""
    found = np.full((len(cases), 2), np.nan)
    known: dict[int, tuple[float, float] | str] = {}
    _, same = cases.distinct()
    for k in np.flatnonzero(causes == "").tolist():
        if (network := same[k]) not in known:
            equations = Equations(cases.system, *cases.after_events(k))
            if (jacobian := equilibrium_jacobian(cases.system, equations)) is None:
                known[network] = "no equilibrium"
            else:
                known[network] = least_damped(jacobian, rule.band_hz) or "no mode in the band"
        if isinstance(known[network], str):
            causes[k] = known[network]
        else:
            found[k] = known[network]
    frequency_hz, damping = found.T
    label = (damping < rule.damping_limit).astype(np.int64)
    return {"label": label, "damping_ratio": damping, "frequency_hz": frequency_hz}
