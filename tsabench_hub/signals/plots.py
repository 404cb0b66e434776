"""The picture of an augmented record."""

import numpy as np

from tsabench_hub.signals.analysis import Analysis
from tsabench_hub.support.files import PathLike
from tsabench_hub.support.plotting import BLUE, GREY, ORANGE, figure

_MOST_CHANNELS = 4
_AROUND_S = 10.0


def plot_analysis(path: PathLike, analysis: Analysis) -> None:
    """The channels that swing most, beside their variants, around the ringdown."""
    record, mode = analysis.record, next(iter(analysis.modes), None)
    shown = np.sort(np.argsort(-analysis.detrended.std(axis=1))[:_MOST_CHANNELS])
    time_s = np.arange(record.angles.shape[1]) / record.rate_hz
    start, end = (mode.start_s, mode.end_s) if mode else (0.0, 50.0)
    near = (time_s >= start - _AROUND_S) & (time_s <= end + _AROUND_S)
    with figure(path, len(shown), height=1.2 + 1.6 * len(shown), sharex=True) as axes:
        for axis, k in zip(axes, shown, strict=True):
            axis.plot(
                time_s[near],
                analysis.detrended[k, near],
                color=BLUE,
                linewidth=1,
                label="detrended",
            )
            axis.plot(
                time_s[near], analysis.vmd[k, near], "--", color=ORANGE, linewidth=1, label="VMD"
            )
            if mode:
                axis.axvspan(start, end, color=GREY, alpha=0.08, linewidth=0, label="fitted")
            axis.set(title=record.channels[k][:60], ylabel=record.unit or "angle")
        found = (
            mode and f"Dominant mode: {mode.frequency_hz:.3f} Hz, {mode.damping_ratio:.1%} damping"
        )
        axes[0].figure.suptitle(found or "No clear oscillation")
        axes[0].legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
        axes[-1].set(xlabel="Time from the record's start, s")
