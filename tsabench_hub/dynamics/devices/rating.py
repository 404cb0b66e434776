"""A machine's base, and whether its impedance and stored output are credible on that base."""

import cmath

from tsabench_hub.dynamics.devices.model import Source
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.errors import TsabenchError

# Across a machine's own impedance. Some cases give every unit 100 MVA and one set of parameters.
USUAL_DROP_PU, ABSURD_DROP_PU = 0.5, 2.0
_PLACEHOLDER_PU = 90.0  # Files give 99, 999 or 9999 to a unit that is a source of current.


def base_mva(grid: Grid, generator: int) -> float:
    """MBASE, raised to the stored output if the user has chosen so."""
    stated = float(grid.generators.mva[generator])
    chosen = grid.generator_names[generator] in grid.modelling.rebase
    return max(stated, _output_mva(grid, generator)) if chosen else stated


def checked_admittance(grid: Grid, generator: int, source: Source) -> complex:
    """The source's admittance, refused if it is at fault and a larger base would not help."""
    stated = complex(grid.generators.source_impedance_pu[generator])
    if not (admittance := source.admittance(stated)):
        return admittance
    own = 1 / admittance
    loading = min(_output_mva(grid, generator) / base_mva(grid, generator), 1.0)
    too_large = abs(own) > _PLACEHOLDER_PU or abs(own) * loading > ABSURD_DROP_PU
    if too_large or min(own.real, own.imag) < 0:
        what = "ZSORCE" if cmath.isclose(own, stated) else "ZSORCE's resistance with X''"
        raise TsabenchError(
            f"its impedance, {what}, is {own.real + 0:g}{own.imag:+g}j pu on MBASE, which no real "
            f"unit has. ZSORCE is ZR and ZX of generator {grid.generator_names[generator]} in "
            f"{grid.raw}."
        )
    return admittance


def overload(
    grid: Grid, generator: int, source: Source, most_pu: float = ABSURD_DROP_PU
) -> str | None:
    """A sentence, if the stored output is over the base and drops more voltage than this."""
    output, base = _output_mva(grid, generator), base_mva(grid, generator)
    if not source.inertia_s or output <= base:
        return None
    admittance = checked_admittance(grid, generator, source)
    if not admittance or (drop_pu := output / base / abs(admittance)) <= most_pu:
        return None
    return (
        f"it gives {output:,.0f} MVA on an MBASE of {base:,g} MVA, which drops {drop_pu:.1f} pu "
        "across its own impedance."
    )


def _output_mva(grid: Grid, generator: int) -> float:
    units = grid.generators
    return abs(complex(units.p_pu[generator], units.q_pu[generator])) * grid.base_mva
