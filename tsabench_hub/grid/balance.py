"""Whether a grid's stored voltages and outputs are a solution of its power flow."""

from typing import NamedTuple

import numpy as np

from tsabench_hub.grid.network import TIE_X_PU, Grid, islands
from tsabench_hub.support.arrays import Bools, Complexes, Floats, Ints

_SOLVED_MISMATCH_PU, _STORED_DIGIT_PU = 0.05, 1e-5


class Balance(NamedTuple):
    """By node. Buses that are tied together are one, since no voltage shows the flow in a tie."""

    node: Ints
    """The node of each bus."""
    lacking_pu: Complexes
    tolerance_pu: Floats
    """What a solver's tolerance and the rounding of the stored voltages explain."""

    @property
    def unbalanced(self) -> Bools:
        return ~(np.abs(self.lacking_pu) <= self.tolerance_pu)


def stored_balance(grid: Grid) -> Balance:
    """The power that is lacking at the stored voltages."""
    units, buses, branches = grid.generators, grid.buses, grid.branches
    voltage = buses.voltage_pu * np.exp(1j * buses.angle_rad)
    rows, columns = branches.positions
    tie = (np.abs(branches.impedance_pu) <= TIE_X_PU) & branches.closed
    node = islands(len(voltage), branches.from_bus[tie], branches.to_bus[tie])
    drawn = (buses.load_pu * buses.voltage_pu[:, None] ** np.arange(3)).sum(axis=1)
    lacking = np.zeros(node.max() + 1, complex)
    np.add.at(lacking, node, drawn + buses.shunt_pu.conj() * buses.voltage_pu**2)
    flows = voltage[rows] * (branches.admittance_pu * voltage[columns]).conj()
    np.add.at(lacking, node[rows], flows)
    np.subtract.at(lacking, node[units.bus], units.p_pu + 1j * units.q_pu)
    stiffness = np.bincount(
        node[rows[~tie]].ravel(), np.abs(branches.admittance_pu[~tie]).ravel(), len(lacking)
    )
    return Balance(node, lacking, _SOLVED_MISMATCH_PU + _STORED_DIGIT_PU * stiffness)
