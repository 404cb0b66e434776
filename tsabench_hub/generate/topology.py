"""The graph that explains a part's inputs."""

from typing import Any

import numpy as np

from tsabench_hub.generate.bench import Bench


def graph_of_part(bench: Bench) -> dict[str, Any]:
    """Buses, branches, machines and each config's features, as columns."""
    grid, machines = bench.system.grid, bench.system.machines
    branches = grid.branches
    return {
        "base_mva": grid.base_mva,
        "frequency_hz": grid.frequency_hz,
        "buses": {"number": grid.buses.number.tolist()},
        "branches": {
            "name": grid.branch_names,
            "from_bus": branches.from_bus.tolist(),
            "to_bus": branches.to_bus.tolist(),
            "r_pu": branches.impedance_pu.real.tolist(),
            "x_pu": branches.impedance_pu.imag.tolist(),
            "b_pu": branches.charging_pu.tolist(),
            "tap": np.abs(branches.tap).tolist(),
            "shift_rad": np.angle(branches.tap).tolist(),
        },
        "machines": {
            "name": [site.name for site in machines],
            "bus": [site.bus for site in machines],
            "h_s": [site.source.inertia_s for site in machines],
            "mva": [site.mva for site in machines],
        },
        "features": {
            config: {key: np.asarray(values).tolist() for key, values in each.features().items()}
            for config, each in bench.inputs.items()
        },
    }
