"""Publishes the site as a static Hugging Face Space."""

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi

from tsabench_hub.board.site import PAGE, TABLE
from tsabench_hub.registry.hub.client import TIMEOUT_S, check_repository, with_hub
from tsabench_hub.support.errors import TsabenchError

_HEADER = f"""---
title: TSABench Hub leaderboard
sdk: static
app_file: {PAGE}
short_description: Learned power-system stability assessment, ranked
---
"""
_STARTER_FILES = {".gitattributes", "README.md", PAGE, "style.css"}


def publish_space(files: dict[str, str], repo: str, public: bool) -> bool:
    """Put the site on a Space in one commit. Returns whether the Space is private."""
    check_repository(repo)
    api, files = HfApi(), files | {"README.md": _HEADER}

    def work() -> bool:
        api.create_repo(
            repo, repo_type="space", space_sdk="static", private=not public, exist_ok=True
        )
        info = api.space_info(repo, timeout=TIMEOUT_S)
        if not (info.private or public):
            raise TsabenchError(f"{repo} is public. Pass --public to write to it.")
        held = {file.rfilename for file in info.siblings or ()}
        if TABLE not in held and held - _STARTER_FILES:
            raise TsabenchError(f"{repo} holds another Space. Choose a new name.")
        stale = sorted(name for name in held - set(files) if name.endswith(".csv"))
        api.create_commit(
            repo,
            [
                *(CommitOperationAdd(name, content.encode()) for name, content in files.items()),
                *map(CommitOperationDelete, stale),
            ],
            commit_message="Update the leaderboard",
            repo_type="space",
            parent_commit=info.sha,
        )
        return bool(info.private)

    return with_hub(repo, work)
