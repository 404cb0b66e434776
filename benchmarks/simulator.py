"""The simulator beside ANDES and DPsim: `python -m benchmarks.simulator`."""

from dataclasses import asdict
from typing import Any

import numpy as np

import tsabench_hub as tsa
from benchmarks.peers import report, run_peer, seconds
from tsabench_hub.dynamics.devices.sites import read_sites
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import solve_power_flow

RUNS, PEER_RUNS, ROUNDS = 2000, 4, 3
# DPsim's switch is a resistance, so both simulators get a fault of next to no impedance.
# Its step is the longest at which the two still agree, and faults clear on a step.
_BOLTED_PU, _DPSIM_STEP_S = 1e-6, 0.02


def dpsim_job(grid: Grid) -> dict[str, Any]:
    """The solved grid, with each branch as its pi equivalent and each load as an admittance."""
    flow, branches = solve_power_flow(grid), grid.branches
    own_from, across, _, own_to = branches.admittance_pu.T
    shunts = grid.buses.shunt_pu + flow.load_pu.conj() / flow.voltage_pu**2
    np.add.at(shunts, branches.from_bus, own_from + across)
    np.add.at(shunts, branches.to_bus, own_to + across)
    ends = zip(branches.from_bus.tolist(), branches.to_bus.tolist(), -1 / across, strict=True)
    return {
        "voltages": [(v.real, v.imag) for v in flow.voltage_pu * np.exp(1j * flow.angle_rad)],
        "branches": [(start, end, z.real, z.imag) for start, end, z in ends],
        "shunts": [(y.real, y.imag) for y in shunts],
        "units": [
            {"bus": site.bus, "mva": site.mva, "output": (power.real, power.imag)}
            | {type(model).__name__: asdict(model) for model in (site.source, *site.controllers)}
            for site, power in zip(read_sites(grid), flow.generation_pu, strict=True)
        ],
        "fault_pu": _BOLTED_PU,
        "step_s": _DPSIM_STEP_S,
    }


def beside(
    grid: Grid, peer: str, script: str, job: dict[str, Any], fault_x_pu: float, goal: float
) -> float:
    """Ten-second fault runs, all stable, in turns. Returns how far their peak spreads differ."""
    random = np.random.default_rng(0)
    buses, times = (
        grid.buses.number[random.integers(29, size=RUNS)].tolist(),
        (random.integers(2, 5, RUNS) * _DPSIM_STEP_S).tolist(),
    )
    cases = [{"fault_bus": bus, "clear_s": time} for bus, time in zip(buses, times, strict=True)]
    named = [grid.find_bus(bus) for bus in buses] if "branches" in job else buses
    faults = list(zip(named, times, strict=True))

    def simulate() -> Any:
        return tsa.simulate(grid, contingencies=cases, fault_x_pu=fault_x_pu, workers=1)

    runs, ours, theirs = simulate(), [], []
    assert all(run.status == "stable" for run in runs)
    for first in range(0, ROUNDS * PEER_RUNS, PEER_RUNS):
        theirs += run_peer(script, job | {"faults": faults[first : first + PEER_RUNS]})
        ours.append(seconds(simulate) / RUNS)
    whole = [
        (own, run) for own, run in zip(theirs, runs, strict=False) if own["status"] == "stable"
    ]
    errors = [abs(run.max_angle_spread_deg / own["spread_deg"] - 1) for own, run in whole]
    print(f"{peer} finished {len(whole)} of {len(theirs)} runs.")
    print(f"Peak angle spreads differ by at most {max(errors):.2%}.")
    peer_s = float(np.median([own["seconds"] for own, _ in whole]))
    report(f"A 10 s {grid.name} fault run", float(np.median(ours)), peer, peer_s, goal)
    assert all(own["status"] != "unstable" for own in theirs)
    return float(max(errors))


def beside_andes(grid: Grid, goal: float) -> float:
    job = {"raw": str(grid.raw), "dyr": str(grid.dyr)}
    return beside(grid, "ANDES 2.0.0", "peer_andes.py", job, 0.001, goal)


def main() -> None:
    grid = tsa.load_grid("ieee39")
    assert beside(grid, "DPsim 1.4.0", "peer_dpsim.py", dpsim_job(grid), _BOLTED_PU, 40) < 0.03
    assert beside_andes(grid, 3000) < 0.03


if __name__ == "__main__":
    main()
