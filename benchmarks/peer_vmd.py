"""Times fast-vmdpy, with its Numba path, for a fixed number of iterations."""

import json
import sys
import time

import numpy as np
from fast_vmdpy import VMD

if __name__ == "__main__":
    job = json.load(sys.stdin)
    signals = np.array(job["signals"])
    settings = (2000, 0, 5, False, 0, 1e-300)
    VMD(signals[0], *settings, max_iterations=5, use_numba=True)
    began = time.perf_counter()
    found = [VMD(x, *settings, max_iterations=job["iterations"], use_numba=True) for x in signals]
    seconds = (time.perf_counter() - began) / len(signals)
    modes = [parts[np.argsort(centres[-1])].tolist() for parts, _, centres in found]
    print(json.dumps({"seconds": seconds, "modes": modes, "history": len(found[0][2])}))
