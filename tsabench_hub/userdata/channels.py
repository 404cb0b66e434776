"""Chooses a PMU record's channels: one voltage angle for each place."""

import fnmatch
import re
from collections.abc import Sequence

import numpy as np

from tsabench_hub.support.arrays import Bools, Complexes, Floats
from tsabench_hub.support.errors import TsabenchError, examples, located, unknown
from tsabench_hub.userdata.header import PmuExport
from tsabench_hub.userdata.titles import ANGLE, CURRENT, is_time, quantity, words

_NAME_THEM = "Name each angle column with --channel, which takes patterns such as 'Bus*' or '*'."
_STEADY, _PHASE_SLACK_RAD, _FRAMES_COMPARED = 0.99, np.radians(6), 500


def named_channels(export: PmuExport, candidates: list[str], names: Sequence[str]) -> list[str]:
    """The keys of the columns with these titles, or whose titles fit these patterns."""
    titles, keys = export.table.titles, []
    for name in names:
        fitting = [k for k in candidates if fnmatch.fnmatch(titles[k].casefold(), name.casefold())]
        found = [key] if (key := export.table.key(name)) in candidates else fitting
        if not found:
            with located(export.table.path):
                raise unknown("channel", name, [titles[key] for key in candidates])
        keys += found
    return list(dict.fromkeys(keys))


def titled_channels(
    export: PmuExport, candidates: list[str]
) -> tuple[list[str], dict[str, str], bool]:
    """Columns titled as angles, or else those whose titles say nothing.

    Returns their keys, why each other column is left out, and whether they are titled as angles.
    """
    table, all_words = export.table, {*map(words, export.headings.values())}
    kinds = {key: quantity(export.headings[key], all_words) for key in candidates}
    for key in (key for key, kind in kinds.items() if kind is None):
        if is_time(key) or table.holds_words(key):
            kinds[key] = "a time" if is_time(key) else "words"
    titled = ANGLE in kinds.values()
    kinds |= {
        k: "nothing" for k, kind in kinds.items() if kind in (ANGLE, None) and table.is_empty(k)
    }
    keys = [key for key, kind in kinds.items() if kind == (ANGLE if titled else None)]
    left_out = {
        key: f"it holds {kind}" if kind else "it is not titled as an angle, and others are"
        for key, kind in kinds.items()
        if kind != (ANGLE if titled else None)
    }
    if not keys:
        what = "voltage angle" if CURRENT in kinds.values() else "angle"
        seen = examples([f"'{table.titles[key]}' holds {kinds[key]}" for key in candidates], 4)
        raise TsabenchError(
            f"{table.path}: no column is titled as the {what} of a bus: {seen}. {_NAME_THEM}"
        )
    return keys, left_out, titled


def refuse_other_quantities(channels: dict[str, Floats], titled: bool) -> None:
    """Refuse a channel whose values are not an angle's. Less is asked where its title says so."""
    present = {title: values for title, values in channels.items() if len(values)}
    drifting = any(np.ptp(values) > 180 for values in present.values())
    for title, values in present.items():
        if drifting and not np.ptp(values):
            kind: str | None = "a dead channel"
        else:
            kind = "noise" if _is_noise(values) else None if titled else _resemblance(values)
        if kind:
            raise TsabenchError(f"'{title}' looks like {kind}, not an angle. {_NAME_THEM}")


def _is_noise(values: Floats) -> bool:
    """Whether an angle in degrees jumps at random, as that of a phasor with no magnitude does."""
    bends = (np.diff(values, 2) + 180) % 360 - 180
    return len(bends) > 0 and bool(np.median(np.abs(bends)) > 45)


def _resemblance(values: Floats) -> str | None:
    """What else values may be that stay near a level. A fault's short dip does not count."""
    low, level, high = np.quantile(values, [0.05, 0.5, 0.95])
    span = high - low
    if min(abs(level - 50), abs(level - 60)) < 0.5 and span < 2:
        return "a frequency"
    if np.ptp(values) and np.abs(values).max() < 0.02:
        return "a speed deviation"
    nominal = 0.8 < level < 1.2 or level > 35
    steady = (nominal and span < level / 4) or 0 < np.ptp(values) < level / 10
    if steady or abs(level) > max(360, 2 * span):
        return "a magnitude or a speed"
    return None


def other_phases(titles: list[str], angles_rad: Floats) -> dict[int, int]:
    """Channels that are a further phase of another, each with that one's position.

    They stay a third of a turn from it, and all three phases are there or their titles say so.
    """
    turns = np.exp(1j * angles_rad[:, :: 1 + angles_rad.shape[1] // _FRAMES_COMPARED])
    letters = [re.sub("[abcry]", "?", title.casefold()) for title in titles]
    found: dict[int, int] = {}
    order = np.argsort([title.casefold() for title in titles])
    for position, first in enumerate(order.tolist()):
        if first in found:
            continue
        later = order[position + 1 :]
        apart = (turns @ turns[first].conj())[later] / turns.shape[1]
        behind, ahead = (
            [k for k in later[_steady_at(apart, side)].tolist() if k not in found][:1]
            for side in (-2 * np.pi / 3, 2 * np.pi / 3)
        )
        for k in behind + ahead:
            if (behind and ahead) or letters[k] == letters[first]:
                found[k] = first
    return found


def _steady_at(apart: Complexes, angle_rad: float) -> Bools:
    near = np.abs(np.angle(apart * np.exp(-1j * angle_rad))) < _PHASE_SLACK_RAD
    return near & (np.abs(apart) > _STEADY)
