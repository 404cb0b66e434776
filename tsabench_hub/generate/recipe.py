"""A dataset's recipe: every choice that its rows depend on."""

import json
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, field_validator, model_validator

from tsabench_hub.generate.inputs.input import Input
from tsabench_hub.generate.observer import SMALL_SIGNAL, STATES, TRANSIENT
from tsabench_hub.generate.options import Options
from tsabench_hub.generate.schema import VMD_SUFFIX
from tsabench_hub.support.errors import TsabenchError, suggestion
from tsabench_hub.support.validation import Sha256, parse_file, validate

_LIMIT_MB = 1
NAME_PATTERN = r"^[a-z0-9]([a-z0-9_-]{0,62}[a-z0-9])?$"
VERSION_PATTERN = r"^(0|[1-9]\d{0,5})\.(0|[1-9]\d{0,5})\.(0|[1-9]\d{0,5})$"
MOST_ROWS = 10_000_000


class RecipeError(TsabenchError):
    """A recipe that turns out, as it runs, to give no dataset."""


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("give the lower end first")
    return ends


def _one_if_equal(shares: float | tuple[float, float]) -> float | tuple[float, float]:
    return shares[0] if isinstance(shares, tuple) and shares[0] == shares[1] else shares


_Share = Annotated[float, Field(ge=0, le=1)]
_LoadShares = Annotated[_Share | tuple[_Share, _Share], AfterValidator(_one_if_equal)]
_Factor = Annotated[float, Field(ge=0, le=100)]
_Shift = Annotated[float, Field(ge=-0.2, le=0.2)]
_Range = Annotated[tuple[float, float], AfterValidator(_rising)]
_Factors = Annotated[tuple[_Factor, _Factor], AfterValidator(_rising)]
_Text = Annotated[str, Field(max_length=5000)]
_Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]{0,63}$")]
_Weight = Annotated[float, Field(ge=0, le=1e9)]
_Shares = Annotated[tuple[_Share, _Share], AfterValidator(_rising)]
_Delay = Annotated[float, Field(ge=0.001, le=600)]
_Delays = Annotated[tuple[_Delay, _Delay], AfterValidator(_rising)]
_FAULT_TYPES = ("3PH", "LLG", "LL", "SLG")


class Download(Options):
    """Where a grid's files are fetched from: `url` is the folder that holds them."""

    url: str = Field(pattern=r"^https?://\S+/$")
    raw_sha256: Sha256
    dyr_sha256: Sha256


class GridSource(Options):
    """A built-in grid, or raw and dyr files relative to the recipe, and how they are modelled."""

    name: str | None = None
    raw: str | None = None
    dyr: str | None = None
    download: Download | None = None
    constant_current: _LoadShares = 0.0
    constant_power: _LoadShares = 0.0
    omit: tuple[str, ...] = ()
    as_load: tuple[str, ...] = ()
    stabiliser: str | None = None

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.name) == bool(self.raw) or (self.raw and not self.dyr):
            raise ValueError("give either a built-in grid's name, or raw and dyr")
        if self.download and not self.raw:
            raise ValueError("download needs the names of raw and dyr")
        return self

    @property
    def modelling(self) -> dict[str, Any]:
        """The options of `load_grid`."""
        return self.model_dump(exclude={"name", "raw", "dyr", "download"})

    @property
    def beside_recipe(self) -> bool:
        """Whether a file can be found only by way of the recipe's own folder."""
        return bool(self.dyr) and not self.download


class Part(Options):
    """One of several grids."""

    name: str = Field(pattern=NAME_PATTERN)
    grid: GridSource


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
    total_load: _Factors = (0.8, 1.1)
    bus_load: _Factors = (0.9, 1.1)
    dispatch: _Factors = (0.85, 1.15)
    voltage_shift_pu: Annotated[tuple[_Shift, _Shift], AfterValidator(_rising)] = (-0.02, 0.02)
    stabiliser_gain: _Factors | None = None
    exporting_buses: tuple[int, ...] = ()
    tie_flow_mw: _Range | None = None

    @model_validator(mode="after")
    def _tie_has_an_area(self) -> Self:
        if bool(self.exporting_buses) != bool(self.tie_flow_mw):
            raise ValueError("exporting_buses and tie_flow_mw go together")
        if min(self.total_load[0], self.bus_load[0], self.dispatch[0]) == 0:
            raise ValueError("total_load, bus_load and dispatch must be above zero")
        return self


class BreakerFailure(Options):
    """The breakers at the faulted bus stay closed until backup protection acts."""

    probability: _Share = 1.0
    delay_s: _Delays = (0.1, 0.167)
    backup_trip: bool = False
    """Whether that also opens another line at the bus."""


class Reclosing(Options):
    """The opened lines close again. If the fault is still there, they then open for good."""

    probability: _Share = 1.0
    delay_s: _Delays = (0.3, 0.6)
    onto_fault_probability: _Share = 0.0
    fault_s: _Delays = (0.05, 0.1)


class Faults(Options):
    """A fault at one end of a line or along it. The line may be opened at clearing."""

    clearing_time_s: _Shares = (0.05, 0.5)
    reactance_pu: float = Field(0.001, ge=1e-9)
    """Of a three-phase fault."""
    unbalanced_reactance_pu: float = Field(0.0, ge=0)
    trip_probability: _Share = 0.8
    buses: tuple[int, ...] = ()
    """Where faults happen. By default, at every end of a line."""
    held_out_buses: tuple[int, ...] = ()
    probability: _Share = 1.0
    """That a row has a fault at all."""
    along_line_probability: _Share = 0.0
    position: _Shares = (0.0, 1.0)
    types: dict[str, _Weight] = Field(default_factory=lambda: {"3PH": 1.0})
    z0_ratio: float = Field(1.0, ge=0.01, le=1e6)
    further_trips: tuple[_Weight, ...] = Field((1.0,), max_length=10)
    """The weights of opening 0, 1, 2 and so on more lines with the faulted one."""
    breaker_failure: BreakerFailure | None = None
    reclosing: Reclosing | None = None

    @field_validator("types")
    @classmethod
    def _in_one_order(cls, types: dict[str, float]) -> dict[str, float]:
        for name in set(types) - set(_FAULT_TYPES):
            raise ValueError(f"'{name[:20]}' is none of {', '.join(_FAULT_TYPES)}")
        return {name: types[name] for name in _FAULT_TYPES if name in types}

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if not (any(self.types.values()) and any(self.further_trips)):
            raise ValueError("types and further_trips each need a weight above zero")
        failure, reclosing = self.breaker_failure, self.reclosing
        if failure and reclosing and reclosing.delay_s[0] <= failure.delay_s[1]:
            raise ValueError("reclosing.delay_s must be longer than breaker_failure.delay_s")
        if not self.trip_probability and (reclosing or any(self.further_trips[1:])):
            raise ValueError("reclosing and further_trips need a trip_probability above zero")
        return self

    @property
    def protection_s(self) -> float:
        """How long after the main clearing protection may still act."""
        failure, again = self.breaker_failure, self.reclosing
        if again:
            return again.delay_s[1] + (again.fault_s[1] if again.onto_fault_probability else 0)
        return failure.delay_s[1] if failure else 0.0

    def reactance_of(self, fault_type: str) -> float:
        return self.reactance_pu if fault_type == "3PH" else self.unbalanced_reactance_pu


class Parameter(Options):
    """An event's parameter: fixed, drawn from a range, or chosen from a list or the grid."""

    value: Any = None
    range: _Range | None = None
    choose: Any = None

    @model_validator(mode="before")
    @classmethod
    def _is_fixed_unless_a_table(cls, given: Any) -> Any:
        return given if isinstance(given, dict) else {"value": given}

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if sum(each is not None for each in (self.value, self.range, self.choose)) != 1:
            raise ValueError("give a value, or a table with either range or choose")
        if self.choose is not None and not (self.choose and isinstance(self.choose, str | list)):
            raise ValueError("choose takes a list of values, or a kind of equipment")
        try:
            json.dumps([self.value, self.choose], allow_nan=False)
        except (TypeError, ValueError):
            raise ValueError("a value must be a finite number, text, or a list of those") from None
        return self


class EventTable(Options):
    """An event that rows may have, by the name of its class."""

    name: _Name
    parameters: dict[str, Parameter] = Field(default_factory=dict)
    probability_with_fault: _Share = 1.0
    weight_without_fault: _Weight = 1.0
    """A row with no fault has one of the events, drawn by these weights."""


class States(Options):
    """For one machine against an infinite bus: starting states, in place of faults."""

    angle_rad: _Range
    speed_deviation_pu: Annotated[tuple[_Shift, _Shift], AfterValidator(_rising)]


class SmallSignal(Options):
    """The labelling rule of an SSSA dataset."""

    band_hz: _Factors = (0.1, 1.0)
    damping_limit: _Share = 0.05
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
    total_load: _Factors | None = None
    tie_flow_mw: _Range | None = None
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
