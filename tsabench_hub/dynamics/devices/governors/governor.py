"""What all turbines and governors share: their place in a unit."""

from dataclasses import dataclass
from typing import ClassVar

from tsabench_hub.dynamics.devices.model import Model, Role


@dataclass(frozen=True)
class Governor(Model):
    """A model that sets `p_mech` from the machine's speed."""

    role = Role.GOVERNOR
    needs: ClassVar[tuple[str, ...]] = ("speed", "p_mech")
    drives = ("p_mech",)
