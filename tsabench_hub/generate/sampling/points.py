"""Draws operating points: load, dispatch, voltage set-points and tie flow."""

from dataclasses import replace

import numpy as np

from tsabench_hub.dynamics.engine.system import System
from tsabench_hub.generate.recipe import OperatingPoints, Split
from tsabench_hub.generate.sampling.streams import Randoms
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import PowerFlow, solve_power_flow
from tsabench_hub.support.arrays import Bools, Floats
from tsabench_hub.support.errors import TsabenchError, located

_LEAST_LOAD_FACTOR = 0.05
_TRIED_MOVES = np.linspace(0, 1, 51)


def dispatchable_base(system: System) -> PowerFlow:
    """The solved base case, with each unit's range of output cut to what its controllers allow.

    A raw file's limits often lie beyond a governor's. Among a hundred units, some would then
    start outside them at nearly every operating point.
    """
    base = solve_power_flow(system.grid)
    units, stored = base.grid.generators, base.generation_pu
    ends = []
    for way, end in ((-1, units.p_min_pu), (1, units.p_max_pu)):
        room = np.maximum(way * (end - stored.real), 0)
        moves = way * np.minimum(_TRIED_MOVES[:, None] * np.abs(stored.real), room)
        starts = system.start([replace(base, generation_pu=stored + move) for move in moves])
        reach = np.where(room > 0, end, stored.real)
        for k, breaches in reversed(list(enumerate(starts.breaches))):
            for unit in (base.grid.generator_names.index(breach.unit) for breach in breaches):
                reach[unit] = stored.real[unit] + moves[max(k - 1, 0), unit]
        ends.append(reach)
    limited = replace(units, p_min_pu=ends[0], p_max_pu=ends[1])
    return replace(base, grid=replace(base.grid, generators=limited))


def exporting_area(grid: Grid, ranges: OperatingPoints) -> Bools:
    """Which buses the tie flow leaves from."""
    load = grid.buses.load_pu.real.sum(axis=1)
    area = np.zeros(len(load), bool)
    with located("operating_points.exporting_buses"):
        area[[grid.find_bus(number) for number in ranges.exporting_buses]] = True
        if area.any() and min(load[area].sum(), load[~area].sum()) <= 0:
            raise TsabenchError("there must be load both inside and outside the area.")
    return area


def draw_loading(
    base: PowerFlow, ranges: OperatingPoints, split: Split, area: Bools, randoms: Randoms
) -> Grid:
    """The base case at another loading. Generation follows the load, within the units' limits."""
    grid, load = base.grid, base.load_pu.real
    units = grid.generators
    factor = randoms("total load").uniform(*(split.total_load or ranges.total_load))
    factors = factor * randoms("bus loads").uniform(*ranges.bus_load, len(load))
    stored = base.generation_pu.real
    wanted = stored * factor * randoms("dispatch").uniform(*ranges.dispatch, len(stored))
    total = stored.sum() * (load @ factors / load.sum() if load.sum() else factor)
    output = _dispatch(wanted, total, units.p_min_pu, units.p_max_pu)
    shift = randoms("voltage set-points").uniform(*ranges.voltage_shift_pu, len(load))[
        units.regulated_bus
    ]
    if ranges.tie_flow_mw:
        # Load moves between the areas, so that the transfer changes and the dispatch does not.
        target = (
            randoms("tie flow").uniform(*(split.tie_flow_mw or ranges.tie_flow_mw)) / grid.base_mva
        )
        surplus = (output - stored)[area[units.bus]].sum() - (load * (factors - 1))[area].sum()
        moved = tie_flow_pu(base, area) + surplus - target
        for side, change in ((area, moved), (~area, -moved)):
            factors[side] *= max(1 + change / (load * factors)[side].sum(), _LEAST_LOAD_FACTOR)
    grid = grid.with_scaled_loads(factors)
    return replace(
        grid,
        buses=replace(grid.buses, voltage_pu=base.voltage_pu, angle_rad=base.angle_rad),
        generators=replace(
            units, p_pu=output, voltage_setpoint_pu=units.voltage_setpoint_pu + shift
        ),
    )


def tie_flow_pu(flow: PowerFlow, area: Bools) -> float:
    """The active power that leaves an area."""
    branches = flow.grid.branches
    voltage = flow.voltage_pu * np.exp(1j * flow.angle_rad)
    rows, columns = branches.positions
    power = voltage[rows] * (branches.admittance_pu * voltage[columns]).conj()
    crosses = area[branches.from_bus] != area[branches.to_bus]
    return float(power.real[crosses[:, None] & area[rows]].sum())


def _dispatch(wanted: Floats, total: float, low: Floats, high: Floats) -> Floats:
    """Scale the units that have room until their sum is `total`."""
    output = wanted.clip(low, high)
    for _ in output:
        short = total - output.sum()
        share = np.abs(output) * (output < high if short > 0 else output > low)
        if abs(short) < 1e-9 or not share.any():
            break
        output = (output + short * share / share.sum()).clip(low, high)
    return output
