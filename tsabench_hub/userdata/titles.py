"""What the title of a PMU record's column says that it holds."""

import re
from collections.abc import Collection

ANGLE, CURRENT = "an angle", "the angle of a current"
_MAGNITUDE, _UNBALANCE = "a magnitude", "a negative- or zero-sequence quantity"


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\S)({words})(?!\S)")


_DEGREES, _RADIANS = "°|deg|degs|degrees?|grad", "rad|rads|radians?"
_UNITS = {"degrees": _any_of(_DEGREES), "radians": _any_of(_RADIANS)}
# The first that matches decides. "Angle quality" is no angle, but "Bus 230 kV angle" is one.
_KINDS = [
    ("a speed", _any_of(rf"({_DEGREES}|{_RADIANS}) (/|per) \S+|({_DEGREES}|{_RADIANS}) s(ec)?$")),
    ("a speed", _any_of(r"\S*speed|spd|omega|ω|slip|rpm|^w \d+$")),
    ("a frequency", _any_of(r"\S*freq\S*|rocof|dfdt|df / dt|df$")),
    ("a temperature", _any_of(r"temp|temperatur\S*|celsius|fahrenheit|deg[cf]")),
    ("a temperature", re.compile(rf"^(?!.*(ang|phase)).*(?<!\S)({_DEGREES}) [cfk]$")),
    ("a status", _any_of("status|stat|quality|flags?|digitals?")),
    (_MAGNITUDE, _any_of(r"[vuia-c]{0,2}(mag|magn|rms)|\S*magnitudes?|amplitude|abs|[vi]phm")),
    ("another kind of angle", _any_of("pf|power factor|impedance|direction|dir|azimuth|tilt")),
    ("another kind of angle", _any_of("latitude|longitude|^(lat|lon)|pitch|yaw|firing")),
    (_UNBALANCE, _any_of(r"[vui]?(neg|negative|zero)(seq\S*)?|[nz]ps|[nz]seq|seq\S* [02]")),
    (ANGLE, _any_of(rf"\S*angles?|[vuia-c]{{0,2}}angl?|theta|[θδφ∠]|{_DEGREES}|{_RADIANS}")),
    (ANGLE, _any_of(r"[vi]pha|[vi][a-c] a$|^delta( \d+| gen.*)?$|\S*winkel")),
    (ANGLE, _any_of(r"phase(?! ([a-cryb]|\d|to|l \d)(?!\S))(?! k ?v$)")),
    ("a frequency", _any_of(r"hz|^f$| f$|fq")),
    (_MAGNITUDE, _any_of(r"[vui]p?m|[vui] (\d|[a-c]) m|pu|p u|(?<!\d )k ?[va]|volts?|amps?")),
    ("a power", _any_of(r"power|mw|kw|m ?var|k ?var|mva|^[pq][emg]?")),
    ("a count or a note", _any_of(r"^(id|index|frame|sample|row|no|n|#|notes?|comments?)$")),
    ("a count or a note", _any_of("unnamed|untitled|idcode")),
]
_CURRENT = _any_of(r"currents?|curr?|i|i[a-cn]|i[a-c]?(ang|angle)|ip[ah]a?")
_TIME = re.compile(
    r"(t|time|time_?stamp|date_?/?_?time|sec(ond)?s?|utc|soc|epoch)([_(\[].{0,24})?"
    r"|(utc|local|unix|epoch|sim|simulation|elapsed|relative)_?time(stamp)?([_(\[].{0,24})?"
)
_FRACTION = re.compile(r"frac_?(sec)?|fraction.*|([mun]|milli|micro|nano)_?(s|sec|seconds?)")


def words(title: str) -> str:
    """A title's words, numbers and signs in lower case, with one space between them."""
    parted = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", title)
    return " ".join(re.findall(r"[^\W\d_]+|\d+|[°/#∠]", parted.replace("º", "°").casefold()))


def quantity(title: str, others: Collection[str]) -> str | None:
    """What a column holds, or None if its title does not say. `others` are all titles' `words`."""
    said = words(title)
    kind = next((kind for kind, pattern in _KINDS if pattern.search(said)), None)
    # Historians' tags for one phasor differ in a letter: V1A and V1M, or PA1 and PM1.
    if kind is None and _has_twin(said, "a", "m", others):
        kind = ANGLE
    elif kind is None and _has_twin(said, "m", "a", others):
        kind = _MAGNITUDE
    if kind == ANGLE and _is_numbered_sequence(said, others):
        kind = _UNBALANCE
    return CURRENT if kind == ANGLE and _CURRENT.search(said) else kind


def _has_twin(said: str, letter: str, other: str, others: Collection[str]) -> bool:
    ends = (found.start() for found in re.finditer(rf"{letter}(?!\S)", said))
    return any(said[:k] + other + said[k + 1 :] in others for k in ends)


def _is_numbered_sequence(said: str, others: Collection[str]) -> bool:
    """Whether this is V0 or V2 of a named place that has V0, V1 and V2, and no V3."""
    found = re.fullmatch(r"(.+ [vu] )[02]( .*|)", said)
    twins = [f"{found[1]}{k}{found[2]}" in others for k in range(4)] if found else []
    return twins == [True, True, True, False]


def stated_units(title: str) -> set[str]:
    """The units of angle that a title names."""
    return {unit for unit, pattern in _UNITS.items() if pattern.search(words(title))}


def is_time(key: str) -> bool:
    """Whether a column's key is a usual name for the time."""
    return bool(_TIME.fullmatch(key)) and quantity(key, ()) not in (ANGLE, CURRENT, "a status")


def is_fraction(key: str) -> bool:
    """Whether a column's key is a usual name for the fraction of a second."""
    return bool(_FRACTION.fullmatch(key))
