"""What all stabilisers share: their input signals, and the cut-off of their output."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from tsabench_hub.dynamics.devices.blocks import lag, washout
from tsabench_hub.dynamics.devices.bus_frequency import bus_frequency
from tsabench_hub.dynamics.devices.model import Model, Role
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError

INPUT_CODES = (
    "none (0), speed (1), bus frequency (2), power (3), accelerating power (4), bus voltage (5) "
    "or its rate (6)"
)
_VOLTAGE_RATE_FILTER_S = 0.02


class Input(IntEnum):
    """PSS/E's codes for a stabiliser's input."""

    NONE = 0
    SPEED = 1
    FREQUENCY = 2
    POWER = 3
    ACCELERATING_POWER = 4
    VOLTAGE = 5
    VOLTAGE_RATE = 6


@dataclass(frozen=True)
class Stabiliser(Model):
    """A model that sets `v_stabiliser`, which the exciter adds to its voltage error."""

    role = Role.STABILISER
    needs = ("speed", "efd", "p_mech", "p_elec")
    offers = ("v_stabiliser",)


@dataclass(frozen=True)
class TwoInputs(Stabiliser):
    """The first parameters of a stabiliser with two inputs."""

    input_code1: int = parameter("-", f"First input: {INPUT_CODES}")
    remote_bus1: int = parameter(
        "bus", "Bus whose frequency or voltage it is, or 0 for the terminal"
    )
    input_code2: int = parameter("-", f"Second input: {INPUT_CODES}")
    remote_bus2: int = parameter(
        "bus", "Bus whose frequency or voltage it is, or 0 for the terminal"
    )

    def check(self) -> None:
        check_input_codes(self.input_code1, self.input_code2)


def check_input_codes(*codes: int) -> None:
    """Refuse a code that names no signal."""
    for code in codes:
        if code not in list(Input):
            raise TsabenchError(f"input code {code} is not supported: use {INPUT_CODES}.")


def input_signal(unit: Unit, name: str, code: int, bus_number: int) -> Value:
    """The signal that a code names. Only a frequency or a voltage can be a remote bus's."""
    match code:
        case Input.NONE:
            return 0.0
        case Input.SPEED:
            return unit["speed"]
        case Input.FREQUENCY:
            return bus_frequency(unit, name, bus_number)
        case Input.POWER:
            return unit["p_elec"]
        case Input.ACCELERATING_POWER:
            return unit["p_mech"] - unit["p_elec"]
    voltage = unit.voltage_magnitude(bus_number)
    if code == Input.VOLTAGE:
        return voltage
    return washout(unit, f"{name} rate", voltage, 1.0, _VOLTAGE_RATE_FILTER_S)


def washout_or_lag(unit: Unit, signal: Value, gain_s: float, lag_s: float) -> Value:
    """s gain / (1 + s lag). With a gain of zero, PSS/E reads the numerator as 1."""
    if gain_s:
        return washout(unit, "stabiliser washout", signal, gain_s, lag_s)
    return lag(unit, "stabiliser washout", signal, lag_s)


def cut_off(unit: Unit, output: Value, low: float, high: float, origin: Value = 0.0) -> Value:
    """Zero while the terminal voltage, less `origin`, is outside a band. An end of zero is open."""
    if high:
        output = np.where(unit.voltage_magnitude() - origin > high, 0.0, output)
    if low:
        output = np.where(unit.voltage_magnitude() - origin < low, 0.0, output)
    return output
