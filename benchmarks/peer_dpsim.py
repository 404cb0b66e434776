"""Runs faults in DPsim's static-phasor domain with logging off, and times the stepping alone.

The job gives the solved network in per unit. DPsim's sixth-order machine stands in for GENROU,
and its static exciter, type 1 governor and PSS1A for SEXS, TGOV1 and IEEEST.
"""

import json
import math
import os
import sys
import tempfile
import time
from typing import Any

import dpsimpy as dp
import numpy as np

_OFF, _HZ, _VOLTS, _WATTS = dp.LogLevel.off, 60, 345e3, 100e6
_OHMS, _FAULT_AT_S = _VOLTS**2 / _WATTS, 0.01


def _filled(parameters: Any, **values: float) -> Any:
    for name, value in values.items():
        setattr(parameters, name, value)
    return parameters


def _machine(name: str, unit: dict[str, Any], voltage: complex) -> Any:
    m, machine = unit["GENROU"], dp.sp.ph1.SynchronGenerator6bOrderVBR(name, _OFF)
    machine.set_operational_parameters_per_unit(
        unit["mva"] * 1e6, _VOLTS, _HZ, m["h_s"], m["xd"], m["xq"], m["xl"], m["xd1"], m["xq1"],
        m["td1_s"], m["tq1_s"], m["x2"], m["x2"], m["td2_s"], m["tq2_s"],
    )  # fmt: skip
    power = complex(*unit["output"]) * _WATTS
    machine.set_initial_values(power, power.real, voltage)
    if e := unit.get("SEXS"):
        exciter = _filled(
            dp.signal.ExciterStaticParameters(), Tr=0, Ta=e["ta_over_tb"] * e["tb_s"], Tb=e["tb_s"],
            Te=e["te_s"], Ka=e["k"], MinEfd=e["e_min"], MaxEfd=e["e_max"], Kbc=0,
        )  # fmt: skip
        machine.add_exciter(dp.signal.ExciterStatic(f"{name} exciter", _OFF), exciter)
    if g := unit.get("TGOV1"):
        machine.add_governor(
            0, g["t2_s"], g["t3_s"], 0.02, g["t1_s"], g["r"], g["v_min"], g["v_max"], 1,
            power.real / (unit["mva"] * 1e6),
        )  # fmt: skip
    if s := unit.get("IEEEST"):
        stabiliser = _filled(
            dp.signal.PSS1AParameters(), Kp=0, Kv=0, Kw=s["ks"], T1=s["t1_s"], T2=s["t2_s"],
            T3=s["t3_s"], T4=s["t4_s"], Tw=s["t6_s"], Vs_min=s["ls_min"], Vs_max=s["ls_max"],
        )  # fmt: skip
        machine.add_pss(dp.signal.PSS1A(f"{name} stabiliser", _OFF), stabiliser)
    return machine


def _simulation(job: dict[str, Any], bus: int, clear_s: float) -> tuple[Any, list[Any]]:
    voltages = [complex(*pair) * _VOLTS for pair in job["voltages"]]
    nodes = [dp.sp.SimNode(f"bus {k}", dp.PhaseType.Single, [v]) for k, v in enumerate(voltages)]
    parts = []

    def add(part: Any, *ends: Any) -> Any:
        part.connect(list(ends))
        parts.append(part)
        return part

    for k, (start, end, r, x) in enumerate(job["branches"]):
        line = dp.sp.ph1.PiLine(f"branch {k}", _OFF)
        resistance = max(r, 1e-6) * _OHMS  # With none, the network's solution collapses.
        line.set_parameters(resistance, x * _OHMS / (2 * math.pi * _HZ), 1e-15, 1e-12)
        add(line, nodes[start], nodes[end])
    for k, (g, b) in enumerate(job["shunts"]):
        load = dp.sp.ph1.Load(f"shunt {k}", _OFF)
        load.set_parameters(g * _WATTS, -b * _WATTS, _VOLTS)
        add(load, nodes[k])
    machines = [
        add(_machine(f"unit {k}", unit, voltages[unit["bus"]]), nodes[unit["bus"]])
        for k, unit in enumerate(job["units"])
    ]
    fault = dp.sp.ph1.Switch("fault", _OFF)
    fault.set_parameters(1e12, job["fault_pu"] * _OHMS)
    add(fault, nodes[bus], dp.sp.SimNode.gnd)
    simulation = dp.Simulation("run", _OFF)
    simulation.set_system(dp.SystemTopology(_HZ, nodes, parts))
    simulation.set_domain(dp.Domain.SP)
    simulation.set_direct_solver_implementation(dp.DirectLinearSolverImpl.KLU)
    simulation.do_init_from_nodes_and_terminals(True)
    simulation.do_system_matrix_recomputation(True)
    simulation.set_time_step(job["step_s"])
    simulation.set_final_time(10 + _FAULT_AT_S)
    simulation.add_event(dp.event.SwitchEvent(_FAULT_AT_S, fault, True))
    simulation.add_event(dp.event.SwitchEvent(_FAULT_AT_S + clear_s, fault, False))
    return simulation, machines


def run(job: dict[str, Any], bus: int, clear_s: float) -> dict[str, Any]:
    """Once step by step to read the angles, and once whole to time it."""
    watched, machines = _simulation(job, bus, clear_s)
    watched.start()
    angles, spread_rad = [machine.attr("delta") for machine in machines], 0.0
    while watched.next() < 10:
        spread_rad = max(spread_rad, float(np.ptp([angle.get() for angle in angles])))
    timed, _ = _simulation(job, bus, clear_s)
    began = time.perf_counter()
    timed.run()
    seconds = time.perf_counter() - began
    status = "stable" if spread_rad < 2 * math.pi else "unstable"
    return {"seconds": seconds, "spread_deg": math.degrees(spread_rad), "status": status}


if __name__ == "__main__":
    asked = json.load(sys.stdin)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)  # It makes a folder for logs even when they are off.
        print(json.dumps([run(asked, *fault) for fault in asked["faults"]]))
