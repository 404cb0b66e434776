"""The generator number, which rises whenever the same recipe would give other rows."""

GENERATOR = 2
# For each earlier number, the last release that has it, and that release's commit.
LAST_RELEASES = {1: ("1.0.0", "9e3ab71")}


def current() -> int:
    """This release's generator number."""
    return GENERATOR


def release_to_install(number: int) -> str:
    """Says how to get a release with that generator number, which is not this release's."""
    if number > current():
        return "Upgrade tsabench-hub."
    release, commit = LAST_RELEASES[number]
    folder = f"../tsabench-hub-{release}"
    return (
        f"Install tsabench-hub {release} in a separate virtual environment. To do so, run this in "
        f"a clone of the repository: git worktree add {folder} {commit} && "
        f"pip install -c {folder}/constraints.txt {folder}"
    )
