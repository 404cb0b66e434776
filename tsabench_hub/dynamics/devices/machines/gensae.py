"""GENSAE: the salient-pole machine, with exponential saturation."""

from dataclasses import dataclass

from tsabench_hub.dynamics.devices.machines.gensal import GENSAL
from tsabench_hub.dynamics.devices.machines.machine import FieldMachine
from tsabench_hub.dynamics.devices.saturation import exponential
from tsabench_hub.dynamics.engine.tracer import Value


@dataclass(frozen=True)
class GENSAE(GENSAL):
    """Salient poles, with exponential saturation of both axes."""

    checked_against = "PSS/E trace"
    q_share = FieldMachine.q_share
    saturation_terms = FieldMachine.saturation_terms

    def saturation(self, flux: Value) -> Value:
        return exponential(flux, self.s10, self.s12)
