"""Publishes a stored version to the Hugging Face Hub, as one commit and a tag."""

import contextlib
import re
from dataclasses import dataclass, replace
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import HfHubHTTPError, RepositoryNotFoundError
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils.sha import git_hash

from tsabench_hub.registry.build.builder import locked
from tsabench_hub.registry.damage import damaged_files, repair_advice
from tsabench_hub.registry.hub.client import TIMEOUT_S, check_repository, with_hub
from tsabench_hub.registry.hub.download import download
from tsabench_hub.registry.locator import hub_repository, stored_version
from tsabench_hub.registry.manifest import CARD, Manifest, read_manifest
from tsabench_hub.registry.store import MANIFEST, Slot, version_key
from tsabench_hub.support.errors import TsabenchError, examples
from tsabench_hub.support.files import PathLike, sha256

_KIND = "dataset"


@dataclass(frozen=True)
class Publication:
    """What was done: `published`, `already published`, or in a dry run `would publish`."""

    status: str
    repo: str
    tag: str
    private: bool
    files: int
    bytes: int


def publish(
    dataset: PathLike,
    *,
    repo: str | None = None,
    version: str | None = None,
    public: bool = False,
    dry_run: bool = False,
    store: PathLike | None = None,
) -> Publication:
    """Push a stored version and tag it vX.Y.Z. From then on it can never change.

    A new repository is private unless `public`. After any failure, calling again finishes the job.
    """
    found = stored_version(dataset, version, store)
    assert found.folder
    if not (repo := hub_repository(found.manifest.name, repo)):
        raise TsabenchError("Say where to publish: --repo OWNER/NAME, or set TSABENCH_NAMESPACE.")
    check_repository(repo)
    folder = found.folder.absolute()
    slot = Slot.holding(folder, found.manifest.name, found.manifest.version)
    with locked(slot) if slot else contextlib.nullcontext():
        manifest = read_manifest(folder / MANIFEST)
        if public and not manifest.recipe.get("licence"):
            raise TsabenchError(
                f"{manifest.label} has no licence. To make it public, add one, such as licence = "
                '"CC-BY-4.0", to the recipe and build again. '
                "A released version needs a new patch number."
            )
        if damaged := damaged_files(manifest, folder):
            raise TsabenchError(
                f"{folder}: nothing was published: {examples(damaged)}. "
                + repair_advice(manifest, folder)
            )
        return with_hub(repo, _Publisher(repo, folder, manifest, public, dry_run).run)


class _Publisher:
    """Each attempt starts from what the Hub holds, so a lost reply does no harm."""

    def __init__(
        self, repo: str, folder: Path, manifest: Manifest, public: bool, dry_run: bool
    ) -> None:
        self._api, self._repo, self._manifest = HfApi(), repo, manifest
        self._slot = Slot.holding(folder, manifest.name, manifest.version)
        self._public, self._dry_run = public, dry_run
        self._tag, self._tagging = f"v{manifest.version}", False
        self._files = {name: folder / name for name in (*manifest.files, MANIFEST)}

    def run(self) -> Publication:
        api, repo = self._api, self._repo
        size = sum(path.stat().st_size for path in self._files.values())
        report = Publication(
            "would publish", repo, self._tag, not self._public, len(self._files), size
        )
        try:
            info = api.repo_info(repo, repo_type=_KIND, timeout=TIMEOUT_S)
        except RepositoryNotFoundError:
            if self._dry_run:
                return report
            api.create_repo(repo, repo_type=_KIND, private=not self._public, exist_ok=True)
            info = api.repo_info(repo, repo_type=_KIND, timeout=TIMEOUT_S)
        report = replace(report, private=bool(info.private))
        refs = api.list_repo_refs(repo, repo_type=_KIND)
        if any(tag.name == self._tag for tag in refs.tags):
            self._require_ours(self._tag, f"already has {self._tag} with other content")
            if not self._dry_run:
                self._freeze()
            return replace(report, status="published" if self._tagging else "already published")
        if not (info.private or self._public):
            raise TsabenchError(f"{repo} is public. Pass --public to write to it.")
        heads = {branch.name: branch.target_commit for branch in refs.branches}
        branch, head = "main", heads["main"]
        held = self._held_at(head)
        if held and version_key(held.version) > version_key(self._manifest.version):
            # The repository's page keeps showing the newest version.
            branch = f"release-{self._manifest.version}"
            if branch in heads:
                head, held = heads[branch], self._held_at(heads[branch])
            elif not self._dry_run:
                api.create_branch(repo, branch=branch, revision=head, repo_type=_KIND)
        committed = held is not None and held.version == self._manifest.version
        if committed:
            self._require_ours(head, f"holds another build of {self._tag}, which is not yet tagged")
        if self._dry_run:
            return report
        if not committed:
            head = self._commit(branch, head, held)
        self._require_ours(head, "does not hold the files that were sent")
        self._create_tag(head)
        return replace(report, status="published")

    def _create_tag(self, commit: str) -> None:
        """The tag publishes the version, so until the Hub may have it the version is a draft."""
        self._tagging, before = True, self._slot.notes if self._slot else {}
        self._freeze()  # First, since the tag may land without our hearing so.
        try:
            self._api.create_tag(self._repo, tag=self._tag, revision=commit, repo_type=_KIND)
        except HfHubHTTPError as error:
            if self._slot and error.response.is_client_error:
                self._slot.note(
                    released=before.get("released", False), repos=before.get("repos", [])
                )
            raise

    def _freeze(self) -> None:
        if self._slot:
            repos = {self._repo, *self._slot.notes.get("repos", [])}
            self._slot.note(released=True, repos=sorted(repos))

    def _tree(self, revision: str) -> dict[str, RepoFile]:
        tree = self._api.list_repo_tree(
            self._repo, recursive=True, revision=revision, repo_type=_KIND
        )
        return {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}

    def _held_at(self, commit: str) -> Manifest | None:
        """The version at a commit. A repository that holds anything else is not written over."""
        paths = set(self._tree(commit))
        if MANIFEST not in paths:
            if CARD in paths and not _has_text(download(self._repo, CARD, commit)):
                paths.remove(CARD)
            if others := sorted(paths - {".gitattributes"}):
                raise TsabenchError(f"{self._repo} holds other files: {examples(others)}.")
            return None
        held = read_manifest(download(self._repo, MANIFEST, commit))
        if held.name != self._manifest.name:
            raise TsabenchError(f"{self._repo} holds {held.name}, not {self._manifest.name}.")
        return held

    def _commit(self, branch: str, parent: str, held: Manifest | None) -> str:
        stale = set(held.files if held else ()) & set(self._tree(parent)) - set(self._files)
        operations: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, path) for name, path in self._files.items()),
            *(CommitOperationDelete(name) for name in sorted(stale)),
        ]
        return self._api.create_commit(
            self._repo,
            operations,
            commit_message=f"Publish {self._manifest.label}",
            repo_type=_KIND,
            revision=branch,
            parent_commit=parent,
        ).oid

    def _require_ours(self, revision: str, otherwise: str) -> None:
        tree = self._tree(revision)
        if differing := [n for n, path in self._files.items() if not _same(tree.get(n), path)]:
            raise TsabenchError(
                f"{self._repo} {otherwise} ({examples(differing)}). A published version never "
                "changes: raise the version in the recipe."
            )


def _has_text(card: Path) -> bool:
    """Whether a card has more than the header that the Hub writes for a new repository."""
    return bool(re.sub(rb"(?s)\A\s*---\s.*?\n---", b"", card.read_bytes()).strip())


def _same(remote: RepoFile | None, local: Path) -> bool:
    if remote is None:
        return False
    return (
        remote.lfs.sha256 == sha256(local)
        if remote.lfs
        else remote.blob_id == git_hash(local.read_bytes())
    )
