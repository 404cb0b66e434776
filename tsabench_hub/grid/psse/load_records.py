"""The loads of a raw file."""

import numpy as np

from tsabench_hub.grid.network import Loads
from tsabench_hub.grid.psse.records import RawRecord


def to_loads(
    records: list[RawRecord], buses: dict[int, RawRecord], position: dict[int, int], base_mva: float
) -> Loads:
    """A load that names no area, zone or owner has those of its bus."""
    numbers = [load.bus("I") for load in records]

    def group(name: str) -> np.ndarray:
        found = [
            load.number(name, buses[bus].number(name, 1))
            for load, bus in zip(records, numbers, strict=True)
        ]
        return np.clip(found, 0, 1e9).astype(int)

    parts = np.array([load_parts(load) for load in records], complex).reshape(-1, 3)
    return Loads(
        bus=np.array([position[bus] for bus in numbers], int),
        load_id=tuple(load.text("ID") for load in records),
        area=group("AREA"),
        zone=group("ZONE"),
        owner=group("OWNER"),
        load_pu=parts / base_mva,
        stands_in=np.zeros(len(numbers), bool),
    )


def load_parts(load: RawRecord) -> tuple[complex, complex, complex]:
    """Its constant power, current and admittance, in MVA at 1 pu."""
    behind = load.pair("DGENP", "DGENQ") if load.number("DGENF") else 0
    # YQ is a susceptance, negative for an inductive load, unlike QL and IQ.
    return load.pair("PL", "QL") - behind, load.pair("IP", "IQ"), load.pair("YP", "YQ").conjugate()
