"""Random streams that depend only on the seed and on what they are for."""

import hashlib

import numpy as np


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """The stream for one purpose, such as ("train", "fault", row, attempt)."""
    key = hashlib.sha256("/".join(map(str, (seed, *purpose))).encode()).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(key[:16])))


class Streams:
    """The named streams of one place in a split, such as a row and its attempt."""

    def __init__(self, seed: int, split: str, *place: int) -> None:
        self._seed, self._split, self._place = seed, split, place
        self.opened: dict[str, np.random.Generator] = {}

    def __call__(self, name: str) -> np.random.Generator:
        if name not in self.opened:
            self.opened[name] = stream(self._seed, self._split, name, *self._place)
        return self.opened[name]
