"""Applies the user's choices to a grid's dyr records, and lists what still cannot be simulated."""

from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace

from tsabench_hub.dynamics.devices.library import known_models, refuse_run_on_records
from tsabench_hub.dynamics.devices.loads.load_model import is_load_record
from tsabench_hub.dynamics.devices.model import Model, Site, Source
from tsabench_hub.grid.network import DynamicRecord, Grid
from tsabench_hub.support.errors import TsabenchError, examples, suggestion

NO_MODEL, NO_UNIT = "NONE", "UNKNOWN"
_MEANINGS = {NO_MODEL: "no machine model", NO_UNIT: "records for generators that do not exist"}


@dataclass(frozen=True)
class Unsupported:
    """A model that we do not have, or `NO_MODEL` or `NO_UNIT`."""

    model: str
    units: list[str]
    mw: float | None
    """Of the generators or loads that have it. None if it is at neither, as a relay is."""
    first_line: int | None

    @property
    def title(self) -> str:
        return f"{self.model} ({_MEANINGS[self.model]})" if self.model in _MEANINGS else self.model

    def __str__(self) -> str:
        power = "" if self.mw is None else f" with {self.mw:,.0f} MW"
        line = f"; first on line {self.first_line}" if self.first_line else ""
        return f"{self.title}: {len(self.units)}{power} ({examples(self.units)}{line})"


def output_mw(grid: Grid) -> dict[str, float]:
    """Each running generator's stored output."""
    power = (grid.generators.p_pu * grid.base_mva).tolist()
    return dict(zip(grid.generator_names, power, strict=True))


def unsupported(grid: Grid) -> list[Unsupported]:
    """What stands in the way of a simulation, after the user's choices. Commonest first."""
    (records, netted), output = chosen_records(grid), output_mw(grid)
    groups: dict[str, list[DynamicRecord]] = defaultdict(list)
    for record in records:
        if (name := _name(record, output)) not in known_models():
            groups[name].append(record)
    sourced = {record.unit for record in records if _is_source(record)}
    found = [
        Unsupported(
            model,
            [record.unit for record in group],
            affected_mw(grid, group),
            group[0].line,
        )
        for model, group in groups.items()
    ]
    accounted = sourced | netted | {_generator(r) for group in groups.values() for r in group}
    if bare := [name for name in output if name not in accounted]:
        found.append(Unsupported(NO_MODEL, bare, sum(map(output.__getitem__, bare)), None))
    return sorted(found, key=lambda each: -len(each.units))


def chosen_records(grid: Grid) -> tuple[list[DynamicRecord], set[str]]:
    """The records of running units that the user keeps, and the units that become loads."""
    if grid.dyr is None:
        raise TsabenchError(f"{grid.raw}: dynamic models are needed too. Give the dyr file.")
    refuse_run_on_records(grid)
    running, chosen = set(grid.generator_names), grid.modelling
    records = [r for r in grid.records if _generator(r) not in grid.idle_units]
    names = {r: {*omit_names(r), _name(r, running)} for r in records}
    for key, given, valid in (
        ("omit", chosen.omit, set().union(*names.values())),
        ("rebase", chosen.rebase, running),
        ("widen", chosen.widen, {name for r in records for name in omit_names(r)[:2]}),
        (
            "as_load",
            chosen.as_load,
            {r.model for r in records if _generator(r)} | running | {NO_MODEL},
        ),
    ):
        for name in (name for name in given if name not in valid):
            raise TsabenchError(
                f"{key}: nothing in service in {grid.dyr} matches '{name}'. "
                + suggestion(name.replace(" ", ":1 ") if name[:1].isdigit() else name, valid)
            )
    netted = running & {
        *chosen.as_load,
        *(_generator(r) for r in records if r.model in chosen.as_load),
    }
    omitted = set(chosen.omit)
    records = [record for record in records if names[record].isdisjoint(omitted)]
    if NO_MODEL in chosen.as_load:
        netted |= running - {
            _generator(r) for r in records if _is_source(r) or r.model not in known_models()
        }
    return [record for record in records if _generator(record) not in netted], netted


def omit_names(record: DynamicRecord) -> tuple[str, str, str]:
    """The entries of `omit` that catch a record, from the broadest to the narrowest."""
    at_unit = f"{record.unit} {record.model}"
    return record.model, at_unit, f"{at_unit} LINE {record.line}"


def with_widened_limits(grid: Grid, sites: list[Site]) -> list[Site]:
    """Mark each site's models that `widen` names."""
    if not (entries := set(grid.modelling.widen)):
        return sites

    def widened(site: Site) -> frozenset[str]:
        models = (type(model).__name__ for model in (site.source, *site.controllers))
        return frozenset(m for m in models if m in entries or f"{site.name} {m}" in entries)

    return [replace(site, widened=widened(site)) for site in sites]


def describe_choices(grid: Grid) -> list[str]:
    """How the model departs from the grid's files."""
    chosen, (_, netted) = grid.modelling, chosen_records(grid)
    netted_mw = sum(power for name, power in output_mw(grid).items() if name in netted)
    sentences = {
        f"Induction motors draw {chosen.motors:.0%} of each load's P.": chosen.motors,
        **{
            f"Loads hold {shares.p:.0%} of their P and {shares.q:.0%} of their Q at constant "
            f"{held}, down to {least_pu} pu.": shares
            for held, shares, least_pu in (
                ("current", chosen.constant_current, 0.5),
                ("power", chosen.constant_power, 0.7),
            )
        },
        f"Left out: {', '.join(chosen.omit)}.": chosen.omit,
        f"Generators treated as negative load ({', '.join(chosen.as_load)}): {len(netted)} with "
        f"{netted_mw:,.0f} MW ({examples(sorted(netted), 8)}).": netted,
        f"Added wherever an exciter had no stabiliser: {chosen.stabiliser}.": chosen.stabiliser,
        f"Limits are widened to each start that lies outside them: {', '.join(chosen.widen)}.": (
            chosen.widen
        ),
        f"MBASE is raised to the stored output at {', '.join(chosen.rebase)}.": chosen.rebase,
        **{f"{each}. {each.suggestion}": True for each in grid.departures},
    }
    return [sentence for sentence, applies in sentences.items() if applies]


def _generator(record: DynamicRecord) -> str:
    """The generator that a record names. A load's names none, even with the same bus and id."""
    return "" if is_load_record(record) else record.unit


def _name(record: DynamicRecord, running: Container[str]) -> str:
    astray = record.model in known_models() and record.unit not in running
    return NO_UNIT if astray and not is_load_record(record) else record.model


def _is_source(record: DynamicRecord) -> bool:
    return issubclass(known_models().get(record.model, Model), Source)


def affected_mw(grid: Grid, records: list[DynamicRecord]) -> float | None:
    """A load model for an area, a zone or an owner is counted as if it were for every load."""
    power, places = output_mw(grid), {record.unit for record in records}
    if is_load_record(records[0]):
        load = grid.buses.load_pu.real.sum(axis=1) * grid.base_mva
        power = dict(zip(map(str, grid.buses.number), load.tolist(), strict=True))
        places = {record.bus for record in records} if "BL" in records[0].model else set(power)
    elif records[0].model.startswith("USRBUS"):
        buses = {record.bus for record in records}
        places = {unit for unit in power if unit.partition(":")[0] in buses}
    return sum(power[place] for place in places & set(power)) if places & set(power) else None
