"""The angle signals of Bogodorova et al.: the detrended original and its VMD variant."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tsabench_hub.signals.decomposition import vmd
from tsabench_hub.support.arrays import Floats
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.userdata.arrays import finite_array


@dataclass(frozen=True, eq=False)
class Augmented:
    """Angle signals in radians, in the shape of the input."""

    original: Floats
    vmd: Floats
    strongest_mode: Floats
    """Each signal's VMD mode of most energy, the dropped one apart."""


def deviation(angles_rad: Floats, inertias: Floats) -> Floats:
    """Unwrap [..., channel, time], then subtract the weighted mean and the first value.

    The paper centres first, which fails on wrapped input. One channel alone has no centre, and
    loses its line instead: that is the drift of an off-nominal frequency.
    """
    angles = np.unwrap(angles_rad)
    if len(inertias) > 1:
        angles -= (angles * (inertias / inertias.sum())[:, None]).sum(axis=-2, keepdims=True)
    else:
        angles = detrend(angles)
    return angles - angles[..., :1]


def detrend(signals: Floats) -> Floats:
    """Subtract each signal's least-squares line."""
    time = np.linspace(-1, 1, signals.shape[-1])
    slope = (signals * time).sum(axis=-1, keepdims=True) / (time * time).sum()
    return signals - signals.mean(axis=-1, keepdims=True) - slope * time


def correlation(first: Floats, second: Floats) -> Floats:
    """Pearson's correlation along time, of detrended signals. Two flat signals count as 1."""
    norms = np.sqrt((first**2).sum(axis=-1) * (second**2).sum(axis=-1))
    return np.divide((first * second).sum(axis=-1), norms, out=np.ones_like(norms), where=norms > 0)


def augment(
    angles_rad: ArrayLike,
    inertias: ArrayLike | None = None,
    *,
    modes: int = 5,
    alpha: float = 2000.0,
    workers: int | None = None,
) -> Augmented:
    """The original and VMD variants of angles [..., channel, time], wrapped or not.

    `inertias` weigh the channels in their mean, equally by default. The variant is the sum of all
    VMD modes but one, which is held at zero frequency to take the non-stationary part.
    """
    angles = finite_array(angles_rad, "angles_rad", least_frames=4)
    shape, angles = angles.shape, np.atleast_2d(angles)
    if ((np.ptp(angles, axis=-1) > 4 * np.pi) & (np.abs(np.diff(angles)) > 4).any(axis=-1)).any():
        raise TsabenchError("angles_rad jump and span over two turns. Are they in degrees?")
    channels = angles.shape[-2]
    weights = np.ones(channels) if inertias is None else finite_array(inertias, "inertias")
    if weights.shape != (channels,) or weights.min() < 0 or not weights.sum():
        raise TsabenchError(
            f"inertias must be {channels} values, one a channel, none negative and not all zero."
        )
    if modes < 2:
        raise TsabenchError("augment drops one mode, so it needs at least 2.")
    signals = deviation(angles, weights)
    kept = vmd(signals, modes, alpha, pin_first=True, workers=workers).modes[..., 1:, :]
    strongest = kept.var(axis=-1).argmax(axis=-1)[..., None, None]
    return Augmented(
        original=detrend(signals).reshape(shape),
        vmd=detrend(kept.sum(axis=-2)).reshape(shape),
        strongest_mode=np.take_along_axis(kept, strongest, axis=-2).reshape(shape),
    )
