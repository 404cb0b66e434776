"""What all exciters share: the voltage error and its reference."""

from dataclasses import dataclass
from typing import ClassVar

from tsabench_hub.dynamics.devices.blocks import lag, transfer
from tsabench_hub.dynamics.devices.model import Model, Role, applying
from tsabench_hub.dynamics.devices.unit import Unit
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class Exciter(Model):
    """A model that sets `efd` from the terminal voltage and the stabiliser's output."""

    role = Role.EXCITER
    needs: ClassVar[tuple[str, ...]] = ("efd", "ifd")
    accepts = ("v_stabiliser",)
    drives = ("efd",)

    @property
    def set_points(self) -> dict[str, str]:
        return {"voltage": "v_ref"}

    @property
    def remarks(self) -> list[str]:
        lags_s = [getattr(self, name, 0.0) for name in ("tf_s", "tf1_s", "tf2_s")]
        unused = getattr(self, "kf", 0.0) and not any(lags_s)
        return applying({"the rate feedback has no lag, so KF is left out": unused})

    def start_reference(self, unit: Unit, error: Value) -> None:
        """Choose the reference that gives this voltage error at rest."""
        unit["v_ref"] = error + unit.voltage_magnitude() - self.stabiliser_output(unit)

    def voltage_error(self, unit: Unit, sensor_s: float = 0.0) -> Value:
        sensed = lag(unit, "voltage sensor", unit.voltage_magnitude(), sensor_s)
        return unit["v_ref"] - sensed + self.stabiliser_output(unit)

    def rate_feedback(
        self, unit: Unit, signal: Value, kf: float, tf_s: float, second_s: float = 0.0
    ) -> Value:
        """s KF / (1 + s TF), the loop that steadies the regulator. It may have a second lag."""
        poles = [1, tf_s + second_s, tf_s * second_s]
        return transfer(unit, "rate feedback", signal, [0, kf], poles) if kf and poles[1] else 0.0

    def stabiliser_output(self, unit: Unit) -> Value:
        return unit["v_stabiliser"] if "v_stabiliser" in unit.site.offered else 0.0
