"""GENROE: the round-rotor machine, with exponential saturation."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.machines.genrou import GENROU
from tsabench_hub.dynamics.devices.saturation import exponential
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class GENROE(GENROU):
    """GENROU with exponential saturation."""

    checked_against = "PSS/E trace"

    def saturation(self, flux: Value) -> Value:
        return exponential(flux, self.s10, self.s12)
