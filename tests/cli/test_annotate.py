import csv
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import cli, cli_error, cli_json, rows_of

import tsabench_hub as tsa

INPUTS = Path(__file__).parent / "inputs"
QUICK = {"probes": 2, "epoch": 2, "early_epoch": 1}


@pytest.fixture
def table():
    """Two inputs that decide the label together, beside columns that must not be used."""
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 1500)).round(4)
    return pd.DataFrame(
        {
            "Sample No": random.permutation(1500) * 7,
            "counter": np.arange(1500),
            "code": [f"00{k}" for k in range(1500)],
            "note": "=SUM(A1)",
            "a": a,
            "b": b,
            "margin": -(a + b),
            "lost_at": np.where(a + b > 0, 1.0, np.nan),
            "Status": np.where(a + b > 0, "Unstable", "stable"),
        }
    )


def test_ids_and_give_aways_are_named_and_left_out(table):
    found = tsa.sample_significance(table, "status", **QUICK)
    assert {title: why.split(" (")[0] for title, why in found.left_out.items()} == {
        **dict.fromkeys(("Sample No", "counter", "code"), "it is an id"),
        **dict.fromkeys(("margin", "lost_at"), "it gives the label away"),
        "note": "it holds words",
    }
    plain = tsa.sample_significance(table[["a", "b"]], table["Status"] == "Unstable", **QUICK)
    np.testing.assert_array_equal(found.ssi, plain.ssi)
    chosen = tsa.sample_significance(table, "status", use=["margin"], drop="A", **QUICK).left_out
    assert ("margin" in chosen, chosen["a"]) == (False, "you dropped it")
    with pytest.warns(UserWarning, match="column 1 gives the label away"):
        tsa.sample_significance(table[["a", "margin"]], table["margin"] < 0, **QUICK)


def test_flipped_labels_are_listed_and_pruned_and_text_stays_text(table, tmp_path):
    flipped = np.flatnonzero(table["margin"].abs() > 1)[:15]
    table.loc[flipped, "Status"] = np.where(table["margin"][flipped] > 0, "unstable", "stable")
    path = tmp_path / "mine.csv"
    path.write_text("My runs\n\n" + table.to_csv(sep=";", decimal=",", index=False))
    found = cli_json("annotate", path, "--label", "STATUS", "--keep", 0.4)
    assert {s["source_row"] for s in found["suspects"][:15]} == set(flipped + 4)
    whole, pruned = (
        pd.read_csv(found[key], sep=";", decimal=",", dtype={"code": str})
        for key in ("path", "pruned")
    )
    pd.testing.assert_frame_equal(whole[["code", "a", "lost_at"]], table[["code", "a", "lost_at"]])
    assert set(whole["note"]) == {"'=SUM(A1)"}
    assert ((whole["stability_score"] > 0) == (table["margin"] > 0)).mean() > 0.97
    assert (len(pruned), pruned["likely_mislabelled"].sum()) == (600, 0)


@pytest.mark.parametrize(
    ("title", "values", "unstable"),
    [
        ("label", (0, 1), None),
        ("is_stable", (True, False), None),
        ("Unstable", ("no", "YES"), None),
        ("stability", (1.0, -1.0), -1),
        ("class", ("ok", "lost"), "Lost"),
        ("secure", (1, 0), None),
        ("N-1 Secure?", ("yes", "no"), None),
        ("isSafe", (1, -1), None),
        ("not_stable", (0, 1), None),
        ("insecure", (False, True), None),
        ("label", ("Secure", "Insecure"), None),
        ("label", ("stable", "not stable"), None),
        ("sicher", (1, 0), 0),
        ("security", (1, 0), 0),
        ("stable_or_unstable", (1, 0), 0),
        ("stable=0", (0, 1), 1),
    ],
)
def test_the_unstable_class_is_read_or_asked_for_but_never_guessed(table, title, values, unstable):
    labels = (table["margin"] < 0).to_numpy(int)
    rows = table[["a", "b"]].assign(**{title: np.array(values)[labels]})
    if unstable is not None:
        with pytest.raises(tsa.TsabenchError, match=f"which value of {title} is unstable"):
            tsa.sample_significance(rows, title, **QUICK)
    found = tsa.sample_significance(rows, title, unstable=unstable, **QUICK)
    expected = tsa.sample_significance(rows[["a", "b"]], labels, **QUICK)
    np.testing.assert_array_equal(found.stability_score, expected.stability_score)


@pytest.mark.parametrize(
    ("row", "column", "value", "message"),
    [
        (5, "a", "", "line 7: a is empty"),
        (5, "a", "1.2 pu", "line 7: a must be a plain number"),
        (5, "Status", "", "line 7: Status is empty"),
        (5, "Status", "stabel", "line 7: Status must have two values"),
    ],
)
def test_a_bad_cell_is_named_and_nothing_is_written(table, tmp_path, row, column, value, message):
    table = table.astype({column: object})
    table.loc[row, column] = value
    table.to_csv(tmp_path / "mine.csv", index=False)
    assert message in cli_error("annotate", tmp_path / "mine.csv", "--label", "status")
    assert [path.name for path in tmp_path.iterdir()] == ["mine.csv"]


def test_one_of_our_own_files_is_annotated_from_x_alone(tiny, tmp_path):
    (file,) = tiny.glob("data/series/train-*")
    options = ("annotate", file, "--label", "label", "--out")
    assert "must end in .parquet" in cli_error(*options, tmp_path / "out.csv")
    assert "would replace the input" in cli_error(*options, file)
    found = cli_json(*options, tmp_path / "out.parquet")
    assert set(found["left_out"]) == set(rows_of(tiny, "train")) - {"x", "label"}
    assert len(pd.read_parquet(found["path"])) == 302


@pytest.mark.parametrize("network", ["cnn", "lstm"])
def test_the_papers_other_networks_serve_as_probes_on_any_number_of_workers(table, network):
    one, two = (
        tsa.sample_significance(
            table, "status", network=network, probes=2, epoch=10, workers=workers
        )
        for workers in (1, 2)
    )
    np.testing.assert_array_equal(one.ssi, two.ssi)
    assert pd.Series(one.ssi).corr(table["margin"].abs(), "spearman") < -0.8


@pytest.mark.parametrize("unstable_rows", [20, 50, 100])
def test_a_rare_class_is_neither_doubted_nor_pruned_away(unstable_rows):
    x = np.random.default_rng(0).normal(size=(500, 5))
    labels = (x[:, 0] + x[:, 1]).argsort().argsort() >= 500 - unstable_rows
    found = tsa.sample_significance(x, labels, epoch=10)
    assert labels[found.suspects].sum() <= 0.1 * unstable_rows
    assert labels[found.kept(0.5)].sum() >= 0.5 * unstable_rows
    unlearned = pd.DataFrame({"label": labels, "ssi_early": np.where(labels, 1.2, 0.01)})
    assert tsa.prune(unlearned, 0.5)["label"].sum() == unstable_rows


def test_a_frames_index_survives_and_a_file_without_a_header_is_refused(table, tmp_path):
    rows = table[["a", "b", "Status"]].sample(60, random_state=0)
    rows.to_csv(tmp_path / "t.csv")
    rows.to_parquet(tmp_path / "t.parquet")
    csv, parquet = (
        cli_json("annotate", tmp_path / name, "--label", "status")
        for name in ("t.csv", "t.parquet")
    )
    assert pd.read_csv(csv["path"], index_col=0).index.equals(rows.index)
    assert pd.read_parquet(parquet["path"]).index.equals(rows.index)
    assert list(parquet["left_out"].values()) == ["it is an id"]
    rows.assign(Status=1).to_csv(tmp_path / "bare.csv", header=False, index=False)
    assert "a title for each" in cli_error("annotate", tmp_path / "bare.csv", "--label", 1)


def test_words_are_categories_when_asked_for(table):
    rows = table[["a", "Status"]].assign(side=np.where(table["b"] > 0, "north", "South"))
    without, used = (
        tsa.sample_significance(rows, "status", use=use, probes=2, epoch=10) for use in ([], "side")
    )
    assert used.ssi.mean() < 0.8 * without.ssi.mean()


def test_words_and_whole_numbers_come_back_unchanged(table, tmp_path):
    table = table[["a", "b", "counter", "Status"]].assign(town=["Mönster", "Münster"] * 750)
    table.to_csv(tmp_path / "t.csv", index=False, encoding="cp1252")
    arguments = ["annotate", tmp_path / "t.csv", "--label", "status", "--out", tmp_path / "o.pq"]
    pd.testing.assert_frame_equal(pd.read_parquet(cli_json(*arguments)["path"])[list(table)], table)


def annotated(folder, name, *options):
    found = cli_json("annotate", INPUTS / name, "--out", folder / name, *options)
    return found, pd.read_csv(folder / name)


def test_a_diverged_row_is_named_and_does_not_spoil_the_others(tmp_path):
    options = ("--label", "Overall_Stability", "--unstable=0")
    (_, clean), (found, wild) = (
        annotated(tmp_path, f, *options) for f in ("clean.csv", "wild.csv")
    )
    assert (np.sign(wild["stability_score"]) == np.sign(clean["stability_score"])).mean() > 0.97
    assert wild["ssi"].corr(clean["ssi"], "spearman") > 0.95
    assert found["outliers"] == [4]
    wrong = (wild["stability_score"] > 0) != (wild["Overall_Stability"] == 1)
    assert found["misjudged_rows"] == pytest.approx(wrong.sum(), abs=1)


@pytest.mark.parametrize(("rows", "named"), [(1, 1), (10, 10), (120, 0)])
def test_any_number_of_far_off_values_in_arrays_leave_the_rest_learnable(rows, named):
    random = np.random.default_rng(0)
    x = random.normal(size=(500, 3))
    labels = x[:, 0] + x[:, 1] > 0
    x[np.flatnonzero(labels)[:rows]] = 10 ** random.uniform(3, 35, (rows, 3))
    found = tsa.sample_significance(x, labels, probes=2, epoch=10)
    assert ((found.p_unstable > 0.5) == labels).mean() > 0.95
    assert sorted(found.outliers) == np.flatnonzero(labels)[:named].tolist()


def test_a_class_that_was_not_learned_is_reported(capsys):
    x = np.zeros((60, 2))
    tsa.sample_significance(x, np.arange(60) < 25, **QUICK)
    assert "have not learned that class" in capsys.readouterr().err


def test_one_means_stable_under_the_title_secure_and_that_is_said(tmp_path):
    done = cli(
        "annotate", INPUTS / "t_secure.csv", "--label", "secure", "--out", tmp_path / "o.csv"
    )
    rows = pd.read_csv(tmp_path / "o.csv")
    assert ((rows["stability_score"] > 0) == (rows["secure"] == 1)).mean() > 0.9
    assert "0 is taken as unstable" in done.stderr


def cells_of(path, separator):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=separator))


@pytest.mark.parametrize("separator", [",", ";"])
def test_the_users_cells_and_separator_come_back_as_given(tmp_path, separator):
    given, path = cells_of(INPUTS / "own_columns.csv", ","), tmp_path / "own.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows(given)
    for _ in range(2):  # The second run's columns replace the first's.
        options = ("--label", "label", "--drop", "zone", "--drop", "ver")
        path = Path(cli_json("annotate", path, *options)["path"])
        written = cells_of(path, separator)
        assert [row[:-5] for row in written] == given
        assert written[0][-5:-3] == ["source_row", "ssi"]


def test_a_column_of_the_users_called_ssi_is_kept_and_a_workbook_is_read(table, tmp_path):
    rows = table[["a", "b", "Status"]][:40].assign(ssi=7, code=["1.1", "1.10"] * 20)
    rows.to_excel(tmp_path / "t.xlsx", index=False)
    options = ("--label", "status", "--out", tmp_path / "o.parquet")
    written = pd.read_parquet(cli_json("annotate", tmp_path / "t.xlsx", *options)["path"])
    pd.testing.assert_frame_equal(written[list(rows)], rows)
    assert written["tsabench_source_row"].tolist() == list(range(2, 42))


@pytest.mark.parametrize("name", ["t_ssi.csv", "t_ssi_pruned.csv"])
def test_a_default_name_never_replaces_a_users_file(table, tmp_path, name):
    table[:40].to_csv(tmp_path / "t.csv", index=False)
    shutil.copy(tmp_path / "t.csv", tmp_path / name)
    arguments = ("annotate", tmp_path / "t.csv", "--label", "status", "--keep", 0.5)
    assert "--out" in cli_error(*arguments)
    assert (tmp_path / name).read_bytes() == (tmp_path / "t.csv").read_bytes()
    (tmp_path / name).unlink()
    assert cli_json(*arguments) == cli_json(*arguments)


@pytest.mark.parametrize(
    "title", ["instability_free", "safe_limit_exceeded", "!stable", "stable_no", "almost stable"]
)
def test_a_polar_title_with_an_unknown_word_is_asked_about(table, title):
    rows = table[["a", "b"]].assign(**{title: 1 * (table["margin"] > 0)})
    with pytest.raises(tsa.TsabenchError, match="--unstable=0 or --unstable=1"):
        tsa.sample_significance(rows, title, **QUICK)


def test_a_named_index_is_no_input(table, tmp_path):
    rows = table[["a", "b", "Status"]].set_index(table["b"].rename("hour").iloc[::-1])
    rows.to_parquet(tmp_path / "t.parquet")
    for source in (rows, tmp_path / "t.parquet"):
        assert tsa.sample_significance(source, "Status", **QUICK).used == ["a", "b"]


@pytest.mark.parametrize(("factor", "offset"), [(1, 1e8), (1e-12, 0), (1e-60, 0), (1e40, 0)])
def test_a_columns_unit_and_offset_do_not_change_the_scores(table, factor, offset):
    rows = table[["a", "b", "Status"]]
    plain, moved = (
        tsa.sample_significance(each, "Status", **QUICK).ssi
        for each in (rows, rows.assign(a=rows["a"] * factor + offset))
    )
    np.testing.assert_allclose(moved, plain, atol=1e-3)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_only_an_unedited_annotation_of_the_same_cells_is_replaced(table, tmp_path, ending):
    rows, source, out = table[:40], tmp_path / f"t.{ending}", tmp_path / f"t_ssi.{ending}"
    save, read = getattr(pd.DataFrame, f"to_{ending}"), getattr(pd, f"read_{ending}")
    words = ["annotate", source, "--label", "Status", "--keep", "0.5"]
    save(rows, source, index=False)
    cli_json(*words)
    cli_json(*words)
    ours, written = read(out), out.read_bytes()
    for edited in (ours.assign(checked=1), ours[1:], ours.assign(a=0)):
        save(edited, out, index=False)
        assert "is not replaced" in cli_error(*words)
    out.write_bytes(written)
    save(table[40:80], source, index=False)
    assert "is not replaced" in cli_error(*words)
    assert out.read_bytes() == written


def test_a_version_keeps_its_last_zero_in_parquet(table, tmp_path):
    versions = {"ver": "1.10", "build": [f"1.{k}" for k in range(2, 32)]}
    rows = table[["a", "b", "Status"]][:30].assign(**versions)
    rows.to_csv(tmp_path / "t.csv", index=False, float_format="%.5f")
    cli_json("annotate", tmp_path / "t.csv", "--label", "Status", "--out", tmp_path / "t.parquet")
    assert pd.read_parquet(tmp_path / "t.parquet")[list(rows)].to_dict() == rows.to_dict()
