"""The catalogue's recipes give the rows that were recorded. `recorder.py` records them anew."""

import copy
import json
import math

import pytest
from golden.recorder import columns_of, golden_path, recipes, small_build
from support import shared

# Relative and absolute. The probes train in 32 bits, and x is stored in them.
PROBES = (1e-3, 1e-4)
TOLERANCES = {
    "x": (1e-5, 1e-5),
    "ssi": PROBES,
    "ssi_early": PROBES,
    "stability_score": (0.01, 0.01),
}
OTHERS = (1e-5, 1e-7)


def differences(recorded, found):
    problems = [f"{key} is missing" for key in recorded if key not in found]
    problems += [f"{key} is new" for key in found if key not in recorded]
    for key in (key for key in recorded if key in found):
        relative, absolute = TOLERANCES.get(key.split()[1], OTHERS)
        if len(recorded[key]) != len(found[key]):
            problems.append(f"{key} was {recorded[key]}, and is {found[key]}")
            continue
        for k, (old, new) in enumerate(zip(recorded[key], found[key], strict=True)):
            if isinstance(old, float) and isinstance(new, float):
                same = math.isclose(old, new, rel_tol=relative, abs_tol=absolute)
            else:
                same = (type(old), old) == (type(new), new)
            if not same:
                problems.append(f"{key} [{k}] was {old!r}, and is {new!r}")
                break
    return problems


@pytest.mark.parametrize("name", recipes())
def test_a_catalogue_recipe_gives_its_golden_rows(name, tmp_path):
    if "[grid.download]" in recipes()[name]:
        shared("cases")
    recorded = json.loads(golden_path(name).read_text(encoding="utf-8"))
    if problems := differences(recorded, columns_of(small_build(name, tmp_path))):
        advice = f"If this is intended, run: python tests/golden/recorder.py {name}"
        pytest.fail("\n".join([*problems, advice]), pytrace=False)


def test_only_catalogue_datasets_have_golden_rows():
    assert {path.stem for path in golden_path("any").parent.glob("*.json")} == set(recipes())


def test_a_changed_value_or_a_new_or_missing_column_is_noticed():
    recorded = json.loads(golden_path("tsa-ieee39-mini").read_text(encoding="utf-8"))
    found = copy.deepcopy(recorded)
    assert differences(recorded, found) == []
    found["train cct_s"][3] += 0.001
    found["test x series projection"][0] += 0.001
    found["test ssi"][0] *= 1.01
    found["test hidden_s"] = found.pop("test margin_s")
    assert [problem.split(" was")[0] for problem in differences(recorded, found)] == [
        "test margin_s is missing",
        "test hidden_s is new",
        "test ssi [0]",
        "test x series projection [0]",
        "train cct_s [3]",
    ]
