"""Loads that stand in for DC lines, FACTS devices, induction machines and GNE devices."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tsabench_hub.grid.balance import stored_balance
from tsabench_hub.grid.departures import Departure
from tsabench_hub.grid.network import Grid, Loads
from tsabench_hub.grid.psse import schedules
from tsabench_hub.grid.psse.dyr import DC_LINE, FACTS_DEVICE
from tsabench_hub.grid.psse.records import ISOLATED_BUS, RawRecord
from tsabench_hub.grid.psse.sections import RawFile
from tsabench_hub.support.arrays import Bools, Complexes, Ints
from tsabench_hub.support.markup import printable

_SHOWN_WITHIN = 0.02


class _Kind(NamedTuple):
    key: str
    title: str
    label: str
    """The id of its loads, and of its dyr records."""


_DC = _Kind("dc-lines", "DC lines", DC_LINE)
_SECTIONS: dict[
    str, tuple[_Kind, Callable[[RawRecord, Callable[[int], float]], schedules.Draws]]
] = {
    "two-terminal DC line": (_DC, schedules.two_terminal),
    "VSC DC line": (_DC, schedules.voltage_source),
    "multi-terminal DC line": (_DC, schedules.multi_terminal),
    "FACTS device": (_Kind("facts", "FACTS devices", FACTS_DEVICE), schedules.facts),
    "induction machine": (
        _Kind("induction-machines", "Induction machines", "INDUCTION MACHINE"),
        schedules.induction_machine,
    ),
    "GNE device": (_Kind("gne-devices", "GNE devices", "GNE DEVICE"), schedules.user_defined),
}


class _Terminal(NamedTuple):
    kind: _Kind
    device: RawRecord
    bus: int
    scheduled_mva: complex


def with_stand_ins(grid: Grid, file: RawFile, every_bus: dict[int, RawRecord]) -> Grid:
    """The grid with a load at each terminal of these devices, and a departure for each kind."""
    names = {
        f"{device.text('NAME')}:{kind.label}"
        for section, (kind, _) in _SECTIONS.items()
        for device in file.sections[section]
    }
    grid = replace(grid, idle_units=grid.idle_units | names)
    terminals = [each for each in _terminals(file, every_bus) if each.bus in grid.bus_positions]
    if not terminals:
        return grid
    size, bus = len(grid.buses.number), np.array([grid.find_bus(each.bus) for each in terminals])
    scheduled = np.array([each.scheduled_mva for each in terminals]) / grid.base_mva
    drawn, stored = _drawn(grid, bus, scheduled)
    real, none = grid.loads, np.zeros(len(bus), int)
    loads = Loads(
        bus=np.append(real.bus, bus),
        load_id=real.load_id + tuple(each.kind.label for each in terminals),
        area=np.append(real.area, none),
        zone=np.append(real.zone, none),
        owner=np.append(real.owner, none),
        load_pu=np.vstack([real.load_pu, np.outer(drawn, [1, 0, 0])]),
        stands_in=np.append(real.stands_in, np.ones(len(bus), bool)),
    )
    return replace(
        grid,
        loads=loads,
        buses=replace(grid.buses, load_pu=loads.by_bus(size)),
        departures=_departures(terminals, (drawn.real * grid.base_mva).tolist(), stored)
        + grid.departures,
    )


def _drawn(grid: Grid, bus: Ints, scheduled: Complexes) -> tuple[Complexes, Bools]:
    """Each terminal's power, and whether it is what the stored voltages leave over at its bus.

    Those are trusted if they balance elsewhere, or if they show the active power that is scheduled.
    """
    balance = stored_balance(grid)
    node, lacking, elsewhere = balance.node[bus], balance.lacking_pu.copy(), balance.unbalanced
    elsewhere[node] = elsewhere[balance.node[grid.swing_bus]] = False
    np.add.at(lacking, node, scheduled)
    shown = np.abs(lacking.real[node]) < _SHOWN_WITHIN * np.abs(scheduled.real)
    shown = np.bincount(node, shown)[node] > 0
    stored = shown | (np.ptp(grid.buses.angle_rad) > 0 and not elsewhere.any())
    return scheduled - stored * lacking[node] / np.bincount(node)[node], stored


def _terminals(file: RawFile, every_bus: dict[int, RawRecord]) -> list[_Terminal]:
    def voltage_pu(bus: int) -> float:
        return abs(every_bus[bus].number("VM", 1)) or 1.0 if bus in every_bus else 1.0

    found = []
    for section, (kind, schedule) in _SECTIONS.items():
        for device in (device for device in file.sections[section] if device.in_service):
            draws = schedule(device, voltage_pu)
            for bus in (bus for bus, _ in draws if bus not in every_bus):
                raise file.unknown_bus(device, section, bus)
            if all(every_bus[bus].bus_type != ISOLATED_BUS for bus, _ in draws):
                found += [_Terminal(kind, device, *draw) for draw in draws]
    return found


def _departures(
    terminals: list[_Terminal], drawn_mw: list[float], stored: Bools
) -> tuple[Departure, ...]:
    by_kind: dict[_Kind, dict[RawRecord, list[float]]] = {}
    for terminal, mw in zip(terminals, drawn_mw, strict=True):
        by_kind.setdefault(terminal.kind, {}).setdefault(terminal.device, []).append(mw)
    estimated = {each.kind for each, known in zip(terminals, stored, strict=True) if not known}
    return tuple(
        Departure(
            kind.key,
            kind.title,
            tuple(
                f"{device.unit if 'ID' in device.fields else printable(device.text('NAME')[:40])} "
                f"on line {device.line}"
                for device in devices
            ),
            # What passes through a device: the larger of all that it draws and all that it feeds.
            sum((sum(map(abs, mw)) + abs(sum(mw))) / 2 for mw in devices.values()),
            "Hold each as load is held, with no dynamic model, at "
            + (
                "an injection estimated from its set-points, since the case is not solved."
                if kind in estimated
                else "its stored injection."
            ),
        )
        for kind, devices in by_kind.items()
    )
