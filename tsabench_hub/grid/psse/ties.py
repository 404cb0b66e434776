"""Buses that are joined with next to no impedance, and so have one voltage."""

import math
from collections import defaultdict

import numpy as np

from tsabench_hub.grid.network import TIE_X_PU, Grid

THRESHOLD_PU = 1e-4
"""PSS/E's default THRSHZ, up to which it solves a reactance as none."""
_LARGEST_STEP_PU = 0.01


def level_ties(grid: Grid) -> list[int]:
    """Give tied buses one stored voltage, and let the plants that regulate them hold one bus.

    Newton's method cannot cross a large step at a tie, and two set-points across one would drive
    any current. The grid is changed in place. Returns the units whose set-point gave way.
    """
    buses, branches, units = grid.buses, grid.branches, grid.generators
    impedance = np.abs(branches.impedance_pu)
    joined: dict[int, list[tuple[int, complex, bool]]] = defaultdict(list)
    for k in np.flatnonzero(impedance <= THRESHOLD_PU):
        start, end, exact = branches.from_bus[k], branches.to_bus[k], impedance[k] <= TIE_X_PU
        joined[start].append((end, 1 / branches.tap[k], exact))
        joined[end].append((start, branches.tap[k], exact))
    same_as: dict[int, int] = {}
    for root in sorted(joined, key=lambda bus: bus != grid.swing_bus):
        if root in same_as:
            continue
        same_as[root], reached = root, [root]
        for bus in reached:
            for other, ratio, exact in (each for each in joined[bus] if each[0] not in same_as):
                magnitude = buses.voltage_pu[bus] * abs(ratio)
                angle = buses.angle_rad[bus] + np.angle(ratio)
                step = magnitude - buses.voltage_pu[other], angle - buses.angle_rad[other]
                if level := exact or math.hypot(*step) > _LARGEST_STEP_PU:
                    buses.voltage_pu[other], buses.angle_rad[other] = magnitude, angle
                same_as[other] = same_as[bus] if level and ratio == 1 else other
                reached.append(other)
    leaders: dict[int, int] = {}
    overruled = []
    regulating = np.flatnonzero(np.isin(units.regulated_bus, list(same_as)) & units.regulates)
    for unit in sorted(regulating.tolist(), key=lambda unit: units.bus[unit] != grid.swing_bus):
        leader = leaders.setdefault(same_as[units.regulated_bus[unit]], unit)
        if units.voltage_setpoint_pu[unit] != units.voltage_setpoint_pu[leader]:
            overruled.append(unit)
        units.regulated_bus[unit] = units.regulated_bus[leader]
        units.voltage_setpoint_pu[unit] = units.voltage_setpoint_pu[leader]
    return overruled
