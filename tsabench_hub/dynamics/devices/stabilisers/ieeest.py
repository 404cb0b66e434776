"""IEEEST: the single-input stabiliser."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import clip, lag, lead_lag, transfer, washout
from tsabench_hub.dynamics.devices.model import Model, Role, Unit
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError

_SPEED, _POWER, _ACCELERATING_POWER, _VOLTAGE = 1, 3, 4, 5


@dataclass(frozen=True)
class IEEEST(Model):
    """Stabiliser on speed, power, accelerating power or a bus voltage (codes 1, 3, 4, 5)."""

    input_code: int = parameter("-", "Speed (1), power (3), accelerating power (4) or voltage (5)")
    remote_bus: int = parameter("bus", "Bus whose voltage is measured, or 0 for the terminal")
    a1: float = parameter("s", "Factor of s in the first filter denominator")
    a2: float = parameter("s²", "Factor of s² in the first filter denominator")
    a3: float = parameter("s", "Factor of s in the second filter denominator")
    a4: float = parameter("s²", "Factor of s² in the second filter denominator")
    a5: float = parameter("s", "Factor of s in the filter numerator")
    a6: float = parameter("s²", "Factor of s² in the filter numerator")
    t1_s: float = parameter("s", "First lead")
    t2_s: float = parameter("s", "First lag")
    t3_s: float = parameter("s", "Second lead")
    t4_s: float = parameter("s", "Second lag")
    t5_s: float = parameter("s", "Washout gain")
    t6_s: float = parameter("s", "Washout lag")
    ks: float = parameter("pu", "Gain")
    ls_max: float = parameter("pu", "Upper limit of the output")
    ls_min: float = parameter("pu", "Lower limit of the output")
    vcu: float = parameter("pu", "Voltage above which the output is cut off, or 0 for none")
    vcl: float = parameter("pu", "Voltage below which the output is cut off, or 0 for none")

    role = Role.STABILISER
    needs = ("speed", "efd", "p_mech", "p_elec")
    offers = ("v_stabiliser",)
    checked_against = "PSS/E traces"

    def check(self) -> None:
        if self.input_code not in (_SPEED, _POWER, _ACCELERATING_POWER, _VOLTAGE):
            raise TsabenchError(f"input code {self.input_code} is not supported: use 1, 3, 4 or 5.")

    def derivatives(self, unit: Unit) -> None:
        poles = np.convolve([1, self.a1, self.a2], [1, self.a3, self.a4]).tolist()
        signal = transfer(
            unit, "stabiliser filter", self._input(unit), [1, self.a5, self.a6], poles
        )
        signal = lead_lag(unit, "first stabiliser lead-lag", signal, self.t1_s, self.t2_s)
        signal = lead_lag(unit, "second stabiliser lead-lag", signal, self.t3_s, self.t4_s)
        if self.t5_s:
            signal = washout(unit, "stabiliser washout", signal, self.t5_s, self.t6_s)
        else:  # PSS/E then reads s T5 as 1.
            signal = lag(unit, "stabiliser washout", signal, self.t6_s)
        output = clip(self.ks * unit["stabiliser_gain"] * signal, self.ls_min, self.ls_max)
        if self.vcu:
            output = np.where(unit.voltage_magnitude() > self.vcu, 0.0, output)
        if self.vcl:
            output = np.where(unit.voltage_magnitude() < self.vcl, 0.0, output)
        unit["v_stabiliser"] = output

    def _input(self, unit: Unit) -> Value:
        if self.input_code == _SPEED:
            return unit["speed"]
        if self.input_code == _POWER:
            return unit["p_elec"]
        if self.input_code == _ACCELERATING_POWER:
            return unit["p_mech"] - unit["p_elec"]
        return unit.voltage_magnitude(self.remote_bus)
