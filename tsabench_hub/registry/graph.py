"""The types of a dataset's graph. `from_bus`, `to_bus`, `bus` and `index` are positions."""

from typing import TypedDict

import numpy as np
from numpy.typing import NDArray

from tsabench_hub.support.arrays import Floats, Ints

_Texts = NDArray[np.str_]


class Buses(TypedDict):
    number: Ints


class Branches(TypedDict):
    name: _Texts
    from_bus: Ints
    to_bus: Ints
    r_pu: Floats
    x_pu: Floats
    b_pu: Floats
    tap: Floats
    shift_rad: Floats


class Machines(TypedDict):
    name: _Texts
    bus: Ints
    h_s: Floats
    mva: Floats


class FeatureNames(TypedDict):
    """What each row of `x` measures."""

    element: _Texts
    index: Ints
    quantity: _Texts
    unit: _Texts


class Graph(TypedDict):
    """A dataset's grid, and one config's features."""

    base_mva: float
    frequency_hz: float
    buses: Buses
    branches: Branches
    machines: Machines
    features: FeatureNames
