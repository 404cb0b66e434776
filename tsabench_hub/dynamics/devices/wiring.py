"""Holds each model to the signals that it declares, while its start is computed."""

from collections.abc import Callable
from typing import Any

from tsabench_hub.dynamics.devices.model import Model, Site
from tsabench_hub.dynamics.devices.unit import Start, Unit
from tsabench_hub.dynamics.engine.tracer import Value
from tsabench_hub.grid.network import Grid
from tsabench_hub.support.errors import TsabenchError, suggestion


class CheckedUnit(Unit):
    """A unit at its start, which runs every equation and so meets every use of a signal.

    Unchecked, a misspelt signal would read zero, or be written with no effect.
    """

    def __init__(
        self, grid: Grid, site: Site, memory: Any, start: Start, given: dict[str, Value]
    ) -> None:
        """`given` holds the signals that the simulator sets, and that any model may read."""
        super().__init__(grid, site, memory, start)
        self._model: Model = site.source
        self._owners: dict[str, Model | None] = dict.fromkeys(given)
        self._written: set[str] = set()
        for signal, value in given.items():
            super().__setitem__(signal, value)

    def run(self, model: Model, equations: Callable[[Unit], Value]) -> Value:
        """Call one of a model's methods."""
        self._model, self._written = model, set()
        return equations(self)

    def check_outputs(self) -> None:
        """Call this after `derivatives`: the model has then set all that it declares."""
        model = self._model
        for signal in model.drives:
            if signal not in self._written:
                raise self._error("drives", signal, "but does not set it")
        rotor = getattr(model, "rotor", None) or ()
        for signal in (*model.offers, *model.set_points.values(), *rotor):
            if self._owners.get(signal) is not model:
                raise self._error("declares", signal, "but does not set it")

    def __getitem__(self, signal: str) -> Value:
        if signal not in self._owners:
            raise self._error("reads", signal, "which nothing has set")
        model, owner = self._model, self._owners[signal]
        if owner is not None and owner is not model and signal not in model.needs + model.accepts:
            raise self._error("reads", signal, "which is not among those that it needs")
        return super().__getitem__(signal)

    def __setitem__(self, signal: str, value: Value) -> None:
        model = self._model
        if self._owners.setdefault(signal, model) is not model and signal not in model.drives:
            raise self._error("sets", signal, "which is not its own, nor one that it drives")
        self._written.add(signal)
        super().__setitem__(signal, value)

    def set_rate(self, state: str, rate: Value) -> None:
        if self._owners.get(state) is not self._model and state not in self._model.drives:
            raise self._error("sets the rate of", state, "which it has not started")
        self._written.add(state)
        super().set_rate(state, rate)

    def _error(self, verb: str, signal: str, cause: str) -> TsabenchError:
        hint = "" if signal in self._owners else suggestion(signal, self._owners)
        model = type(self._model).__name__
        return TsabenchError(
            f"{model} at {self.site.name} {verb} the signal '{signal}', {cause}. {hint}".strip()
        )
