"""Which of a unit's controllers can act on its source."""

from collections.abc import Sequence

from tsabench_hub.dynamics.devices.model import Model, Source


def idle_controllers(models: Sequence[Model]) -> list[Model]:
    """Those that set no signal which reaches the source, as a stabiliser with no exciter."""
    acting: list[Model] = [model for model in models if isinstance(model, Source)]
    idle = [model for model in models if not isinstance(model, Source)]
    for target in acting:  # The list grows.
        offered, read = set(target.offers), {*target.needs, *target.accepts}
        acting += (found := [m for m in idle if offered & set(m.drives) or read & set(m.offers)])
        idle = [model for model in idle if model not in found]
    return idle
