"""A dataset's recipe: every choice that its rows depend on."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from tsabench_hub.generate.schema import with_twins
from tsabench_hub.support.errors import TsabenchError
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


_Share = Annotated[float, Field(ge=0, le=1)]
_Factor = Annotated[float, Field(ge=0, le=100)]
_Shift = Annotated[float, Field(ge=-0.2, le=0.2)]
_Range = Annotated[tuple[float, float], AfterValidator(_rising)]
_Factors = Annotated[tuple[_Factor, _Factor], AfterValidator(_rising)]
_Text = Annotated[str, Field(max_length=5000)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Download(_Table):
    """Where a grid's files are fetched from: `url` is the folder that holds them."""

    url: str = Field(pattern=r"^https?://\S+/$")
    raw_sha256: Sha256
    dyr_sha256: Sha256


class GridSource(_Table):
    """A built-in grid, or raw and dyr files relative to the recipe, and how they are modelled."""

    name: str | None = None
    raw: str | None = None
    dyr: str | None = None
    download: Download | None = None
    constant_current: _Share = 0.0
    constant_power: _Share = 0.0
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


class Simulation(_Table):
    """The stability rule."""

    horizon_s: float = Field(10.0, ge=2, le=600)
    angle_limit_deg: float = Field(360.0, ge=90, le=3600)


class OperatingPoints(_Table):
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


class Faults(_Table):
    """A fault at one end of a line, which may be opened at clearing."""

    clearing_time_s: Annotated[tuple[_Share, _Share], AfterValidator(_rising)] = (0.05, 0.5)
    reactance_pu: float = Field(0.001, ge=1e-9)
    trip_probability: _Share = 0.8
    buses: tuple[int, ...] = ()
    """Where faults happen. By default, at every end of a line."""
    held_out_buses: tuple[int, ...] = ()


class States(_Table):
    """For one machine against an infinite bus: starting states, in place of faults."""

    angle_rad: _Range
    speed_deviation_pu: Annotated[tuple[_Shift, _Shift], AfterValidator(_rising)]


class SmallSignal(_Table):
    """The labelling rule of an SSSA dataset."""

    band_hz: _Factors = (0.1, 1.0)
    damping_limit: _Share = 0.05
    critical_hz: float = Field(0.6, gt=0)
    """Where `label_prony` looks for its mode."""


class Config(_Table):
    """What `x` holds. An `angles` config comes with a twin, NAME_vmd."""

    kind: Literal["snapshot", "series", "angles", "state"]
    frames: int = Field(1, ge=1, le=3600)
    noise_deg: float = Field(0.0, ge=0, le=10)
    buses: tuple[int, ...] = ()
    """Where the PMUs are. By default, everywhere."""
    ranked: bool = True

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "angles" and self.frames < 12:
            raise ValueError("angles need at least 12 frames")
        if self.kind in ("snapshot", "state") and self.frames != 1:
            raise ValueError(f"a {self.kind} has one frame")
        if self.kind != "angles" and self.noise_deg:
            raise ValueError("noise_deg is for angles; a split's vector_error adds phasor noise")
        return self


class AroundCct(_Table):
    """Boundary-guided rows: several to a contingency, cleared on alternate sides of its CCT."""

    rows: int = Field(2, ge=1, le=256)
    spread_s: float = Field(0.04, gt=0, le=0.5)
    """The mean distance from the CCT. Distances are exponential."""


class Split(_Table):
    """A split's size, and how it differs from the recipe's own ranges."""

    rows: int = Field(ge=1, le=MOST_ROWS)
    within_cct_s: float | None = Field(None, gt=0, le=0.5)
    around_cct: AroundCct | None = None
    held_out_faults: bool = False
    outage: bool = False
    total_load: _Factors | None = None
    tie_flow_mw: _Range | None = None
    vector_error: float = Field(0.0, ge=0, le=0.5)


class Annotations(_Table):
    """The probes that give SSI."""

    probes: int = Field(10, ge=1, le=100)
    epoch: int = Field(80, ge=1, le=1000)
    early_epoch: int = Field(10, ge=1, le=1000)


class Recipe(_Table):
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
    grid: GridSource
    simulation: Simulation = Simulation()
    operating_points: OperatingPoints = OperatingPoints()
    faults: Faults = Faults()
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
    def task(self) -> Literal["tsa", "sssa"]:
        return "sssa" if self.small_signal else "tsa"

    @property
    def config_names(self) -> list[str]:
        """All configs, with the VMD twins."""
        return with_twins({name: config.kind for name, config in self.configs.items()})

    @property
    def rows_each(self) -> int:
        """The rows of a group."""
        return 1 if self.states else self.operating_points.rows_each

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        kinds = [config.kind for config in self.configs.values()]
        window_s = max(config.frames for config in self.configs.values()) / 60
        rules = {
            "splits: give train, validation and at least one test split": (
                {"train", "validation"} < set(self.splits)
            ),
            "annotations: early_epoch cannot be after epoch": (
                self.annotations.early_epoch <= self.annotations.epoch
            ),
            "configs: a name cannot end in _vmd; each angles config gets that twin by itself": (
                not any(name.endswith("_vmd") for name in self.configs)
            ),
            "configs: the kind 'state' goes with [states], and no other kind does": (
                all((kind == "state") == bool(self.states) for kind in kinds)
            ),
            "configs: with [small_signal], the first config must be of the kind 'angles'": (
                not self.small_signal or kinds[0] == "angles"
            ),
        }
        for name, split in self.splits.items():
            near_cct = split.within_cct_s or split.around_cct
            latest_s = 1 + (split.within_cct_s or 0) if near_cct else self.faults.clearing_time_s[1]
            rules |= {
                f"configs: in {name}, the longest window would end after simulation.horizon_s": (
                    latest_s + window_s <= self.simulation.horizon_s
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
                f"splits.{name}: with [states], a split has only rows": (
                    not self.states or split == Split(rows=split.rows)
                ),
                f"splits.{name}: total_load must be above zero": (
                    not split.total_load or split.total_load[0] > 0
                ),
            }
        for rule, holds in rules.items():
            if not holds:
                raise ValueError(rule)
        return self


def read_recipe(path: Path) -> Recipe:
    """The recipe in a TOML file."""
    return validate(Recipe, parse_file(path, _LIMIT_MB, tomllib.loads), path)
