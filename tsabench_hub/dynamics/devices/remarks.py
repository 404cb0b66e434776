"""What a user should know about a grid that can be simulated."""

from collections import defaultdict

from tsabench_hub.dynamics.devices.choices import chosen_records, output_mw
from tsabench_hub.dynamics.devices.loads.load_model import is_load_record
from tsabench_hub.dynamics.devices.loads.placement import remarks_on_loads
from tsabench_hub.dynamics.devices.loads.zip_load import ZipLoad
from tsabench_hub.dynamics.devices.model import Role, Site
from tsabench_hub.grid.network import Grid
from tsabench_hub.grid.powerflow import solve_power_flow
from tsabench_hub.support.errors import examples

_UNREMARKED_MW, _UNREMARKED_SHARE = 1.0, 1e-4  # Of all generation: what rounding may add up to.


def remarks_on(grid: Grid, sites: list[Site]) -> list[str]:
    """A sentence on any imbalance, and on each kind of input that is changed or has no effect."""
    found, chosen = _imbalance(grid) + _changed_values(grid, sites), grid.modelling
    output, idle = output_mw(grid), defaultdict(list)
    for site in sites:
        for model in site.idle:
            what = f"{type(model).__name__} has nothing to act on, so it"
            idle["a stabiliser with no exciter" if model.role is Role.STABILISER else what].append(
                site.name
            )
    for what, units in idle.items():
        found.append(
            f"{grid.name}: {what} has no effect, at {len(units)} of the generators "
            f"({examples(units)}), with {sum(output[unit] for unit in units):,.0f} MW."
        )
    shared = chosen.constant_current or chosen.constant_power
    has_load = grid.buses.load_pu.any()
    if (chosen.motors and not has_load) or (
        shared and not (has_load or any(isinstance(site.source, ZipLoad) for site in sites))
    ):
        found.append(f"{grid.name} has no load, so the shares of each load have no effect.")
    return found + remarks_on_loads(grid, list(filter(is_load_record, chosen_records(grid)[0])))


def _changed_values(grid: Grid, sites: list[Site]) -> list[str]:
    models: dict[str, set[str]] = defaultdict(set)
    units: dict[str, dict[str, None]] = defaultdict(dict)
    for site in sites:
        for model in (site.source, *site.controllers):
            for remark in model.remarks:
                models[remark].add(type(model).__name__)
                units[remark][site.name] = None
    return [
        f"{grid.name}: in {', '.join(sorted(models[remark]))} at {len(names)} of the generators "
        f"({examples(list(names), 3)}), {remark}."
        for remark, names in units.items()
    ]


def _imbalance(grid: Grid) -> list[str]:
    stored_mw = grid.generators.p_pu * grid.base_mva
    change = solve_power_flow(grid).swing_change_mva.real
    if abs(change) < max(_UNREMARKED_MW, _UNREMARKED_SHARE * abs(stored_mw).sum()):
        return []
    swing_mw = stored_mw[grid.generators.bus == grid.swing_bus].sum()
    return [
        f"{grid.name} is stored {abs(change):,.0f} MW out of balance. The swing bus, "
        f"{grid.buses.number[grid.swing_bus]}, takes that up: its output goes from "
        f"{swing_mw:,.0f} to {swing_mw + change:,.0f} MW."
    ]
