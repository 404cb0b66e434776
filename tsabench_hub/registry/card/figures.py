"""The pictures on a dataset's card."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from tsabench_hub.dynamics.engine.jacobian import FRAME_RATE_HZ
from tsabench_hub.generate.inputs.state import State
from tsabench_hub.generate.kinds.kind import Boundary
from tsabench_hub.generate.rows import RowMaker
from tsabench_hub.generate.schema import VMD_SUFFIX
from tsabench_hub.registry.card.measurements import configs_with_variants
from tsabench_hub.registry.contents import Contents
from tsabench_hub.signals.angles import correlation
from tsabench_hub.support.arrays import Array
from tsabench_hub.support.plotting import BLUE, CLASSES, GREY, ORANGE, figure

_MOST_DOTS = 3000
_ROWS_TO_PICK_FROM = 256
Rows = dict[str, Array]


def draw_figures(maker: RowMaker, contents: Contents, rows: Rows, folder: Path) -> dict[str, str]:
    """Draw the figures that fit the dataset. Returns each one's caption, by its file."""
    captions = {}

    def path(name: str, caption: str) -> Path:
        captions[f"figures/{name}.png"] = caption
        return folder / "figures" / f"{name}.png"

    default = maker.benches[0].inputs[contents.config_name(None)]
    if isinstance(default, State):
        x = contents.read("train", ["x"], most=_MOST_DOTS)["x"]
        _state_plane(path("states", "Training states by label, and by SSI"), x, rows)
    if not (boundary := maker.kind.boundary):
        return captions
    if np.isfinite(rows[boundary.column]).any():
        _significance(path("ssi", boundary.caption), rows, boundary)
    if spreads := {n: t for n, t in maker.kind.spreads.items() if np.isfinite(rows[n]).any()}:
        _spreads(path("spread", "The spread of the training rows' annotations"), spreads, rows)
    for name in configs_with_variants(contents):
        original, variant = (
            contents.read("train", ["x"], each, _ROWS_TO_PICK_FROM)["x"]
            for each in (name, name + VMD_SUFFIX)
        )
        typical = path(name, f"A typical row of each class in `{name}`")
        _trajectories(typical, original, rows["label"], rows[boundary.column])
        caption = f"Signals of `{name}` beside their VMD variants"
        _variants(path(name + VMD_SUFFIX, caption), original, variant)
    return captions


def _by_class(rows: Rows, most: int | None = None) -> Iterator[tuple[Array, dict[str, Any]]]:
    for label, (name, colour) in enumerate(CLASSES):
        yield np.flatnonzero(rows["label"][:most] == label), {"label": name, "color": colour}


def _state_plane(path: Path, x: Array, rows: Rows) -> None:
    with figure(path, 1, 2, sharey=True) as (left, right):
        for which, style in _by_class(rows, len(x)):
            left.scatter(*x[which].T, s=5, linewidths=0, **style)
        left.legend(markerscale=3, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
        order = np.argsort(rows["ssi"][: len(x)])
        level = np.log10(rows["ssi"][order])
        dots = right.scatter(
            *x[order].T, c=level, s=5, linewidths=0, vmin=-12, vmax=0, cmap="magma_r"
        )
        right.figure.colorbar(dots, label="log10 SSI", extend="min")
        left.set(xlabel="Rotor angle, rad", ylabel="Speed deviation, pu")
        right.set(xlabel="Rotor angle, rad")


def _significance(path: Path, rows: Rows, boundary: Boundary) -> None:
    distance = boundary.scale * rows[boundary.column]
    with figure(path, 1, 2, sharex=True) as axes:
        quantities = (
            ("log10 SSI, clipped at -12", np.log10(rows["ssi"]).clip(-12)),
            ("Stability score", rows["stability_score"]),
        )
        for axis, (name, values) in zip(axes, quantities, strict=True):
            for which, style in _by_class(rows, _MOST_DOTS):
                axis.scatter(distance[which], values[which], s=6, alpha=0.5, linewidths=0, **style)
            axis.axvline(boundary.scale * boundary.limit, color=GREY, linestyle="--", linewidth=0.8)
            axis.set(xlabel=boundary.axis, ylabel=name)
        axes[0].legend(markerscale=3)


def _spreads(path: Path, titles: dict[str, str], rows: Rows) -> None:
    with figure(path, 1, 2, height=3.2) as axes:
        for axis, (name, title) in zip(axes, titles.items(), strict=False):
            stacks = [rows[name][which] for which, _ in _by_class(rows)]
            stacks = [values[np.isfinite(values)] for values in stacks]
            names, colours = zip(*CLASSES, strict=True)
            axis.hist(stacks, bins=50, stacked=True, label=names, color=colours)
            axis.set(xlabel=title, ylabel="Rows")
        axes[0].legend()


def _trajectories(path: Path, signals: Array, labels: Array, distance: Array) -> None:
    time_s = np.arange(signals.shape[2]) / FRAME_RATE_HZ
    with figure(path, 1, 2, height=3.2) as axes:
        for label, (axis, (name, _)) in enumerate(zip(axes, CLASSES, strict=True)):
            if len(members := np.flatnonzero(labels[: len(signals)] == label)):
                order = np.argsort(distance[members])
                typical = signals[members[order[len(members) // 2]]]
                axis.plot(time_s, np.degrees(typical.T), linewidth=1)
            axis.set(title=name.capitalize(), xlabel="Time from clearing, s")
        axes[0].set(ylabel="Detrended bus angles, degrees")


def _variants(path: Path, original: Array, variant: Array) -> None:
    original, variant = (x.reshape(-1, x.shape[2]) for x in (original, variant))
    likeness = correlation(original, variant)
    time_s = np.arange(original.shape[1]) / FRAME_RATE_HZ
    with figure(path, 1, 2, height=3.2) as axes:
        for axis, (name, share) in zip(
            axes, (("Median", 0.5), ("5th percentile", 0.05)), strict=True
        ):
            k = np.argsort(likeness)[int(share * len(likeness))]
            axis.plot(time_s, np.degrees(original[k]), color=BLUE, label="original")
            axis.plot(time_s, np.degrees(variant[k]), color=ORANGE, linestyle="--", label="VMD")
            axis.set(title=f"{name}: correlation {likeness[k]:.3f}", xlabel="Time from clearing, s")
            axis.yaxis.set_major_locator(MaxNLocator(6))
        axes[0].set(ylabel="Degrees")
        axes[0].legend()
