"""Writes the leaderboard as a static site that needs no network."""

import base64
import hashlib
from importlib import resources
from pathlib import Path

from tsabench_hub.board import charts, text, view
from tsabench_hub.scoring.results.ranks import Board
from tsabench_hub.scoring.results.rounds import Round
from tsabench_hub.support.files import PathLike, write_text
from tsabench_hub.support.ownership import check_own, has_mark, marked
from tsabench_hub.support.templates import templates

PAGE, TABLE = "index.html", "LEADERBOARD.md"
_MARKS = ('<meta name="generator" content="TSABench Hub">', text.NOTICE, ",".join(text.CSV_TITLES))


def render_site(boards: list[Board], rounds: dict[str, Round]) -> dict[str, str]:
    """The site's files, by name."""
    environment = templates("tsabench_hub.board")
    folder = resources.files("tsabench_hub.board") / "templates"
    style, script = ((folder / name).read_text("utf-8") for name in ("site.css", "site.js"))
    page = environment.get_template("site.html").render(
        boards=boards,
        rounds=rounds,
        view=view,
        charts=charts,
        rank_rule=text.RANK_RULE,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    tables = {f"{board.slug}.csv": text.csv_text(board, rounds) for board in boards}
    return {**tables, TABLE: text.markdown(boards, rounds), PAGE: page}


def is_generated(content: bytes) -> bool:
    """Whether a file starts as those of `render_site` do."""
    return has_mark(content, _MARKS)


def write_site(files: dict[str, str], folder: PathLike) -> Path:
    """Write the files, and return the page's path. Only an earlier site's files are replaced."""
    page = Path(folder).absolute() / PAGE
    for path in map(page.with_name, files):
        check_own(path, marked(*_MARKS))
    for name, content in files.items():
        write_text(page.with_name(name), content)
    return page
