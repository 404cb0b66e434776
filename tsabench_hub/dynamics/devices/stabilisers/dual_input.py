"""What the IEEE type PSS2 stabilisers share: two inputs, joined by a ramp-tracking filter."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.blocks import lag, lead_lag, washout
from tsabench_hub.dynamics.devices.parameters import parameter
from tsabench_hub.dynamics.devices.stabilisers.stabiliser import (
    TwoInputs,
    input_signal,
)
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.support.errors import TsabenchError

_MOST_FILTER_LAGS = 20


@dataclass(frozen=True)
class DualInput(TwoInputs):
    """The first parameters of each. A washout whose time constant is zero is bypassed."""

    m: int = parameter("-", "Lags in each stage of the ramp-tracking filter, or 0 for no filter")
    n: int = parameter("-", "Stages of the ramp-tracking filter")
    tw1_s: float = parameter("s", "First washout of the first input")
    tw2_s: float = parameter("s", "Second washout of the first input")
    t6_s: float = parameter("s", "Lag of the first input")
    tw3_s: float = parameter("s", "First washout of the second input")
    tw4_s: float = parameter("s", "Second washout of the second input")
    t7_s: float = parameter("s", "Lag of the second input")
    ks2: float = parameter("pu", "Gain of the second input")
    ks3: float = parameter("pu", "Gain of the second input into the filter")
    t8_s: float = parameter("s", "Lead of the ramp-tracking filter")
    t9_s: float = parameter("s", "Lag of the ramp-tracking filter")
    ks1: float = parameter("pu", "Gain")
    t1_s: float = parameter("s", "First lead")
    t2_s: float = parameter("s", "First lag")
    t3_s: float = parameter("s", "Second lead")
    t4_s: float = parameter("s", "Second lag")

    def check(self) -> None:
        super().check()
        if min(self.m, self.n) < 0 or self.m * self.n > _MOST_FILTER_LAGS:
            raise TsabenchError(
                f"M and N cannot be negative, and M times N is at most {_MOST_FILTER_LAGS}."
            )

    def inputs(self, unit: Unit) -> tuple[Value, Value]:
        return (
            input_signal(unit, "first stabiliser input", self.input_code1, self.remote_bus1),
            input_signal(unit, "second stabiliser input", self.input_code2, self.remote_bus2),
        )

    def compensated(self, unit: Unit, first: Value, second: Value) -> Value:
        """The signal after the second lead-lag."""
        first = _washed_out(unit, "first", first, (self.tw1_s, self.tw2_s), self.t6_s)
        second = self.ks2 * _washed_out(unit, "second", second, (self.tw3_s, self.tw4_s), self.t7_s)
        signal = first + self.ks3 * second
        for k in range(self.m * self.n):
            lead_s = 0.0 if k % self.m else self.t8_s
            signal = lead_lag(unit, f"ramp-tracking filter {k + 1}", signal, lead_s, self.t9_s)
        signal = self.ks1 * unit["stabiliser_gain"] * (signal - second)
        signal = lead_lag(unit, "first stabiliser lead-lag", signal, self.t1_s, self.t2_s)
        return lead_lag(unit, "second stabiliser lead-lag", signal, self.t3_s, self.t4_s)


def _washed_out(
    unit: Unit, which: str, signal: Value, washouts_s: tuple[float, float], lag_s: float
) -> Value:
    for k, time_s in enumerate(washouts_s, 1):
        signal = washout(unit, f"{which} stabiliser input's washout {k}", signal, time_s, time_s)
    return lag(unit, f"{which} stabiliser input", signal, lag_s)
