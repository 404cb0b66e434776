"""Chooses the swing of a raw file, which may mark several or none."""

from collections import defaultdict

from tsabench_hub.grid.departures import Departure
from tsabench_hub.grid.psse.records import SWING_BUS, RawRecord
from tsabench_hub.grid.psse.units import Unit


def swing_unit(
    units: list[Unit], buses: dict[int, RawRecord], base_mva: float
) -> tuple[int, list[Departure]]:
    """The largest unit of the largest plant, among those at type 3 buses if there are any."""
    rating = [unit.record.positive("MBASE", base_mva) for unit in units]
    plants: dict[int, list[int]] = defaultdict(list)
    for k, unit in enumerate(units):
        plants[unit.bus].append(k)
    marked = [bus for bus in plants if buses[bus].bus_type == SWING_BUS]
    chosen = max(marked or plants, key=lambda bus: sum(rating[k] for k in plants[bus]))
    departures = []
    if len(marked) != 1:
        changed = [bus for bus in marked if bus != chosen] or [chosen]
        departures.append(
            Departure(
                "swing-buses",
                "Further swing buses in one island"
                if marked
                else "An island with no swing bus (type 3) that has a running generator",
                tuple(f"bus {bus} on line {buses[bus].line}" for bus in changed),
                sum(abs(units[k].output.real) for bus in changed for k in plants[bus]),
                f"Take bus {chosen} as the swing bus. Other plants keep their stored output.",
            )
        )
    return max(plants[chosen], key=rating.__getitem__), departures
