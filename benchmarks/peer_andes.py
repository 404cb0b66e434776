"""Runs faults in ANDES, and times the integration alone.

It keeps its defaults but for what would change the answer. It would stop at 180 degrees, ignore
remote regulation and reactive limits, and count machines that are out of service. It also
gets a better first guess at each switching, which changes no equation. It takes mechanical power
as torque, so each round rotor's initial torque is added to its D: to first order, that is the
same as dividing the power by the speed.
"""

import json
import sys
import time
from typing import Any

import andes
import numpy as np
from scipy.linalg import eigvals
from scipy.sparse import csc_array, diags_array
from scipy.sparse.linalg import spsolve

_FAULT_AT_S = 0.01


def guess_voltages(system: Any) -> None:
    """Start Newton's method from the linear network's solution, on ANDES's own data and states."""
    bus, loads, units, fault = system.Bus, system.PQ, system.GENROU, system.Fault
    lines = system.build_ybus()
    shunts, currents = np.zeros((2, bus.n), complex)
    turn, norton = np.exp(1j * (units.delta.v - np.pi / 2)), units.u.v / (1j * units.xd2.v)
    internal, at = units.psi2q.v + 1j * units.psi2d.v, bus.idx2uid(units.bus.v)
    np.add.at(shunts, bus.idx2uid(loads.bus.v), loads.u.v * (loads.Req.v - 1j * loads.Xeq.v))
    np.add.at(shunts, bus.idx2uid(fault.bus.v), fault.uf.v / (1j * fault.xf.v))
    np.add.at(shunts, at, norton)
    np.add.at(currents, at, norton * internal * turn)
    matrix = csc_array((np.ravel(lines.V), (np.ravel(lines.I), np.ravel(lines.J))))
    voltage = spsolve(matrix + diags_array(shunts, format="csc"), currents)
    terminal = voltage[at] / turn * units.u.v
    current = (internal - terminal) * norton
    for variable, values in (
        (bus.v, np.abs(voltage)), (bus.a, np.angle(voltage)), (units.vd, terminal.real),
        (units.vq, terminal.imag), (units.Id, current.real), (units.Iq, current.imag),
    ):  # fmt: skip
        system.dae.y[variable.a] = values
    system.vars_to_models()


def guess_at_switching(system: Any) -> None:
    """From ANDES's own guess, a fifth of long faults on a large grid end at zero volts or fail."""

    def then_guess(switch: Any) -> Any:
        def switch_and_guess(is_time: Any) -> bool:
            if switched := bool(switch(is_time)):
                guess_voltages(system)
            return switched

        return switch_and_guess

    for timer in (system.Fault.tf, system.Fault.tc):
        timer.callback = then_guess(timer.callback)


def load(job: dict[str, Any]) -> Any:
    return andes.load(
        job["raw"], addfile=job["dyr"], setup=False, no_output=True, default_config=True
    )


def start(system: Any, job: dict[str, Any]) -> None:
    stored = dict(zip(system.Bus.idx.v, system.Bus.v0.v, strict=True))
    for plants in (system.PV, system.Slack):
        plants.v0.v[:] = [stored[number] for number in plants.bus.v]
    system.setup()
    system.PFlow.run()
    settings = system.TDS.config
    settings.no_tqdm, settings.ddelta_limit = 1, 360
    settings.tstep = job.get("step_s", settings.tstep)
    settings.tf = job.get("horizon_s", 10) + _FAULT_AT_S
    system.TDS.init()
    system.GENROU.D.v[:] += system.GENROU.tm0.v


def line_between(system: Any, ends: list[int]) -> Any:
    lines = zip(system.Line.idx.v, system.Line.bus1.v, system.Line.bus2.v, strict=True)
    return next(name for name, *buses in lines if set(buses) == set(ends))


def modes(job: dict[str, Any]) -> list[tuple[float, float]]:
    """The frequency in Hz and the damping in percent of each mode from 0.1 to 3 Hz."""
    start(system := load(job), job)
    system.j_update(system.exist.pflow_tds)
    # Its own routine loses a stabiliser that has a zero time constant, so solve its Jacobian whole.
    dae = system.dae
    blocks = [[dae.fx, dae.fy], [dae.gx, dae.gy]]
    jacobian = np.block([[np.array(andes.shared.matrix(part)) for part in row] for row in blocks])
    values = eigvals(jacobian, np.diag(np.append(dae.Tf, np.zeros(dae.m))))
    found = [mu for mu in values[np.isfinite(values)] if 0.1 < mu.imag / (2 * np.pi) < 3]
    return sorted((mu.imag / (2 * np.pi), -100 * mu.real / abs(mu)) for mu in found)


def run(job: dict[str, Any], bus: int, clear_s: float) -> dict[str, Any]:
    system = load(job)
    fault = {"bus": bus, "tf": _FAULT_AT_S, "tc": _FAULT_AT_S + clear_s}
    system.add("Fault", {**fault, "xf": job.get("fault_x_pu", 0.001)})
    if ends := job.get("trip"):  # The first circuit between two buses opens at clearing.
        line = line_between(system, ends)
        system.add("Toggle", {"model": "Line", "dev": line, "t": fault["tc"]})
    start(system, job)
    settings, machines = system.TDS.config, system.GENROU
    guess_at_switching(system)
    running = machines.delta.a[machines.u.v > 0]
    system.SynGen.delta_addr, settings.check_conn = running, 0
    began = time.perf_counter()
    whole = system.TDS.run()
    seconds = time.perf_counter() - began
    angles = np.degrees(system.dae.ts.x[:, running])
    spread_deg = float(np.ptp(angles, axis=1).max())
    found: dict[str, Any] = {
        "seconds": seconds,
        "spread_deg": spread_deg,
        "status": "unstable" if spread_deg > 360 else "stable" if whole else "failed",
        "lowest_final_voltage_pu": float(system.Bus.v.v.min()),
    }
    if job.get("trace"):  # Of the first machine.
        values = system.dae.ts.y
        found["trace"] = {
            "time_s": (system.dae.ts.t - _FAULT_AT_S).tolist(),
            "angle_deg": (angles[:, 0] - angles[:, -1]).tolist(),
            "voltage_pu": values[:, machines.v.a[0]].tolist(),
            "efd": values[:, machines.vf.a[0]].tolist(),
            "p_mech": (values[:, machines.tm.a[0]] * system.config.mva / machines.Sn.v[0]).tolist(),
        }
    return found


def timed_events(job: dict[str, Any]) -> dict[str, list[Any]]:
    """A run with any fault, lines toggled as [from, to, time], and loads as [bus, factor]."""
    system = load(job)
    if fault := job.get("fault"):
        system.add(
            "Fault", {"bus": fault[0], "tf": _FAULT_AT_S, "tc": _FAULT_AT_S + fault[1], "xf": 0.001}
        )
    for *ends, time_s in job.get("toggles", ()):
        system.add(
            "Toggle",
            {"model": "Line", "dev": line_between(system, ends), "t": _FAULT_AT_S + time_s},
        )
    for bus, factor in job.get("loads", ()):
        step = {"model": "PQ", "dev": system.PQ.idx.v[system.PQ.bus.v.index(bus)], "t": _FAULT_AT_S}
        for part in ("Req", "Xeq"):
            system.add("Alter", {**step, "src": part, "attr": "v", "method": "*", "amount": factor})
    start(system, job)
    guess_at_switching(system)
    assert system.TDS.run()
    states, machines = system.dae.ts.x, system.GENROU
    return {
        "time_s": (system.dae.ts.t - _FAULT_AT_S).tolist(),
        "spread_deg": np.degrees(np.ptp(states[:, machines.delta.a], axis=1)).tolist(),
        "frequency_hz": (60 * np.average(states[:, machines.omega.a], 1, machines.M.v)).tolist(),
        "lowest_voltage_pu": system.dae.ts.y[:, system.Bus.v.a].min(axis=1).tolist(),
    }


def critical_clearing_time(job: dict[str, Any]) -> float:
    """Bisect, to 1 ms, between a stable clearing time and an unstable one."""

    def stable(clear_s: float) -> bool:
        status = run(job, job["bus"], clear_s)["status"]
        assert status != "failed"
        return bool(status == "stable")

    low, high = job["cct_between_s"]
    assert stable(low)
    assert not stable(high)
    while high - low > 0.001:
        middle = (low + high) / 2
        low, high = (middle, high) if stable(middle) else (low, middle)
    return float(low + high) / 2


if __name__ == "__main__":
    andes.config_logger(stream_level=50, file=False)
    asked = json.load(sys.stdin)
    if asked.get("modes"):
        print(json.dumps(modes(asked)))
    elif asked.get("timed_events"):
        print(json.dumps(timed_events(asked)))
    elif "each_dyr" in asked:
        print(json.dumps([run(asked | {"dyr": d}, *asked["faults"][0]) for d in asked["each_dyr"]]))
    elif "cct_between_s" in asked:
        print(json.dumps(critical_clearing_time(asked)))
    else:
        run({**asked, "horizon_s": 0.5}, *asked["faults"][0])
        print(json.dumps([run(asked, *fault) for fault in asked["faults"]]))
