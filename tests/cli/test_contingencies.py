import io
import os
import signal
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from support import ROOT, cli, cli_error, cli_json

import tsabench_hub as tsa

INPUTS = ROOT / "tests" / "dynamics" / "inputs"
EVERY_WORD = """Name;Fault bus;Fault branch;Fault position;Fault type;Clear;Trip;Trip generator;\
With transformer;Breaker failure;Backup trip;Reclose;Reclose fault;Load step;Voltage step;Note
N-2;16;;;;0,08;16-17 + 16-21;;;;;;;;;two lines
;;17-16;0,3;slg;0,1;16-17;;;;;0,4;0,05;;;
;;16-17;;LLG;0,05;16-17;;;0,06;16-24;;;;;
=1+1;;;;;;;30+32;yes;;;;;;;
;;;;;;;;;;;;;8=+10%+4=-20 MW;31=0,01;
split;16;;;;0,08;16-19;;;;;;;;;
"""
AS_OPTIONS = [
    "--fault-bus 16 --clear 0.08 --trip 16-17 --trip 16-21",
    "--fault-branch 16-17 --fault-position 0.7 --fault-type SLG --clear 0.1 --trip 16-17 "
    "--reclose 0.4 --reclose-fault 0.05",
    "--fault-branch 16-17 --fault-type llg --clear 0.05 --trip 16-17 --breaker-failure 0.06 "
    "--backup-trip 16-24",
    "--trip-generator 30 --trip-generator 32:1 --with-transformer",
    "--load-step 8=10% --load-step 4=-20MW --voltage-step 31=0.01",
]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def listed(text, name="list.csv"):
    with open(name, "w", encoding="utf-8") as file:  # noqa: PTH123
        file.write(text)
    return "--contingencies", name


def test_a_list_takes_the_words_of_the_options_and_never_stops_at_an_islanding():
    rows = cli_json("simulate", "ieee39", *listed(EVERY_WORD), "--horizon", 3, "--out", "out.csv")
    for row, options in zip(rows, AS_OPTIONS, strict=False):
        alone = cli_json("simulate", "ieee39", *options.split(), "--horizon", 3)
        for key in ("max_angle_spread_deg", "frequency_nadir_hz", "voltage_after_recovery_pu"):
            assert row[key] == pytest.approx(alone[key], rel=1e-9)
    assert [row["status"] for row in rows] == [*["stable"] * 5, "islanded"]
    assert "cuts off bus 19, 20, 33, 34" in rows[-1]["cut_off"]
    written = pd.read_csv("out.csv", keep_default_na=False)
    assert written["name"].tolist() == ["N-2", "", "", "'=1+1", "", "split"]
    assert written["note"][0] == "two lines"
    again = cli_json("simulate", "ieee39", "--contingencies", "out.csv", "--horizon", 3)
    assert [row["frequency_nadir_hz"] for row in again] == [r["frequency_nadir_hz"] for r in rows]


def test_cct_takes_a_list_and_keeps_its_order():
    rows = cli_json("cct", "ieee39", *listed(EVERY_WORD), "--horizon", 3, "--out", "out.csv")
    statuses = [row["cct_status"] for row in rows]
    assert statuses == ["ok", "above_cap", "ok", "no_fault", "no_fault", "islanded"]
    options = AS_OPTIONS[2].replace("--clear 0.05", "--horizon 3").split()
    assert rows[2]["cct_s"] == cli_json("cct", "ieee39", *options)["cct_s"]
    assert pd.read_csv("out.csv")["cct_s"][0] == pytest.approx(rows[0]["cct_s"])
    assert "needs a fault" in cli_error("cct", "ieee39", "--trip", "16-17")


@pytest.mark.parametrize(
    ("title", "cell"),
    [("gen", 3), ("trip2", "7-8-2"), ("Xf (pu)", 0.1), ("Reclose (ms)", 300), ("", 3)],
)
def test_a_column_that_is_not_understood_is_refused(title, cell):
    text = f"fault_bus,clear_s,trip,{title}\n7,0.05,7-8-1,{cell}\n"
    message = f"Unknown column '{title or 'untitled column 4'}'"
    assert message in cli_error("simulate", "kundur", *listed(text))
    with pytest.raises(tsa.TsabenchError, match="Unknown column"):
        tsa.simulate("kundur", contingencies=pd.read_csv("list.csv"))


def test_two_columns_for_one_word_are_refused():
    text = "fault_bus,clear,clear_s\n7,0.05,0.2\n"
    assert "'clear' and 'clear_s' both give" in cli_error("simulate", "kundur", *listed(text))


def test_remarks_are_carried_and_a_row_of_totals_is_refused():
    text = "Case,fault_bus,clear_s,Remarks\nA,3,0.05,none\nB,4,0.05,\n"
    rows = cli_json("simulate", "kundur", *listed(text))
    assert [(row["name"], row["note"]) for row in rows] == [("A", "none"), ("B", None)]
    message = cli_error("simulate", "kundur", *listed(text + "Total,7,0.1,\n"))
    assert "line 4: this is a row of totals" in message


def test_blanks_in_a_data_frame_and_none_are_values_that_are_not_given():
    text = (
        "fault_bus,clear_s,trip,trip_generator,fault_x_pu\n7,0.05,7-8-1,3,\n7,0.05,,,0.1\n,,,2,\n"
    )
    expected = tsa.simulate("kundur", contingencies=listed(text)[1])
    frame = pd.read_csv(io.StringIO(text))
    for given in (frame, frame.convert_dtypes(), frame.to_dict("records")):
        assert tsa.simulate("kundur", contingencies=given) == expected
    assert expected[0].status == "unstable"
    fault = {"fault_bus": 7, "clear_s": 0.05}
    assert tsa.simulate("kundur", **fault, fault_x_pu=None) == tsa.simulate("kundur", **fault)


def test_a_list_that_goes_to_a_file_is_only_counted():
    rows = "fault_bus,clear_s\n" + "7,0.05\n7,0.5\n" * 150
    printed = cli("simulate", "wscc9", *listed(rows), "--horizon", 2, "--out", "out.csv").stdout
    assert printed == "Of 300: 150 stable, 150 unstable.\nWrote out.csv\n"
    assert cli("simulate", "wscc9", *listed(rows), "--horizon", 2).stdout.count(" unstable ") == 150


def test_a_tripped_unit_leaves_the_csv_the_plot_and_its_mean(monkeypatch):
    from matplotlib.figure import Figure

    drawn, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: (drawn.append(f), save(f, *a, **k)))
    files = [INPUTS / "two_units.raw", "--dyr", INPUTS / "two_units.dyr"]
    cli_json(
        "simulate", *files, "--trip-generator", "12:2", "--plot", "run.png", "--out", "run.csv"
    )
    lines = drawn[0].axes[0].lines
    assert [line.get_label() for line in lines] == ["11:1", "12:1"]
    assert max(np.abs(line.get_ydata()).max() for line in lines) < 20
    run = pd.read_csv("run.csv").filter(like=":12:2")
    assert (run.shape[1], run.iloc[0].notna().all(), run.iloc[1:].isna().all(axis=None)) == (
        2,
        True,
        True,
    )


@pytest.mark.parametrize("command", ["simulate", "cct", "modes"])
def test_no_output_replaces_an_input_or_a_picture_that_was_not_named(tmp_path, command):
    fault = {"simulate": [], "cct": ["--fault-bus", 1], "modes": []}[command]
    (tmp_path / "grid.png").write_bytes(tsa.load_grid("smib").dyr.read_bytes())
    assert "would replace the input" in cli_error(
        command, "smib", *fault, "--dyr", "grid.png", "--plot", "grid.png"
    )
    assert [cli(command, "smib", *fault, "--plot").exit_code for _ in range(2 if not fault else 1)][
        -1
    ] == 0
    (tmp_path / "plot.png").write_text("mine")
    assert "give --plot a name" in cli_error(command, "smib", *fault, "--plot")
    assert (tmp_path / "plot.png").read_text() == "mine"


@pytest.mark.skipif(os.name == "nt", reason="it sends a POSIX signal")
def test_an_interrupt_stops_long_runs_at_once():
    program = """
import signal, threading, tsabench_hub as tsa
from tsabench_hub.dynamics.engine import worker
integrate, steps = worker.integrate, []
def interrupted(*arguments):
    signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
    integrate(*arguments)
    steps.append(arguments[-2].steps.sum())
tsa.simulate("ieee39", contingencies=[{"trip": "16-17"}] * 99, horizon_s=0.1)
worker.integrate = interrupted
try:
    tsa.simulate("ieee39", contingencies=[{"trip": "16-17"}] * 4096, horizon_s=600, workers=1)
except KeyboardInterrupt:
    print(sum(steps))
"""
    default = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    printed = subprocess.check_output([sys.executable, "-c", program], preexec_fn=default)
    assert int(printed) < 16 * 600 * 120  # Not even the runs under way were finished.


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_screen_ranks_every_line_end_and_unit_and_writes_a_report(tmp_path):
    rows = cli_json("screen", "wscc9", "--clear", 0.17, "--horizon", 3)
    assert [row["cct_status"] for row in rows] == ["ok"] * 12 + ["no_fault"] * 3
    assert len({(row["fault_bus"], row["trip"], row["trip_generator"]) for row in rows}) == 15
    assert [row["cct_s"] for row in rows[:12]] == sorted(row["cct_s"] for row in rows[:12])
    worst = {"fault_bus": 7, "trip": "5-7-1"}
    assert rows[0] | worst == rows[0]
    assert rows[0]["cct_s"] == tsa.critical_clearing_time("wscc9", **worst, horizon_s=3).cct_s
    assert (rows[0]["status"], rows[0]["critical_machines"]) == ("unstable", ["2:1", "3:1"])
    assert all(row["critical_at_cct"] for row in rows[:12])
    assert all((row["status"] == "stable") == (row["margin_s"] > 0) for row in rows[:12])
    assert pd.read_csv("screening/screen.csv")["rank"].tolist() == list(range(1, 16))
    page = Page((tmp_path / "screening" / "screen.html").read_text(encoding="utf-8"))
    assert [page.tags.count(tag) for tag in ("line", "circle", "rect", "tr")] == [9, 6, 3, 16]
    assert [link[:22] for link in page.links] == ["data:image/png;base64,"]


def test_screen_takes_a_list_keeps_text_as_text_and_replaces_only_its_own_files(tmp_path):
    text = "fault_bus,trip,clear_s,name\n16,16-19,,a\n3,,,b\n29,28-29,0.2,<script>x</script>\n"
    arguments = ["screen", "ieee39", *listed(text), "--horizon", 3, "--out", "."]
    rows = cli_json(*arguments)
    assert [(row["clear_s"], row["status"]) for row in rows] == [
        (0.2, "unstable"), (0.1, "stable"), (0.1, "islanded")
    ]  # fmt: skip
    page = Page((tmp_path / "screen.html").read_text(encoding="utf-8"))
    assert ("script" in page.tags, "<script>x</script>" in page.text) == (False, True)
    assert "would replace the input" in cli_error(
        "screen", "ieee39", "--contingencies", "screen.csv", "--out", "."
    )
    only_split = listed("fault_bus,trip\n16,16-19\n")
    assert cli_json("screen", "ieee39", *only_split, "--out", ".")[0]["cct_status"] == "islanded"
    (tmp_path / "screen.html").write_text("mine")
    assert "choose another folder" in cli_error(*arguments)
    assert (tmp_path / "screen.html").read_text() == "mine"


def test_timed_events_are_named_in_a_screening_and_never_dropped_from_a_list():
    events = [tsa.Fault(7), tsa.Clear(), tsa.Open("5-7", end=5)]
    (row,) = tsa.screen("wscc9", contingencies=[{"events": events}], horizon_s=2, out=".")
    assert row.run.contingency.clear_s == 0.1
    assert (
        pd.read_csv("screen.csv")["events"][0] == "Fault(bus=7)+Clear()+Open(branch='5-7', end=5)"
    )
    assert "events" in cli_error("simulate", "wscc9", "--contingencies", "screen.csv")
    with pytest.raises(tsa.TsabenchError, match="a fault must start then"):
        tsa.critical_clearing_time("wscc9", events=[tsa.Fault(7, at_s=0.5), tsa.Clear()])


def test_an_option_that_applies_to_no_row_is_named():
    rows = listed("fault_bus,clear_s,fault_type\n7,0.05,3PH\n")
    done = cli("screen", "wscc9", *rows, "--fault-type", "SLG", "--clear", 0.3, "--horizon", 2)
    assert "fault_type = SLG is not used" in done.stderr
    assert "0.3 s is not used" in done.stderr
    assert "With faults cleared after 0.05 s: 1 stable" in done.stdout
