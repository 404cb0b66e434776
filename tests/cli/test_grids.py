import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import cli, cli_error, cli_json

import tsabench_hub as tsa

FAULT = ["--fault-bus", 7, "--trip", "7-5"]


def test_simulate_writes_the_trajectory_and_a_plot(tmp_path):
    grid = tsa.load_grid("wscc9")
    files = ["--out", tmp_path / "run.csv", "--plot", tmp_path / "run.png"]
    printed = cli_json("simulate", grid.raw, "--dyr", grid.dyr, *FAULT, "--clear", 0.083, *files)
    run = pd.read_csv(tmp_path / "run.csv")
    angles = run[[f"rotor_angle_deg:{bus}:1" for bus in (1, 2, 3)]].to_numpy()
    assert (printed["status"], printed["max_angle_spread_deg"]) == (
        "stable",
        pytest.approx(np.ptp(angles, 1).max()),
    )
    assert run.loc[0, ["time_s", "speed_pu:2:1", "voltage_pu:1"]].tolist() == pytest.approx(
        [0, 1, 1.04]
    )
    assert run["time_s"].diff().min() > 0
    assert run["time_s"][run["voltage_pu:7"] > 0.1].tolist()[1] == 0.083
    assert (tmp_path / "run.png").stat().st_size > 10_000


@pytest.mark.parametrize(
    "text",
    [
        "fault_bus,clear_s,trip\n7,0.3,5-7\n7,0.1,\n,,5-7\n",
        "Fault bus,Clear (s),Trip\n7,0.3,5-7\n7,0.1,\n,,5-7\n",
        "\ufeffStudy 4\r\n\r\nTrip;Fault Bus;CLEAR_S;note\r\n"
        "7 - 5;7.0;0,3;x\r\n;;;\r\n;7;0,1\r\n5-7-1\r\n",
    ],
)
def test_a_list_gives_each_runs_result_in_order(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    printed = cli_json(
        "simulate", "wscc9", "--contingencies", tmp_path / "list.csv", "--workers", 1
    )
    cases = [
        {"fault_bus": 7, "clear_s": 0.3, "trip": "5-7"},
        {"fault_bus": 7, "clear_s": 0.1},
        {"trip": "5-7"},
    ]
    alone = [tsa.simulate("wscc9", **case) for case in cases]
    assert [row["status"] for row in printed] == ["unstable", "stable", "stable"]
    assert [row["max_angle_spread_deg"] for row in printed] == [
        run.max_angle_spread_deg for run in alone
    ]
    assert tsa.simulate("wscc9", contingencies=cases) == alone
    assert tsa.simulate("wscc9", contingencies=pd.DataFrame(cases)) == alone
    with pytest.raises(tsa.TsabenchError, match="trip takes names of branches, such as '16-17'"):
        tsa.simulate("wscc9", trip=(5, 7))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "fault_bus,clear_s,trip\n7,0.1,\n70,0.1,\n",
            "line 3: wscc9 has no bus 70 in service. Did you mean 9?",
        ),
        ("fault_bus,clear_s,trip\n7,80,\n", "line 2: The clearing time is in seconds"),
        ("fault_bus,clear_s,trip\n7,0,1,5-7\n", "line 2: 4 values under 3 columns"),
        ("fault_bus,clear_s,trip\n7,,5-7\n", "line 2: A fault needs a clearing time"),
        ("fault_bus,clear_s,trips\n7,0.1,5-7\n", "Unknown column 'trips'. Did you mean 'trip'?"),
        ("bus,clear_s,trip\n7,0.1,5-7\n", "Unknown column 'bus'. Did you mean 'fault_bus'?"),
    ],
)
def test_a_wrong_list_names_its_line_and_writes_nothing(tmp_path, text, message):
    (tmp_path / "list.csv").write_text(text)
    error = cli_error(
        "simulate", "wscc9", "--contingencies", tmp_path / "list.csv", "--out", tmp_path / "o.csv"
    )
    assert message in error
    assert [path.name for path in tmp_path.iterdir()] == ["list.csv"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "ieee93"], "Did you mean 'ieee39'?"),
        (["simulate", "none.raw"], "none.raw: no such file"),
        (["simulate", "smib", "--horizon", "nan"], "The horizon must be"),
        (["cct", "ieee39", "--fault-bus", 16, "--trip", "16-18"], "Did you mean 16-17-1?"),
        (
            ["simulate", "kundur", "--fault-bus", 7, "--fault-bus=8"],
            "--fault-bus can be given only once",
        ),
        (["simulate", "smib", "--out", "run.parquet"], "must end in .csv"),
        (["build", "tsa-smb"], "Did you mean 'tsa-smib'?"),
        (["show", "tsa-smb"], "Did you mean 'tsa-smib'?"),
    ],
)
def test_a_wrong_argument_gets_one_clear_message(arguments, message):
    assert message in cli_error(*arguments)


def test_cct_and_modes_print_and_plot(tmp_path):
    found = cli_json("cct", "wscc9", *FAULT, "--horizon", 5, "--plot", tmp_path / "cct.png")
    assert (found["cct_s"], found["cct_status"]) == (pytest.approx(0.162, abs=0.002), "ok")
    assert cli_json("modes", "kundur", "--plot", tmp_path / "modes.svg")[0][
        "frequency_hz"
    ] == pytest.approx(0.625, 0.01)
    assert "3:1, 4:1 against 1:1, 2:1" in cli("modes", "kundur").stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cct.png", "modes.svg"]


def test_importing_help_and_list_load_nothing_heavy():
    program = (
        "import sys, tsabench_hub; from tsabench_hub.cli.main import main\n"
        "main(['--help'], standalone_mode=False); main(['list'], standalone_mode=False)\n"
        "heavy = {'torch', 'numba', 'datasets', 'pandas', 'scipy', 'numpy'} & set(sys.modules)\n"
        "assert not heavy, heavy"
    )
    assert "tsa-ieee39-mini" in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_every_public_name_resolves():
    assert all(callable(getattr(tsa, name)) for name in tsa.__all__)
