"""The site, driven in Chromium from a file."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from hub_standin import Repository
from markdown_it import MarkdownIt
from playwright.sync_api import expect, sync_playwright
from support import ROOT, cli_error, cli_json

import tsabench_hub as tsa
from tsabench_hub.scoring.results.result import Entrant

SCRIPT, FORMULA = "<script>alert(1)</script> | [x](http://a.example)", "=1+1"


@pytest.fixture(scope="module")
def results(tmp_path_factory, tiny):
    folder = tmp_path_factory.mktemp("results")
    for k, name in enumerate([SCRIPT, FORMULA, "plain", "w" * 80]):

        def model(x, k=k):
            spread = np.ptp(x[:, 9:12], axis=1)
            return {"p_unstable": spread > 0.9 + 0.35 * k, "margin_s": 0.1 * (k + 1) - 0.2 * spread}

        result = tsa.score(model, "tiny")
        entrant = Entrant(
            name=name, authors=name, description=name, links=["https://paper.example/?a=1&b"]
        )
        submission = result.submission.model_copy(
            update={"kind": "onnx", "latency_ms": 0.1 * (5 - k), "location": name}
        )
        result = result.model_copy(update={"entrant": entrant, "submission": submission})
        result.save(folder / result.file_name)
    return folder


@pytest.fixture(scope="module")
def site(results, tmp_path_factory):
    return Path(
        cli_json("leaderboard", "--results", results, "--out", tmp_path_factory.mktemp("site"))[
            "path"
        ]
    )


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, site):
    page, surprises = browser.new_page(), []
    page.on("console", lambda message: surprises.append(message.text))
    page.on("pageerror", lambda error: surprises.append(error))
    page.on("dialog", lambda dialog: surprises.append(dialog.message))
    page.on(
        "request", lambda request: request.url.startswith("file:") or surprises.append(request.url)
    )
    page.goto(site.as_uri())
    yield page
    page.close()
    assert surprises == []


def column(page, position):
    cells = page.locator(f"[role=tabpanel]:visible .ranking tbody td:nth-child({position})")
    return [float(cell.get_attribute("data-value")) for cell in cells.all()]


def test_the_table_starts_best_first_and_sorts_by_mouse_and_keyboard(page):
    assert column(page, 3) == sorted(set(column(page, 3)), reverse=True)
    page.get_by_role("button", name="Latency, ms").click()
    assert column(page, 7) == pytest.approx([0.2, 0.3, 0.4, 0.5])
    page.keyboard.press("Enter")
    assert column(page, 7) == pytest.approx([0.5, 0.4, 0.3, 0.2])
    expect(page.locator("[role=tabpanel]:visible [aria-sort=descending]")).to_have_text(
        "Latency, ms"
    )


def test_tabs_work_by_mouse_keyboard_and_link(page):
    page.get_by_role("tab", name="margin").click()
    expect(page.get_by_role("tabpanel")).to_contain_text("Mean absolute error")
    assert column(page, 3) == sorted(column(page, 3))
    page.reload()
    expect(page.get_by_role("tab", selected=True)).to_contain_text("margin")
    for key in ("Tab", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.get_by_role("tab", selected=True)).to_be_focused()
    expect(page.get_by_role("tabpanel")).to_contain_text("Balanced accuracy")


def test_names_stay_text_on_the_page_and_in_the_download(page):
    entry = page.locator("[role=tabpanel]:visible details", has_text="<script>")
    entry.locator("summary").press("Enter")
    expect(entry.locator(".name")).to_have_text(SCRIPT)
    expect(entry.locator("pre")).to_contain_text(f"'--file={SCRIPT}'")
    assert page.locator("script").count() == 1
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text().splitlines()))
    assert {SCRIPT, "'=1+1"} < {row["name"] for row in rows} == {row["authors"] for row in rows}
    assert [float(row["balanced_accuracy"]) for row in rows] == pytest.approx(
        column(page, 3), abs=1e-6
    )


def test_names_stay_text_in_markdown(site):
    html = (
        MarkdownIt("commonmark")
        .enable("table")
        .render(site.with_name("LEADERBOARD.md").read_text())
    )
    assert "<td>&lt;script&gt;alert(1)&lt;/script&gt; | [x](http://a.example)</td>" in html
    assert "<a " not in html


def test_a_phone_shows_the_leader_without_scrolling_sideways(page):
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator(".leader:visible")).to_be_in_viewport()
    assert page.locator(".score:visible").first.bounding_box()["x"] < 300


def test_light_and_dark_both_have_contrast(page):
    def brightness(part):
        colour = page.locator("body").evaluate(f"body => getComputedStyle(body).{part}")
        return np.mean([int(n) for n in colour[4:-1].split(",")])

    for scheme, sign in (("light", 1), ("dark", -1)):
        page.emulate_media(color_scheme=scheme)
        assert sign * (brightness("backgroundColor") - brightness("color")) > 180


@pytest.mark.parametrize("name", ["index.html", "LEADERBOARD.md", "tiny-v1-snapshot-status.csv"])
def test_someone_elses_file_is_not_written_over(results, tmp_path, name):
    (tmp_path / name).write_text("# Leaderboard of mine")
    assert f"{name} exists and is not an earlier output" in cli_error(
        "leaderboard", "--results", results, "--out", tmp_path
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["# Leaderboard of mine"]


def test_the_site_goes_to_a_static_space_that_is_private_by_default(hub, results, site):
    command = ["leaderboard", "--results", results, "--out", site.parent, "--publish"]
    assert cli_json(*command, "lab/board")["private"]
    files = hub.repos["lab/board"].files()
    assert (files["index.html"], b"sdk: static" in files["README.md"]) == (site.read_bytes(), True)
    assert not cli_json(*command, "lab/open", "--public")["private"]
    assert "Pass --public" in cli_error(*command, "lab/open")


STARTER = {
    "index.html": b"<h1>Welcome to your static Space!</h1><p>You can modify this app directly</p>",
    "README.md": b"---\nsdk: static\n---\n\nCheck out the configuration reference at https://x\n",
    "style.css": b"body {}",
}


@pytest.fixture
def space(hub):
    hub.repos["lab/board"] = Repository(private=True)
    return hub.repos["lab/board"]


@pytest.mark.parametrize(
    "own",
    [{"index.html": b"<h1>Our lab</h1>"}, {"README.md": b"# Ours"}, {"LEADERBOARD.md": b"# Ours"}],
)
def test_a_space_with_other_content_is_not_written_over(space, results, tmp_path, own):
    space.commit(STARTER | own)
    words = ["--results", results, "--out", tmp_path, "--publish", "lab/board"]
    assert "has other content" in cli_error("leaderboard", *words)
    assert space.files() == STARTER | own


def test_publishing_again_removes_only_our_own_stale_tables(space, results, tmp_path):
    space.commit(STARTER)
    words = ["--out", tmp_path, "--publish", "lab/board"]
    cli_json("leaderboard", "--results", results, *words)
    added = {"data.csv": b"a,b", "README.md": space.files()["README.md"] + b"Our notes."}
    space.commit(space.files() | added)
    cli_json("leaderboard", "--results", ROOT / "tests/stored/results", *words)
    assert added.items() < space.files().items()
    tables = {name for name in space.files() if name.endswith(".csv")}
    assert tables == {"data.csv", "stored-v1-snapshot-status.csv"}
    space.commit(space.files() | {"tiny-v1-snapshot-status.csv": b"mine"})
    assert "has its own tiny-v1" in cli_error("leaderboard", "--results", results, *words)
