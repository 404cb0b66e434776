"""Ends a command promptly on Ctrl-C or SIGTERM, and removes its temporary folders."""

import contextlib
import os
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn

_GRACE_S = 1.2
_SHOW_CURSOR = b"\x1b[?25h"
_temporary: set[str] = set()


@contextlib.contextmanager
def temporary_folder() -> Iterator[Path]:
    """A folder that is removed after the block, even if the command has to be ended by force."""
    with tempfile.TemporaryDirectory(prefix="tsabench-") as name:
        _temporary.add(name)
        try:
            yield Path(name)
        finally:
            _temporary.remove(name)


@contextlib.contextmanager
def interruptible() -> Iterator[None]:
    """Raise KeyboardInterrupt on any signal to stop, so that the block cleans up after itself.

    Python runs a handler only between its own instructions, and a pool waits for its threads. So a
    watcher ends the process if the block is still running after a moment.
    """
    offered = (getattr(signal, name, None) for name in ("SIGINT", "SIGTERM", "SIGHUP"))
    numbers = [n for n in offered if n and signal.getsignal(n) != signal.SIG_IGN]  # As nohup does.
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # Another signal must not cut the cleaning short.
            raise KeyboardInterrupt

    def watch() -> None:
        with listener:
            while news := listener.recv(1):
                if news[0] in numbers:
                    time.sleep(_GRACE_S)
                    _end(news[0])

    listener, notifier = socket.socketpair()
    notifier.setblocking(False)
    threading.Thread(target=watch, daemon=True).start()
    earlier_fd = signal.set_wakeup_fd(notifier.fileno())
    earlier = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        if received:
            with contextlib.suppress(OSError):
                sys.stdout.flush()
            _end(received[0])
        for number, handler in earlier.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(earlier_fd)
        notifier.close()


def _end(number: int) -> NoReturn:
    for name in list(_temporary):
        shutil.rmtree(name, ignore_errors=True)
    with contextlib.suppress(OSError):
        if os.isatty(2):  # A progress bar hides it.
            os.write(2, _SHOW_CURSOR)
    os._exit(128 + number)
