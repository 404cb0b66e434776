"""Puts each unit's models together."""

from collections import defaultdict
from itertools import filterfalse

from tsabench_hub.dynamics.devices.choices import chosen_records, unsupported, with_widened_limits
from tsabench_hub.dynamics.devices.influence import idle_controllers
from tsabench_hub.dynamics.devices.library import known_models, model_of, place_of
from tsabench_hub.dynamics.devices.loads.load_model import is_load_record
from tsabench_hub.dynamics.devices.loads.placement import load_sites
from tsabench_hub.dynamics.devices.loads.zip_load import ZipLoad
from tsabench_hub.dynamics.devices.model import Role, Site, Source
from tsabench_hub.dynamics.devices.rating import base_mva, checked_admittance, overload
from tsabench_hub.grid.network import DynamicRecord, Grid
from tsabench_hub.grid.psse.fields import split_fields
from tsabench_hub.support.errors import TsabenchError, located, unknown


def read_sites(grid: Grid) -> list[Site]:
    """A site for each running generator, in the grid's order, then for each load that needs one."""
    records, netted = chosen_records(grid)
    if problems := unsupported(grid):
        listed = "".join(f"\n  {problem}" for problem in problems)
        raise TsabenchError(
            f"{grid.dyr}: these cannot be simulated:{listed}\n"
            "Leave each out (omit), or treat the generators that have it as loads (as_load).\n"
            f"Supported: {', '.join(known_models())}."
        )
    by_unit: dict[str, dict[Role, DynamicRecord]] = defaultdict(dict)
    for record in filterfalse(is_load_record, records):
        role = known_models()[record.model].role
        earlier = by_unit[record.unit].setdefault(role, record)
        if (earlier.model, earlier.values) != (record.model, record.values):
            raise TsabenchError(
                f"{place_of(grid, record)}: {record.unit} already has {earlier.model}, "
                f"on line {earlier.line}."
            )
    if grid.modelling.stabiliser:
        added = _added_stabiliser(grid.modelling.stabiliser)
        lacking = [r for r in by_unit.values() if Role.EXCITER in r and Role.STABILISER not in r]
        if not lacking:
            raise TsabenchError("stabiliser: no machine has an exciter and lacks a stabiliser.")
        for roles in lacking:
            roles[Role.STABILISER] = added
    loads = ZipLoad(grid.modelling.constant_current, grid.modelling.constant_power)
    sites = [
        Site(name, int(grid.generators.bus[k]), grid.base_mva, 0, loads, generator=k)
        if name in netted
        else _site(grid, k, by_unit[name])
        for k, name in enumerate(grid.generator_names)
    ]
    sites += load_sites(grid, list(filter(is_load_record, records)))
    return with_widened_limits(grid, sites)


def _added_stabiliser(text: str) -> DynamicRecord:
    with located("stabiliser"):
        model, *values = split_fields(text.upper()).values or [""]
        stabilisers = [n for n, kind in known_models().items() if kind.role is Role.STABILISER]
        if model not in stabilisers:
            raise unknown("model", model, stabilisers)
        model_of(record := DynamicRecord("", model, "", tuple(values), 0))
    return record


def _site(grid: Grid, generator: int, records: dict[Role, DynamicRecord]) -> Site:
    units = grid.generators
    with located(place_of(grid, records[Role.SOURCE])):
        source = model_of(records[Role.SOURCE])
        assert isinstance(source, Source)
        buses = [int(units.bus[generator]), *map(grid.find_bus, source.ports)]
        if len(set(buses)) < len(buses):
            raise TsabenchError("it is connected to the same bus twice.")
        admittance = checked_admittance(grid, generator, source)
        if cause := overload(grid, generator, source):
            raise TsabenchError(cause)
    controllers = []
    for role in sorted(records)[:-1]:
        with located(place_of(grid, records[role])):
            controllers.append(model_of(records[role]))
    idle = idle_controllers([source, *controllers])
    site = Site(
        name=grid.generator_names[generator],
        bus=int(units.bus[generator]),
        mva=base_mva(grid, generator),
        admittance_pu=admittance,
        source=source,
        controllers=tuple(model for model in controllers if model not in idle),
        idle=tuple(idle),
        generator=generator,
    )
    for controller in site.controllers:
        if lacking := [signal for signal in controller.needs if signal not in site.offered]:
            place = place_of(grid, records[controller.role])
            raise TsabenchError(f"{place}: it needs '{lacking[0]}', which this unit does not have.")
    return site
