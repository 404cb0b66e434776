"""IEEEST: the single-input stabiliser."""

from dataclasses import dataclass

import numpy as np

from tsabench_hub.dynamics.devices.blocks import clip, lead_lag, transfer
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.stabilisers.stabiliser import (
    INPUT_CODES,
    Stabiliser,
    check_input_codes,
    cut_off,
    input_signal,
    washout_or_lag,
)
from tsabench_hub.dynamics.devices.unit import Unit


@dataclass(frozen=True)
class IEEEST(Stabiliser):
    """Stabiliser on one input: a filter, two lead-lags and a washout."""

    input_code: int = parameter("-", f"Input: {INPUT_CODES}")
    remote_bus: int = parameter(
        "bus", "Bus whose frequency or voltage it is, or 0 for the terminal"
    )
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

    checked_against = "PSS/E traces"

    def check(self) -> None:
        check_input_codes(self.input_code)

    def derivatives(self, unit: Unit) -> None:
        signal = input_signal(unit, "stabiliser input", self.input_code, self.remote_bus)
        poles = np.convolve([1, self.a1, self.a2], [1, self.a3, self.a4]).tolist()
        signal = transfer(unit, "stabiliser filter", signal, [1, self.a5, self.a6], poles)
        signal = lead_lag(unit, "first stabiliser lead-lag", signal, self.t1_s, self.t2_s)
        signal = lead_lag(unit, "second stabiliser lead-lag", signal, self.t3_s, self.t4_s)
        signal = washout_or_lag(unit, signal, self.t5_s, self.t6_s)
        output = clip(self.ks * unit["stabiliser_gain"] * signal, self.ls_min, self.ls_max)
        unit["v_stabiliser"] = cut_off(unit, output, self.vcl, self.vcu)
