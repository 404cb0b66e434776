"""A machine's base, and whether its stored output is credible on that base."""

from tsabench_hub.dynamics.devices.model import Source
from tsabench_hub.grid.network import Grid

# Across a machine's own impedance. Some cases give every unit 100 MVA and one set of parameters.
USUAL_DROP_PU, ABSURD_DROP_PU = 0.5, 2.0


def base_mva(grid: Grid, generator: int) -> float:
    """MBASE, raised to the stored output if the user has chosen so."""
    stated = float(grid.generators.mva[generator])
    chosen = grid.generator_names[generator] in grid.modelling.rebase
    return max(stated, _output_mva(grid, generator)) if chosen else stated


def overload(
    grid: Grid, generator: int, source: Source, most_pu: float = ABSURD_DROP_PU
) -> str | None:
    """A sentence, if the stored output is over the base and drops more voltage than this."""
    output, base = _output_mva(grid, generator), base_mva(grid, generator)
    if not source.inertia_s or output <= base:
        return None
    admittance = source.admittance(complex(grid.generators.source_impedance_pu[generator]))
    if not admittance or (drop_pu := output / base / abs(admittance)) <= most_pu:
        return None
    return (
        f"it gives {output:,.0f} MVA on an MBASE of {base:,.0f} MVA, which drops {drop_pu:.1f} pu "
        "across its own impedance."
    )


def _output_mva(grid: Grid, generator: int) -> float:
    units = grid.generators
    return abs(complex(units.p_pu[generator], units.q_pu[generator])) * grid.base_mva
