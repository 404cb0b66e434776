"""A recipe's draws in words, as Markdown for its card."""

from collections.abc import Mapping
from typing import Any

from tsabench_hub.generate.event_tables import EventTable, Faults, Parameter
from tsabench_hub.generate.recipe import Recipe, Split
from tsabench_hub.support.markup import markdown_text

_TYPE_NAMES = {
    "3PH": "three-phase",
    "LLG": "double line-to-ground",
    "LL": "line-to-line",
    "SLG": "single line-to-ground",
}


def span(ends: tuple[float, float]) -> str:
    return f"{ends[0]:g} to {ends[1]:g}"


def scenarios_in_words(recipe: Recipe) -> dict[str, str]:
    """Paragraphs, by title."""
    points, faults = recipe.operating_points, recipe.faults
    ranges = [
        f"total load x {span(points.total_load)}",
        f"each bus's load x {span(points.bus_load)}",
        f"each unit's dispatch x {span(points.dispatch)}",
        f"voltage set-points {span(points.voltage_shift_pu)} pu",
        points.tie_flow_mw and f"tie flow of {span(points.tie_flow_mw)} MW",
        points.stabiliser_gain and f"stabiliser gains x {span(points.stabiliser_gain)}",
    ]
    paragraphs = {
        "Operating points": f"{_joined(ranges, ', ')}. {points.rows_each} rows share each.",
        "Faults": _faults(faults) if faults.probability else "",
        "Protection": _protection(faults) if faults.probability else "",
        "Other events": " ".join(_event(table, recipe) for table in recipe.events),
    }
    return {title: text for title, text in paragraphs.items() if text}


def split_in_words(recipe: Recipe, split: Split) -> str:
    """How a split differs from the recipe's own ranges."""
    near, held_out = split.around_cct, ", ".join(map(str, recipe.faults.held_out_buses))
    differences = [
        split.parts and f"only the parts {', '.join(f'`{part}`' for part in split.parts)}",
        split.within_cct_s
        and f"cleared within {1000 * split.within_cct_s:g} ms of the CCT, half on each side",
        near
        and f"{near.rows} rows to a contingency, cleared on alternate sides of its CCT and "
        f"{1000 * near.spread_s:g} ms from it on average",
        split.held_out_faults
        and f"faults at buses {held_out}, which no other split faults or opens a line of",
        split.needs_faults and recipe.faults.probability < 1 and "a fault in every row",
        split.outage and "another line already out of service",
        split.total_load and f"total load x {span(split.total_load)}",
        split.tie_flow_mw and f"tie flow of {span(split.tie_flow_mw)} MW",
        split.vector_error
        and f"PMU noise of up to {100 * split.vector_error:g}% total vector error",
    ]
    return _joined(differences, "; ") or "nothing"


def _faults(faults: Faults) -> str:
    types = {_TYPE_NAMES[name]: weight for name, weight in faults.types.items() if weight}
    place = "at one end of a line"
    if faults.buses:
        place += f" at one of the {len(faults.buses)} buses that the recipe lists"
    sentences = [
        f"{_mix(types)}, through {_reactances(faults)}, {place}, cleared after "
        f"{span(faults.clearing_time_s)} s.",
        faults.along_line_probability
        and f"With probability {faults.along_line_probability:g} the fault is on the line instead, "
        f"at {span(faults.position)} of its length from that end.",
        set(types) != {_TYPE_NAMES["3PH"]}
        and "An unbalanced fault is a shunt in the positive-sequence network, with the Thevenin "
        f"impedance as Z2 and Z0 = {faults.z0_ratio:g} Z2.",
        f"The line opens with probability {faults.trip_probability:g}, unless that would split the "
        "grid or the line is held out.",
        faults.probability < 1 and f"A row has a fault with probability {faults.probability:g}.",
    ]
    return _joined(sentences, " ")


def _protection(faults: Faults) -> str:
    counts = {str(count): weight for count, weight in enumerate(faults.further_trips) if weight}
    failure, reclosing = faults.breaker_failure, faults.reclosing
    sentences = [
        set(counts) != {"0"}
        and f"With the faulted line, the nearest {_mix(counts)} other lines also open.",
        failure
        and f"A breaker fails with probability {failure.probability:g}, and the fault then lasts "
        f"{span(failure.delay_s)} s longer.",
        failure and failure.backup_trip and "Backup protection opens another line at that bus.",
        reclosing
        and f"Opened lines reclose with probability {reclosing.probability:g}, after "
        f"{span(reclosing.delay_s)} s.",
        reclosing
        and reclosing.onto_fault_probability
        and f"With probability {reclosing.onto_fault_probability:g} the fault is still there, and "
        f"they open again after {span(reclosing.fault_s)} s.",
    ]
    return _joined(sentences, " ")


def _event(table: EventTable, recipe: Recipe) -> str:
    chance, weights = recipe.faults.probability, [e.weight_without_fault for e in recipe.events]
    parameters = "; ".join(f"{name} {_parameter(each)}" for name, each in table.parameters.items())
    rows = [
        chance > 0 and f"{table.probability_with_fault:.0%} of draws with a fault",
        chance < 1 and f"{table.weight_without_fault / sum(weights):.0%} of draws without a fault",
    ]
    named = f"`{table.name}`" + (parameters and f" ({markdown_text(parameters)})")
    return f"{named} happens in {_joined(rows, ' and ')}."


def _parameter(parameter: Parameter) -> str:
    if parameter.range:
        return f"from {span(parameter.range)}"
    if isinstance(parameter.choose, str):
        return f"among the grid's {parameter.choose.replace('_', ' ')}"
    if parameter.choose:
        return f"among {', '.join(map(str, parameter.choose))}"
    return f"= {parameter.value}"


def _mix(weights: Mapping[str, float]) -> str:
    if len(weights) == 1:
        return next(iter(weights))
    total = sum(weights.values())
    return " or ".join(f"{name} ({weight / total:.0%})" for name, weight in weights.items())


def _joined(pieces: list[Any], separator: str) -> str:
    return separator.join(filter(None, pieces))


def _reactances(faults: Faults) -> str:
    used = {faults.reactance_of(kind) for kind, weight in faults.types.items() if weight}
    if len(used) == 1:
        return f"{used.pop():g} pu"
    return f"{faults.reactance_pu:g} pu, or {faults.unbalanced_reactance_pu:g} pu if unbalanced"
