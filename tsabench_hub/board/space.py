"""Publishes the site as a static Hugging Face Space."""

import re
from collections.abc import Callable
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

from tsabench_hub.board.site import PAGE, is_generated
from tsabench_hub.registry.hub.client import TIMEOUT_S, check_repository, with_hub
from tsabench_hub.support.errors import TsabenchError

_CARD = "README.md"
_HEADER = f"""---
title: TSABench Hub leaderboard
sdk: static
app_file: {PAGE}
short_description: Learned power-system stability assessment, ranked
---
"""
# What the Hub puts into a new static Space, which publishing may replace.
_STARTER_FILES = {".gitattributes", _CARD, PAGE, "style.css"}
_STARTER_TEXT = {
    PAGE: rb".*<h1>Welcome to your static Space!</h1>.*You can modify this app directly.*",
    _CARD: rb"---\n.*?\n---\s*Check out the configuration reference at \S+\s*",
}


def publish_space(files: dict[str, str], repo: str, public: bool) -> bool:
    """Put the site on a Space in one commit. Returns whether the Space is private."""
    check_repository(repo)
    api, is_new = HfApi(), False

    def work() -> bool:
        nonlocal is_new
        if not api.repo_exists(repo, repo_type="space"):
            api.create_repo(repo, repo_type="space", space_sdk="static", private=not public)
            is_new = True
        info = api.space_info(repo, timeout=TIMEOUT_S)
        if not (info.private or public):
            raise TsabenchError(f"{repo} is public. Pass --public to write to it.")

        def read(name: str) -> bytes:
            local = api.hf_hub_download(repo, name, repo_type="space", revision=info.sha)
            return Path(local).read_bytes()

        held = {file.rfilename for file in info.siblings or ()}
        is_blank = is_new or _is_untouched(held, read)
        stale = set() if is_blank else _earlier_tables(repo, held, set(files), read) - set(files)
        written = files | ({_CARD: _HEADER} if is_blank or _CARD not in held else {})
        api.create_commit(
            repo,
            [
                *(CommitOperationAdd(name, content.encode()) for name, content in written.items()),
                *map(CommitOperationDelete, sorted(stale)),
            ],
            commit_message="Update the leaderboard",
            repo_type="space",
            parent_commit=info.sha,
        )
        return bool(info.private)

    return with_hub(repo, work)


def _is_untouched(held: set[str], read: Callable[[str], bytes]) -> bool:
    return held <= _STARTER_FILES and all(
        re.fullmatch(_STARTER_TEXT[name], read(name), re.DOTALL) for name in held & {*_STARTER_TEXT}
    )


def _earlier_tables(
    repo: str, held: set[str], names: set[str], read: Callable[[str], bytes]
) -> set[str]:
    """The tables that the Space's page links to. Refuses to replace anything that is not ours."""
    page = read(PAGE) if PAGE in held else b""
    if not is_generated(page):
        raise TsabenchError(
            f"The Space {repo} has other content, which publishing would replace. "
            "Choose a new name."
        )
    tables = held & set(re.findall(r'href="([\w-]+\.csv)" download', page.decode(errors="replace")))
    for name in sorted(held & names - tables):
        if not is_generated(read(name)):
            raise TsabenchError(
                f"The Space {repo} has its own {name}, which publishing would replace. "
                "Rename that file, or choose a new Space."
            )
    return tables
