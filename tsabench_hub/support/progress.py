"""Messages and progress bars, always on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
_LINES_IN_A_LOG, _WORTH_A_LINE_S = 5, 5


def say(message: str) -> None:
    """Tell the user something that is not a result."""
    _console.print(message)


def duration(seconds: float) -> str:
    """A rough length of time."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.2g} min" if seconds < 600 else f"{seconds / 60:.0f} min"


@contextmanager
def progress(
    what: str,
    total: int,
    done: int = 0,
    shown: bool = True,
    left_s: Callable[[], float] | None = None,
) -> Iterator[Callable[[], None]]:
    """A function to call after each of `total` pieces of work. A log gets a few plain lines.

    `left_s` gives the time that they state, where the caller knows better than the mean rate.
    """
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    live = shown and (_console.is_terminal or _console.is_jupyter)
    with Progress(*columns, console=_console, disable=not live, redirect_stdout=False) as bar:
        task = bar.add_task(what, total=total, completed=done)
        state = bar.tasks[task]

        def advance() -> None:
            bar.advance(task)
            count = int(state.completed)
            if live or count % -(-total // _LINES_IN_A_LOG):
                return
            left = left_s() if left_s else (state.elapsed or 0) / (count - done) * (total - count)
            if left > _WORTH_A_LINE_S:
                say(f"{what}: {count / total:.0%}, about {duration(left)} left")

        yield advance
