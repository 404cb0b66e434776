"""Random streams that depend only on the seed and on what they are for."""

import hashlib

import numpy as np


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """The stream for one purpose, such as ("train", "fault", row, attempt)."""
    key = hashlib.sha256("/".join(map(str, (seed, *purpose))).encode()).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(key[:16])))
