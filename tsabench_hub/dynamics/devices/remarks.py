"""What a user should know about a grid that can be simulated."""

from tsabench_hub.dynamics.devices.choices import output_mw
from tsabench_hub.dynamics.devices.loads.zip_load import ZipLoad
from tsabench_hub.dynamics.devices.model import Role, Site
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.errors import examples


def remarks_on(grid: Grid, sites: list[Site]) -> list[str]:
    """A sentence on each input that has no effect."""
    found, chosen = [], grid.modelling
    roles = {site.name: {model.role for model in site.controllers} for site in sites}
    idle = [n for n, has in roles.items() if Role.STABILISER in has and Role.EXCITER not in has]
    if idle:
        power = sum(map(output_mw(grid).__getitem__, idle))
        where = f"{len(idle)} of the generators ({examples(idle)}), with {power:,.0f} MW"
        found.append(f"{grid.name}: a stabiliser with no exciter has no effect, at {where}.")
    shared = chosen.constant_current or chosen.constant_power
    has_load = grid.buses.load_pu.any()
    if (chosen.motors and not has_load) or (
        shared and not (has_load or any(isinstance(site.source, ZipLoad) for site in sites))
    ):
        found.append(f"{grid.name} has no load, so the shares of each load have no effect.")
    return found
