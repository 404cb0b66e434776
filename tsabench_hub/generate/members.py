"""Finds the classes that a recipe names: its labels, its inputs and its events."""

from collections.abc import Callable

from tsabench_hub.dynamics.events.event import Event
from tsabench_hub.generate.inputs.input import Input
from tsabench_hub.generate.labels.label import Label
from tsabench_hub.generate.recipe import Recipe
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.extensions import Extension, Member


def label_classes(recipe: Recipe) -> list[type[Label]]:
    """The default labels of the recipe's kind of dataset and those that it lists, in order."""
    listed = [_named(Label.named, name, "labels") for name in recipe.labels]
    defaults = (c for c in Label.known().values() if c.is_built_in() and recipe.kind in c.kinds)
    chosen = {*listed, *(label for label in defaults if label.is_default(recipe))}
    return [label for label in Label.known().values() if label in chosen]


def input_classes(recipe: Recipe) -> dict[str, type[Input]]:
    """By config, without the twins."""
    return {
        name: _named(Input.named, config.kind, f"configs.{name}.kind")
        for name, config in recipe.configs.items()
    }


def event_classes(recipe: Recipe) -> list[type[Event]]:
    """One for each of the recipe's events."""
    return [
        _named(Event.named, event.name, f"events.{k}.name") for k, event in enumerate(recipe.events)
    ]


def outside_classes(recipe: Recipe) -> list[type[Extension]]:
    """Those of them all that are not the package's own. One that is not registered is refused."""
    named: list[type[Extension]] = [
        *label_classes(recipe),
        *input_classes(recipe).values(),
        *event_classes(recipe),
    ]
    return [member for member in dict.fromkeys(named) if not member.is_built_in()]


def _named(find: Callable[[str], Member], name: str, key: str) -> Member:
    try:
        return find(name)
    except TsabenchError as error:
        raise TsabenchError(
            f"{key}: {error} A class of your own must first be given to tsabench_hub.register."
        ) from None
