"""One look for every figure, and saving without a screen."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from tsabench_hub.support.errors import unknown
from tsabench_hub.support.files import PathLike, replacing

MARK = "TSABench Hub"
"""Written into each PNG file, so that it is known for ours."""
BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#555555"
CLASSES = (("stable", BLUE), ("unstable", ORANGE))
_STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.titlesize": 11,
    "axes.titlelocation": "left",
    "grid.alpha": 0.25,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "font.size": 10,
    "text.parse_math": False,  # Users' names stay text.
    "axes.formatter.use_mathtext": False,
}


def check_format(path: PathLike) -> str:
    """The picture format that a file's name asks for."""
    kind = Path(path).suffix.lower().lstrip(".")
    if kind not in FigureCanvasBase.get_supported_filetypes():
        raise unknown("picture format", kind, ["png", "svg", "pdf"])
    return kind


@contextmanager
def figure(
    path: PathLike, rows: int = 1, columns: int = 1, height: float = 3.6, **sharing: Any
) -> Iterator[Any]:
    """A flat array of axes to draw on. The figure is saved when the block ends."""
    kind = check_format(path)
    with mpl.rc_context(_STYLE):
        canvas = Figure(figsize=(min(6.5 + 2.5 * (columns - 1), 12), height), layout="constrained")
        yield canvas.subplots(rows, columns, squeeze=False, **sharing).ravel()
        for axes in canvas.axes:
            for axis in (axes.xaxis, axes.yaxis):
                if axis.get_scale() == "log":  # Its usual labels are mathematics.
                    axis.set_major_formatter("{x:g}")
                    axis.set_minor_formatter("")
        with replacing(path) as side:
            canvas.savefig(side, dpi=110, metadata={"Software": MARK} if kind == "png" else None)
