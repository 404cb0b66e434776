"""A dataset's recipe: every choice that its rows depend on."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from tsabench_hub.generate.event_tables import EventTable, Faults
from tsabench_hub.generate.grid_tables import GridSource, Part
from tsabench_hub.generate.inputs.input import Input
from tsabench_hub.generate.observer import SMALL_SIGNAL, STATES, TRANSIENT
from tsabench_hub.generate.options import Options
from tsabench_hub.generate.ranges import Factors, Range, Share, Shifts
from tsabench_hub.generate.schema import NAME_PATTERN, VMD_SUFFIX
from tsabench_hub.support.errors import TsabenchError, suggestion
from tsabench_hub.support.validation import parse_file, validate

_LIMIT_MB = 1
VERSION_PATTERN = r"^(0|[1-9]\d{0,5})\.(0|[1-9]\d{0,5})\.(0|[1-9]\d{0,5})$"
MOST_ROWS = 10_000_000
_Text = Annotated[str, Field(max_length=5000)]


class RecipeError(TsabenchError):
    """A recipe that turns out, as it runs, to give no dataset."""


class CriteriaLimits(Options):
    """What the labels of frequency and voltage are judged by."""

    frequency_band_hz: float = Field(0.5, ge=0)
    recovery_share: float = Field(0.8, ge=0, le=0.999)
    recovery_time_s: float = Field(2.0, ge=0)


class Simulation(Options):
    """The stability rule."""

    horizon_s: float = Field(10.0, ge=2, le=600)
    angle_limit_deg: float = Field(360.0, ge=90, le=3600)


class OperatingPoints(Options):
    """Ranges that are drawn uniformly. Factors multiply the grid's stored values."""

    rows_each: int = Field(4, ge=1, le=256)
    total_load: Factors = (0.8, 1.1)
    bus_load: Factors = (0.9, 1.1)
    dispatch: Factors = (0.85, 1.15)
    voltage_shift_pu: Shifts = (-0.02, 0.02)
    stabiliser_gain: Factors | None = None
    exporting_buses: tuple[int, ...] = ()
    tie_flow_mw: Range | None = None

    @model_validator(mode="after")
    def _tie_has_an_area(self) -> Self:
        if bool(self.exporting_buses) != bool(self.tie_flow_mw):
            raise ValueError("exporting_buses and tie_flow_mw go together")
        if min(self.total_load[0], self.bus_load[0], self.dispatch[0]) == 0:
            raise ValueError("total_load, bus_load and dispatch must be above zero")
        return self


class States(Options):
    """For one machine against an infinite bus: starting states, in place of faults."""

    angle_rad: Range
    speed_deviation_pu: Shifts


class SmallSignal(Options):
    """The labelling rule of an SSSA dataset."""

    band_hz: Factors = (0.1, 1.0)
    damping_limit: Share = 0.05
    critical_hz: float = Field(0.6, gt=0)
    """Where `label_prony` looks for its mode."""


class Config(Options):
    """A kind of input, and that kind's own options.

    A kind that is not registered is refused only by a build, so that a stored recipe always reads.
    """

    model_config = ConfigDict(extra="allow")

    kind: str
    ranked: bool = True

    @model_validator(mode="after")
    def _with_its_defaults(self) -> Self:
        if kind := Input.known().get(self.kind):
            known = kind.options_type.model_fields
            for key in set(self.options) - set(known):
                hint = suggestion(key, [*known, *Config.model_fields])
                raise ValueError(f"unknown key '{key[:60]}'. {hint}")
            checked = kind.options_type.model_validate(self.options)
            self.options.clear()
            self.options.update(checked.model_dump(mode="json"))
        return self

    @property
    def options(self) -> dict[str, Any]:
        assert self.model_extra is not None
        return self.model_extra


class AroundCct(Options):
    """Boundary-guided rows: several to a contingency, cleared on alternate sides of its CCT."""

    rows: int = Field(2, ge=1, le=256)
    spread_s: float = Field(0.04, gt=0, le=0.5)
    """The mean distance from the CCT. Distances are exponential."""


class Split(Options):
    """A split's size, and how it differs from the recipe's own ranges."""

    rows: int = Field(ge=1, le=MOST_ROWS)
    within_cct_s: float | None = Field(None, gt=0, le=0.5)
    around_cct: AroundCct | None = None
    held_out_faults: bool = False
    outage: bool = False
    total_load: Factors | None = None
    tie_flow_mw: Range | None = None
    vector_error: float = Field(0.0, ge=0, le=0.5)
    parts: tuple[str, ...] = ()
    """The parts that it draws from. By default, all."""

    @property
    def needs_faults(self) -> bool:
        """Whether every row has a fault, whatever `faults.probability` is."""
        return bool(self.within_cct_s or self.around_cct or self.held_out_faults)


class Annotations(Options):
    """The probes that give SSI."""

    probes: int = Field(10, ge=1, le=100)
    epoch: int = Field(80, ge=1, le=1000)
    early_epoch: int = Field(10, ge=1, le=1000)


class Recipe(Options):
    """Everything about a dataset. The first config is the default."""

    name: str = Field(pattern=NAME_PATTERN)
    version: str = Field("1.0.0", pattern=VERSION_PATTERN)
    generator: int = Field(1, ge=1)
    """The generator number that `version` was chosen under."""
    description: _Text = ""
    licence: str | None = Field(None, pattern=r"^[A-Za-z0-9][A-Za-z0-9.+-]{0,63}$")
    credits: _Text = ""
    notes: tuple[_Text, ...] = Field((), max_length=50)
    seed: int = Field(0, ge=0, lt=2**63)
    labels: tuple[str, ...] = Field((), max_length=100)
    """Columns to add to the default ones."""
    grid: GridSource | None = None
    parts: list[Part] = Field(default_factory=list, max_length=10_000)
    criteria: CriteriaLimits = CriteriaLimits()
    simulation: Simulation = Simulation()
    operating_points: OperatingPoints = OperatingPoints()
    faults: Faults = Faults()
    events: list[EventTable] = Field(default_factory=list, max_length=32)
    states: States | None = None
    small_signal: SmallSignal | None = None
    annotations: Annotations = Annotations()
    configs: dict[Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,31}$")], Config] = Field(
        {"snapshot": Config(kind="snapshot")}, min_length=1, max_length=16
    )
    splits: dict[
        Annotated[str, Field(pattern=r"^(train|validation|test(_[a-z0-9_]{1,32})?)$")], Split
    ] = Field(max_length=32)

    @property
    def kind(self) -> str:
        """The name of its `DatasetKind`."""
        return STATES if self.states else SMALL_SIGNAL if self.small_signal else TRANSIENT

    @property
    def sources(self) -> dict[str, GridSource]:
        """Each part's grid. The one part of a recipe with [grid] has an empty name."""
        return {"": self.grid} if self.grid else {part.name: part.grid for part in self.parts}

    @property
    def beside_recipe(self) -> bool:
        """Whether any grid's file can be found only by way of the recipe's own folder."""
        return any(source.beside_recipe for source in self.sources.values())

    @property
    def task(self) -> Literal["tsa", "sssa"]:
        return "sssa" if self.small_signal else "tsa"

    @property
    def config_names(self) -> list[str]:
        """All configs, with their twins."""
        twins = {name: kind.twins for name, kind in Input.known().items()}
        return [n + end for n, c in self.configs.items() for end in ("", *twins.get(c.kind, ()))]

    @property
    def rows_each(self) -> int:
        """The rows of a group."""
        return 1 if self.states else self.operating_points.rows_each

    def latest_clearing_s(self, split: Split) -> float:
        if split.within_cct_s or split.around_cct:
            return 1 + (split.within_cct_s or 0)
        return self.faults.clearing_time_s[1]

    @model_validator(mode="after")
    def _tables_agree(self) -> Self:
        rules = {
            "give either [grid] or [[parts]]": bool(self.grid) != bool(self.parts),
            "parts: two have the same name": bool(self.grid)
            or len(self.sources) == len(self.parts),
            "give [states] or [small_signal], not both": not (self.states and self.small_signal),
            "events: a recipe with [states] has none": not (self.states and self.events),
            "faults.probability: a row with no fault needs [[events]] with a weight above zero": (
                self.faults.probability == 1 or any(e.weight_without_fault for e in self.events)
            ),
            "splits: give train, validation and at least one test split": (
                {"train", "validation"} < set(self.splits)
            ),
            "annotations: early_epoch cannot be after epoch": (
                self.annotations.early_epoch <= self.annotations.epoch
            ),
            "configs: a name cannot end in _vmd; each angles config gets that twin by itself": (
                not any(name.endswith(VMD_SUFFIX) for name in self.configs)
            ),
        }
        for name, split in self.splits.items():
            for part in set(split.parts) - {part.name for part in self.parts}:
                hint = suggestion(part, [part.name for part in self.parts])
                raise ValueError(f"splits.{name}.parts: there is no part '{part[:64]}'. {hint}")
            last_s = self.latest_clearing_s(split) + self.faults.protection_s
            rules |= {
                f"faults: in {name}, protection would still act after simulation.horizon_s": (
                    last_s < self.simulation.horizon_s
                ),
                f"splits.{name}.parts: a part is named twice": (
                    len(set(split.parts)) == len(split.parts)
                ),
                f"splits.{name} is made of faults, but faults.probability is zero": (
                    self.faults.probability > 0 or not split.needs_faults
                ),
                f"splits.{name}: give around_cct or within_cct_s, not both": (
                    not (split.around_cct and split.within_cct_s)
                ),
                f"splits.{name}: around_cct.rows must divide operating_points.rows_each": (
                    not split.around_cct or self.rows_each % split.around_cct.rows == 0
                ),
                f"splits.{name}: held_out_faults needs faults.held_out_buses": (
                    not split.held_out_faults or bool(self.faults.held_out_buses)
                ),
                f"splits.{name}: tie_flow_mw needs operating_points.exporting_buses": (
                    not split.tie_flow_mw or bool(self.operating_points.exporting_buses)
                ),
                f"splits.{name}: with [states], a split has only rows and parts": (
                    not self.states or split == Split(rows=split.rows, parts=split.parts)
                ),
                f"splits.{name}: total_load must be above zero": (
                    not split.total_load or split.total_load[0] > 0
                ),
            }
        for part in set(self.sources) - {p for s in self.splits.values() for p in s.parts}:
            rules[f"parts: no split draws from '{part}'"] = not all(
                split.parts for split in self.splits.values()
            )
        for rule, holds in rules.items():
            if not holds:
                raise ValueError(rule)
        return self


def read_recipe(path: Path) -> Recipe:
    """The recipe in a TOML file."""
    return validate(Recipe, parse_file(path, _LIMIT_MB, tomllib.loads), path)
