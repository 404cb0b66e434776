"""Draws operating points: load, dispatch, voltage set-points and tie flow."""

from dataclasses import replace

import numpy as np

from tsabench_hub.arrays import Bools, Floats
from tsabench_hub.generate.recipe import OperatingPoints, Split
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import PowerFlow

_LEAST_LOAD_FACTOR = 0.05


def draw_loading(
    base: PowerFlow, ranges: OperatingPoints, split: Split, area: Bools, random: np.random.Generator
) -> Grid:
    """The base case at another loading. Generation follows the load, within the units' limits."""
    grid, load = base.grid, base.load_pu.real
    units = grid.generators
    factor = random.uniform(*(split.total_load or ranges.total_load))
    factors = factor * random.uniform(*ranges.bus_load, len(load))
    stored = base.generation_pu.real
    wanted = stored * factor * random.uniform(*ranges.dispatch, len(stored))
    total = stored.sum() * (load @ factors / load.sum() if load.sum() else factor)
    output = _dispatch(
        wanted, total, np.minimum(units.p_min_pu, stored), np.maximum(units.p_max_pu, stored)
    )
    shift = random.uniform(*ranges.voltage_shift_pu, len(load))[units.regulated_bus]
    if ranges.tie_flow_mw:
        # Load moves between the areas, so that the transfer changes and the dispatch does not.
        target = random.uniform(*(split.tie_flow_mw or ranges.tie_flow_mw)) / grid.base_mva
        surplus = (output - stored)[area[units.bus]].sum() - (load * (factors - 1))[area].sum()
        moved = tie_flow_pu(base, area) + surplus - target
        for side, change in ((area, moved), (~area, -moved)):
            factors[side] *= max(1 + change / (load * factors)[side].sum(), _LEAST_LOAD_FACTOR)
    return replace(
        grid,
        buses=replace(
            grid.buses,
            load_pu=grid.buses.load_pu * factors[:, None],
            voltage_pu=base.voltage_pu,
            angle_rad=base.angle_rad,
        ),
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
