"""REECA1: the electrical controls of a wind or solar plant."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.converters.conventions import curve
from tsabench_hub.dynamics.devices.converters.electrical_control import ElectricalControl
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.devices.wind.wttqa1 import WTTQA1
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class REECA1(ElectricalControl):
    """REECB1, with support only around a dip, and current limits that follow the voltage.

    It holds a wind turbine's speeds, which stay at their start unless a drive train moves them.
    """

    remote_bus: int = parameter("bus", "Bus whose voltage is measured, or 0 for the terminal")
    pf_flag: int = parameter("-", "Hold the power factor (1) or follow a reference (0)")
    v_flag: int = parameter("-", "With QFLAG = 1, follow Q (1) or voltage (0)")
    q_flag: int = parameter("-", "Use the PI regulators (1) or bypass them (0)")
    p_flag: int = parameter("-", "1 multiplies the power reference by the generator's speed")
    pq_flag: int = parameter("-", "Active (1) or reactive (0) current has priority")
    v_dip: float = parameter("pu", "Voltage below which regulators freeze and support acts")
    v_up: float = parameter("pu", "Voltage above which regulators freeze and support acts")
    trv_s: float = parameter("s", "Lag of the voltage sensor")
    deadband_low: float = parameter("pu", "Lower end of the deadband of voltage support")
    deadband_high: float = parameter("pu", "Upper end of the deadband of voltage support")
    kqv: float = parameter("pu", "Gain of voltage support")
    iq_high: float = parameter("pu", "Upper limit of the supporting current")
    iq_low: float = parameter("pu", "Lower limit of the supporting current")
    v_ref0: float = parameter("pu", "Reference of voltage support, or 0 for the starting voltage")
    iq_frozen: float = parameter("pu", "Supporting current after a dip, if Thld is positive")
    signed_hold: float = parameter("s", "Thld: time after a dip at Iqfrz (> 0) or in support (< 0)")
    hold2_s: float = parameter("s", "Thld2: time after a dip that Ipmax keeps its value")
    tp_s: float = parameter("s", "Lag of the power sensor")
    q_max: float = parameter("pu", "Upper limit of the reactive power order")
    q_min: float = parameter("pu", "Lower limit of the reactive power order")
    v_max: float = parameter("pu", "Upper limit of the voltage order")
    v_min: float = parameter("pu", "Lower limit of the voltage order")
    kqp: float = parameter("pu", "Proportional gain of the Q regulator")
    kqi: float = parameter("pu/s", "Integral gain of the Q regulator")
    kvp: float = parameter("pu", "Proportional gain of the voltage regulator")
    kvi: float = parameter("pu/s", "Integral gain of the voltage regulator")
    v_ref1: float = parameter("pu", "Bias of the voltage order, if VFLAG = 0")
    tiq_s: float = parameter("s", "Lag of the reactive current order")
    dp_max: float = parameter("pu/s", "Fastest rise of the power order, or 0 for no limit")
    dp_min: float = parameter("pu/s", "Fastest fall of the power order, or 0 for no limit")
    p_max: float = parameter("pu", "Upper limit of the power order")
    p_min: float = parameter("pu", "Lower limit of the power order")
    i_max: float = parameter("pu", "Limit of the total current, or 0 for none")
    tp_order_s: float = parameter("s", "Lag of the power order")
    vq1: float = parameter("pu", "Voltage of point 1 of VDL1")
    iq1: float = parameter("pu", "Limit of the reactive current there")
    vq2: float = parameter("pu", "Voltage of point 2 of VDL1, or 0 to end the table")
    iq2: float = parameter("pu", "Limit of the reactive current there")
    vq3: float = parameter("pu", "Voltage of point 3 of VDL1, or 0 to end the table")
    iq3: float = parameter("pu", "Limit of the reactive current there")
    vq4: float = parameter("pu", "Voltage of point 4 of VDL1, or 0 to end the table")
    iq4: float = parameter("pu", "Limit of the reactive current there")
    vp1: float = parameter("pu", "Voltage of point 1 of VDL2")
    ip1: float = parameter("pu", "Limit of the active current there")
    vp2: float = parameter("pu", "Voltage of point 2 of VDL2, or 0 to end the table")
    ip2: float = parameter("pu", "Limit of the active current there")
    vp3: float = parameter("pu", "Voltage of point 3 of VDL2, or 0 to end the table")
    ip3: float = parameter("pu", "Limit of the active current there")
    vp4: float = parameter("pu", "Voltage of point 4 of VDL2, or 0 to end the table")
    ip4: float = parameter("pu", "Limit of the active current there")

    offers = (
        *ElectricalControl.offers,
        *("p_input", "p_order", "generator_speed", "turbine_speed", "speed_ref"),
    )
    checked_against = "ANDES; REECB1, where they agree; closed forms"

    def start(self, unit: Unit) -> None:
        torque = unit.site.controller(WTTQA1)
        speed = torque.speed_for(unit, unit["p_elec"]) if torque else 1.0
        unit["generator_speed"] = unit["turbine_speed"] = unit["speed_ref"] = speed
        unit["dip memory"] = 0.0
        super().start(unit)
        unit["p_input"] = unit["p_ref"] / (speed if self.p_flag else 1.0)
        unit["p_ref"] = unit["p_elec"] if torque else unit["p_input"]

    def derivatives(self, unit: Unit) -> None:
        if self._longest_hold_s:
            # The timer is a decay from 1, so that it has a state of rest and a finite Jacobian.
            dip = self.in_dip(unit)
            memory = unit["dip memory"] = np.where(dip, 1.0, unit["dip memory"])
            unit.set_rate("dip memory", np.where(dip, 0.0, memory / -self._decay_s))
        super().derivatives(unit)

    def wanted_power(self, unit: Unit) -> Value:
        wanted = unit["p_input" if unit.site.controller(WTTQA1) else "p_ref"]
        return wanted * unit["generator_speed"] if self.p_flag else wanted

    def voltage_bias(self) -> float:
        return self.v_ref1

    def support(self, unit: Unit, voltage: Value) -> Value:
        current = super().support(unit, voltage)
        after: Value = 0.0
        if self.signed_hold:
            held = self.iq_frozen if self.signed_hold > 0 else current
            after = np.where(self._within(unit, abs(self.signed_hold)), held, 0.0)
        return np.where(self.in_dip(unit), current, after)

    def most_reactive(self, voltage: Value, room: Value) -> Value:
        table = (
            (self.vq1, self.iq1),
            (self.vq2, self.iq2),
            (self.vq3, self.iq3),
            (self.vq4, self.iq4),
        )
        return _under_table(room, voltage, *table)

    def most_active(self, unit: Unit, voltage: Value, room: Value) -> Value:
        table = (
            (self.vp1, self.ip1),
            (self.vp2, self.ip2),
            (self.vp3, self.ip3),
            (self.vp4, self.ip4),
        )
        most = _under_table(room, voltage, *table)
        if not self.hold2_s:
            return most
        if unit.starting:
            unit["held limit"] = most
        held = unit["held limit"] = np.where(self.in_dip(unit), most, unit["held limit"])
        most = np.where(self._within(unit, self.hold2_s), held, most)
        unit.set_rate("held limit", (most - held) / self._decay_s)
        return most

    @property
    def _longest_hold_s(self) -> float:
        return max(abs(self.signed_hold), self.hold2_s)

    @property
    def _decay_s(self) -> float:
        return max(self._longest_hold_s, 1.0)

    def _within(self, unit: Unit, time_s: float) -> Value:
        """Whether a dip lasts, or ended less than that long ago."""
        return unit["dip memory"] > math.exp(-time_s / self._decay_s)


def _under_table(room: Value, voltage: Value, *table: tuple[float, float]) -> Value:
    """A zero voltage after the first point ends the table, and one with no current is absent."""
    points = [table[0], *itertools.takewhile(lambda point: point[0], table[1:])]
    if not any(current for _, current in points):
        return room
    return np.minimum(room, curve(voltage, points))
