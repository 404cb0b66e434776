"""What a user should know about a grid that can be simulated."""

from collections import defaultdict

from tsabench_hub.dynamics.devices.choices import chosen_records, output_mw
from tsabench_hub.dynamics.devices.loads.load_model import is_load_record
from tsabench_hub.dynamics.devices.loads.placement import remarks_on_loads
from tsabench_hub.dynamics.devices.loads.zip_load import ZipLoad
from tsabench_hub.dynamics.devices.model import Role, Site
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.errors import examples


def remarks_on(grid: Grid, sites: list[Site]) -> list[str]:
    """A sentence on each input that has no effect."""
    found, chosen = [], grid.modelling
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
