"""Each value of a record that is not taken as it stands is reported."""

from dataclasses import fields, replace

import pytest
from support import changed_grid, cli

from tsabench_hub.dynamics.devices.library import known_models

RISING = {"e1": 3, "se1": 0.1, "e2": 4, "se2": 0.3}
RAMPS = {"dp_min": -1, "deadband_low": -1}
PLANT = {"deadband_low": -1, "f_deadband_low": -1}
PITCH = {"rate_min": -1, "pitch_min": 0}
CURVE = {f"{part}{k}": k / 5 for part in ("gv", "pgv") for k in range(1, 6)}


@pytest.mark.parametrize(
    ("name", "sound", "odd", "words"),
    [
        ("IEEET1", RISING, {"se2": 0.01}, "saturation begins only above both points"),
        ("EXAC2", RISING, {"kl": 1000}, "KL is lowered"),
        ("EXST1", {}, {"tf_s": 0}, "KF is left out"),
        ("EXPIC1", {"tf1_s": 0}, {"tf2_s": 0}, "KF is left out"),
        ("DC4B", RISING, {"td_s": 0}, "KD is left out"),
        ("GGOV1", {"t_engine_s": 0}, {"td_gov_s": 0}, "Kdgov is left out"),
        ("GGOV1", {"t_engine_s": 0}, {"ta_s": 0}, "acceleration limiter is left out"),
        ("GGOV1", {"t_engine_s": 0}, {"rating_mw": -5}, "negative Trate"),
        ("GGOV1", {"t_engine_s": 0}, {"t_engine_s": 0.1}, "Teng is approximated"),
        ("WSIEG1", CURVE, {"gv5": 0.9, "pgv5": 0.9}, "extended to (1, 1)"),
        ("REGCA1", {"iq_ramp_min": -1}, {"tg_s": 0}, "Tg = 0 is taken as 0.02 s"),
        ("REGCA1", {"iq_ramp_min": -1}, {"ramp_up": 0}, "ramp limit of 0"),
        ("REGFMA1", {}, {"i_max": 0}, "current limit of 0"),
        ("REECA1", RAMPS, {"dp_min": 1}, "ramp limit's sign"),
        ("REECA1", RAMPS, {"i_max": 0}, "current limit of 0"),
        ("REECB1", RAMPS, {"deadband_low": 0.1}, "deadband's signs"),
        ("REECB1", RAMPS, {"iq_low": 2}, "change places"),
        ("REPCA1", PLANT, {"f_deadband_high": -0.1}, "deadband's signs"),
        ("WTDTA1", {"turbine_share": 0.5}, {"frequency_hz": 0}, "one mass"),
        ("WTPTA1", PITCH, {"pitch_min": 2}, "lower limit is 0"),
        ("WTTQA1", {}, {"speed1": 0}, "the speed is 1 pu"),
    ],
)
def test_an_odd_value_has_one_remark_and_a_sound_one_has_none(name, sound, odd, words):
    kind = known_models()[name]
    model = kind(**{field.name: 1 for field in fields(kind)} | sound)
    assert model.remarks == []
    (remark,) = replace(model, **odd).remarks
    assert words in remark


def test_a_command_prints_one_line_for_a_kind_of_remark(tmp_path):
    grid = changed_grid(tmp_path, "wscc9")
    falling = "0 50 0.1 9 -9 1 0.5 0.05 1 0 3 0.3 4 0.1 /"
    machine = "'GENROU' 1 8 0.03 0.4 0.05 6 0 1.8 1.7 0.3 0.55 0.25 0.2 0 0 /"
    grid.dyr.write_text("".join(f"{k} {machine}\n{k} 'IEEET1' 1 {falling}\n" for k in (1, 2, 3)))
    done = cli("simulate", grid.raw, "--dyr", grid.dyr)
    (line,) = (line for line in done.stderr.splitlines() if "SE(E)" in line)
    assert "in IEEET1 at 3 of the generators (1:1, 2:1, 3:1)" in line
