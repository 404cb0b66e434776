"""A branch with faults along it or an end open, reduced to its four entries of the matrix."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tsabench_hub.grid.network import Branches
from tsabench_hub.support.arrays import Complexes

_SHORTEST = 1e-7  # Of the line's length. A fault at its very end stays on the line's side.


class TwoPort(NamedTuple):
    """A branch as its two buses see it, and its fault points in order from the from end."""

    admittance_pu: Complexes
    """From-from, from-to, to-from and to-to."""
    voltage_shares: Complexes
    """[point, end]: a point's voltage for 1 pu at either end."""
    impedance_pu: Complexes
    """[point]: what a point sees with both buses grounded."""


def two_port(
    branches: Branches, branch: int, closed: Sequence[bool], faults: Mapping[float, complex]
) -> TwoPort:
    """`closed` is by end, of which one at least must be. `faults` are admittances by position."""
    nodal = (
        _sections(branches, branch, faults)
        if faults
        else branches.admittance_pu[branch].reshape(2, 2)
    )
    ends = np.array([0, len(nodal) - 1])
    inner = np.setdiff1d(np.arange(len(nodal)), ends[np.array(closed)])
    impedance = np.zeros(nodal.shape, complex)
    impedance[np.ix_(inner, inner)] = np.linalg.inv(nodal[np.ix_(inner, inner)])
    shares = (np.eye(len(nodal)) - impedance @ nodal)[:, ends] * closed
    admittance = nodal[ends] @ shares * np.array(closed)[:, None]
    return TwoPort(admittance.ravel(), shares[1:-1], impedance.diagonal()[1:-1])


def _sections(branches: Branches, line: int, faults: Mapping[float, complex]) -> Complexes:
    """The nodal matrix of a line cut into a pi section between each two points."""
    positions = sorted(faults)
    lengths = np.maximum(np.diff([0, *positions, 1]), _SHORTEST)
    shunts = [branches.from_shunt_pu[line], *map(faults.get, positions), branches.to_shunt_pu[line]]
    nodal = np.diag(np.array(shunts, complex))
    for k, length in enumerate(lengths):
        series = 1 / (length * branches.impedance_pu[line])
        own = series + 0.5j * length * branches.charging_pu[line]
        nodal[k : k + 2, k : k + 2] += [[own, -series], [-series, own]]
    return nodal
