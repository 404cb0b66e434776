"""Gives each load its model, from the dyr file's records and the user's choices."""

from collections import defaultdict
from collections.abc import Iterable
from typing import cast

import numpy as np

from tsabench_hub.dynamics.devices.library import known_models, model_of, place_of
from tsabench_hub.dynamics.devices.loads.bus_load import BusLoad, Part
from tsabench_hub.dynamics.devices.loads.cim5 import CIM5
from tsabench_hub.dynamics.devices.loads.ieel import IEEL
from tsabench_hub.dynamics.devices.loads.load_model import SCOPES, target_of, title_of
from tsabench_hub.dynamics.devices.loads.motor import TYPICAL, Motor
from tsabench_hub.dynamics.devices.loads.zip_load import ZipLoad
from tsabench_hub.dynamics.devices.model import Site
from tsabench_hub.grid.modelling import Shares
from tsabench_hub.grid.network import DynamicRecord, Grid
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError, examples, located

_ANY_ID = "*"
_Kind = tuple[DynamicRecord | str, IEEL | Motor, float]
"""What names a part of a load, its model, and its fraction of each load that has it."""


def load_sites(grid: Grid, records: list[DynamicRecord]) -> list[Site]:
    """A site for each bus whose load is not a constant impedance. `records` are load records."""
    chosen, models = grid.modelling, {}
    if not (records or chosen.motors or chosen.constant_current or chosen.constant_power):
        return []
    for record in records:
        with located(place_of(grid, record)):
            models[record] = model_of(record)
    by_load, stored_mw = records_by_load(grid, records), _stored_mw(grid).tolist()
    # The loads of a bus that have a model in common share its states. None is the user's shares.
    groups: dict[int, dict[_Kind | None, list[int]]] = defaultdict(lambda: defaultdict(list))
    for load in np.flatnonzero(grid.loads.load_pu.any(axis=1)).tolist():
        at_bus, own = groups[int(grid.loads.bus[load])], by_load.get(load)
        if own and isinstance(model := models[own], CIM5):
            at_bus[own, model.motor(stored_mw[load], grid.frequency_hz), 1.0].append(load)
            continue
        motors = chosen.motors if stored_mw[load] > 0 and not grid.loads.stands_in[load] else 0.0
        for name, motor in TYPICAL.items() if motors else ():
            at_bus[name, motor, motors / len(TYPICAL)].append(load)
        if motors < 1:
            at_bus[(own, cast(IEEL, models[own]), 1 - motors) if own else None].append(load)
    sites = (_site(grid, bus, at_bus) for bus, at_bus in sorted(groups.items()))
    return [site for site in sites if site]


def _site(grid: Grid, bus: int, groups: dict[_Kind | None, list[int]]) -> Site | None:
    shares = Shares(), Shares()
    parts: list[Part] = []
    for kind, loads in groups.items():
        if kind is None:
            shares = grid.modelling.constant_current, grid.modelling.constant_power
            continue
        name, model, fraction = kind
        if isinstance(name, DynamicRecord):
            name = title_of(name) + grid.loads.load_id[loads[0]]
        while any(name == part.name for part in parts):  # A raw file may repeat a load's id.
            name += "'"
        parts.append(Part(name, model, tuple(loads), fraction))
    if not (any(shares) or any(part.moves for part in parts)):
        return None
    source = BusLoad(*shares, tuple(parts)) if parts else ZipLoad(*shares)
    return Site(f"load {grid.buses.number[bus]}", bus, grid.base_mva, 0, source)


def remarks_on_loads(grid: Grid, records: list[DynamicRecord]) -> list[str]:
    """A sentence on load records that have no effect, and on choices that records overrule."""
    by_load, chosen, found = records_by_load(grid, records), grid.modelling, []
    used = set(map(target_of, by_load.values()))
    if lines := [record.line for record in records if target_of(record) not in used]:
        found.append(
            f"{grid.dyr}: the load model on line {examples(lines)} has no effect. It names no load "
            "in service that can take it, or a narrower record takes precedence."
        )
    overruled = [
        record.model
        for record in by_load.values()
        if chosen.constant_current or chosen.constant_power or (chosen.motors and _is_motor(record))
    ]
    if overruled:
        found.append(
            f"{grid.name}: {len(overruled):,} of the loads follow their own model "
            f"({examples(sorted(set(overruled)))}) in place of the chosen shares. "
            "Omit that model to apply the shares."
        )
    return found


def records_by_load(grid: Grid, records: Iterable[DynamicRecord]) -> dict[int, DynamicRecord]:
    """Each load's record: the one of the narrowest scope, and then the one that names its id.

    What stands in for another device has none, and a load that draws no power has no motor.
    """
    by_target: dict[tuple[str, str, str], DynamicRecord] = {}
    for record in records:
        earlier = by_target.setdefault(target_of(record), record)
        if (earlier.model, earlier.values) != (record.model, record.values):
            raise TsabenchError(
                f"{place_of(grid, record)}: these loads already have {earlier.model}, "
                f"on line {earlier.line}."
            )
    if not by_target:
        return {}
    loads, draws, found = grid.loads, _stored_mw(grid) > 0, {}
    numbers = [grid.buses.number[loads.bus], loads.owner, loads.zone, loads.area, 0 * loads.bus]
    for load, own in enumerate(np.transpose(numbers).tolist()):
        targets = (
            (scope, str(number), load_id)
            for scope, number in zip(SCOPES, own, strict=True)
            for load_id in (loads.load_id[load], _ANY_ID)
        )
        for record in (by_target[target] for target in targets if target in by_target):
            if not loads.stands_in[load] and (draws[load] or not _is_motor(record)):
                found[load] = record
                break
    return found


def _is_motor(record: DynamicRecord) -> bool:
    return known_models().get(record.model) is CIM5


def _stored_mw(grid: Grid) -> Floats:
    return grid.base_mva * grid.loads.power_at(grid.buses.voltage_pu).real
