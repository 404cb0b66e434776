"""Random streams that depend only on the seed and on what they are for."""

import hashlib
from collections.abc import Callable

import numpy as np

Randoms = Callable[[str], np.random.Generator]
"""Gives the stream of a name."""


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """The stream for one purpose, such as ("train", "fault place", row, attempt)."""
    key = hashlib.sha256("/".join(map(str, (seed, *purpose))).encode()).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(key[:16])))


def streams(seed: int, split: str, *place: int) -> Randoms:
    """The named streams of one place in a split, such as a row and its attempt.

    Each call starts its stream afresh, so no draw depends on which others were made.
    """
    return lambda name: stream(seed, split, name, *place)
