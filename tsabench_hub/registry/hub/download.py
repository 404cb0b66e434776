"""Opens a published version, pinned to its tag, with every file checked against its manifest."""

import contextlib
import functools
from collections.abc import Mapping
from pathlib import Path

import huggingface_hub
from huggingface_hub.errors import (
    CacheNotFound,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)

from tsabench_hub.registry.contents import Contents
from tsabench_hub.registry.hub.client import (
    TIMEOUT_S,
    HubUnreachableError,
    check_repository,
    with_hub,
)
from tsabench_hub.registry.manifest import FileEntry, Manifest, is_intact, read_manifest
from tsabench_hub.registry.store import MANIFEST, in_order
from tsabench_hub.support.errors import TsabenchError
from tsabench_hub.support.files import sha256


class NotPublishedError(TsabenchError):
    """The Hub says that it has no such version."""


def open_published(
    repo: str, name: str, version: str | None, preferred: str | None = None
) -> tuple[Manifest, Contents]:
    """That version. Without one, `preferred` if the repository has it, or else the newest."""
    check_repository(repo)
    if not version and (versions := _versions(repo)):
        version = preferred if preferred in versions else versions[-1]

    def fetch_manifest() -> Path:
        with contextlib.suppress(RepositoryNotFoundError, RevisionNotFoundError):
            if version:
                path = download(repo, MANIFEST, f"v{version}")
                if is_intact(path) or huggingface_hub.is_offline_mode():
                    return path
                return download(repo, MANIFEST, f"v{version}", again=True)
        raise NotPublishedError(
            f"The Hub has no {version or 'version'} at {repo}. "
            "If it is private, run `hf auth login`."
        )

    path = with_hub(repo, fetch_manifest, retry=False)
    manifest = read_manifest(path)
    if not is_intact(path):
        raise TsabenchError(
            f"{repo}: {MANIFEST} at v{version} is damaged. If you are offline, connect and load "
            "it again."
        )
    if (manifest.name, manifest.version) != (name, version):
        raise TsabenchError(f"{repo} at v{version} holds {manifest.label}, not {name} {version}.")
    commit = path.parent.name  # The cache keeps each commit's files in a folder of that name.
    fetch = functools.partial(_fetch, repo, commit, manifest.files)
    return manifest, Contents(manifest.configs, fetch)


def download(repo: str, file: str, revision: str, again: bool = False) -> Path:
    """One file of a dataset repository, through the Hub's cache."""
    return Path(
        huggingface_hub.hf_hub_download(
            repo,
            file,
            repo_type="dataset",
            revision=revision,
            force_download=again,
            etag_timeout=TIMEOUT_S,
        )
    )


def _fetch(repo: str, commit: str, files: Mapping[str, FileEntry], file: str) -> Path:
    for again in (False, True):  # The cached copy may be the damaged one.
        path = with_hub(repo, functools.partial(download, repo, file, commit, again), retry=False)
        if file in files and sha256(path) == files[file].sha256:
            return path
        if huggingface_hub.is_offline_mode():
            break
    raise TsabenchError(f"{repo}: {file} does not match its hash in the manifest.")


def _versions(repo: str) -> list[str]:
    def tags() -> list[str]:
        try:
            return [
                tag.name for tag in huggingface_hub.list_repo_refs(repo, repo_type="dataset").tags
            ]
        except RepositoryNotFoundError:
            return []

    try:
        names = with_hub(repo, tags, retry=False)
    except HubUnreachableError as unreachable:
        try:
            cached = huggingface_hub.scan_cache_dir().repos
        except CacheNotFound:
            raise unreachable from None
        names = [
            ref for r in cached if (r.repo_type, r.repo_id) == ("dataset", repo) for ref in r.refs
        ]
        if not names:
            raise
    return in_order([name[1:] for name in names if name.startswith("v")])
