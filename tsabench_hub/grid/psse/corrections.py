"""Impedance correction tables, which scale a transformer's impedance with its ratio or angle."""

import numpy as np

from tsabench_hub.grid.psse.records import RawRecord

_PHASE_SHIFTERS = (3, 5)


class Corrections:
    """The tables of a file. `unknown` gathers the lines that name one which it lacks."""

    def __init__(self, tables: list[RawRecord]) -> None:
        self._tables = {table.number("I"): table for table in tables if table.parts}
        self.unknown: list[int] = []

    def factor(self, record: RawRecord, winding: int, ratio_pu: float, angle_deg: float) -> complex:
        """For one winding. The factor is linear between a table's points, and flat beyond them."""
        if not (number := record.number(f"TAB{winding}")):
            return 1
        if not (table := self._tables.get(number)):
            self.unknown.append(record.line)
            return 1
        positions = [point.number("T") for point in table.parts]
        if (np.diff(positions) < 0).any():
            raise table.error("the points of an impedance correction table must be in order.")
        by_angle = abs(record.number(f"COD{winding}")) in _PHASE_SHIFTERS or positions[0] <= 0
        factors = [point.pair("F", "IMAG") for point in table.parts]
        return complex(np.interp(angle_deg if by_angle else ratio_pu, positions, factors))
