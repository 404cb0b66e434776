"""Compiles traces to SIMD machine code, and lays out the memory on which it runs.

Memory is one array, [row, lane], with a scenario in each lane. A kernel is a list of traces, and
each stretch of alike traces becomes one loop over a table of their rows and constants. Lanes never
mix, so a scenario's result does not depend on its lane or its neighbours.
"""

import hashlib
import itertools
import threading
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.extending import intrinsic

from tsabench_hub.dynamics.engine.instructions import ALIGNMENT, KERNEL, Loop, module_text
from tsabench_hub.dynamics.engine.tracer import Trace
from tsabench_hub.support.arrays import Array
from tsabench_hub.support.cache import cache_folder, read_cached, write_cached

LANES = 16
_COMPILING = threading.Lock()


class Layout(NamedTuple):
    """A precision, and how many scenarios run side by side."""

    dtype: str
    lanes: int

    @property
    def time_decimals(self) -> int:
        """To how many decimals a time in seconds can be trusted."""
        return 8 if self.dtype == "float64" else 5

    @property
    def row_bytes(self) -> int:
        return self.lanes * np.dtype(self.dtype).itemsize


DOUBLE, SINGLE = Layout("float64", LANES), Layout("float32", LANES)
ALONE = Layout("float64", 1)
"""For one run, which would leave all other lanes idle."""


def allocate(rows: int, layout: Layout = DOUBLE) -> Array:
    """Zeroed memory for kernels, aligned for vector loads."""
    size = rows * layout.row_bytes
    spare = np.zeros(size + ALIGNMENT, np.uint8)
    skip = -spare.ctypes.data % ALIGNMENT
    return spare[skip : skip + size].view(layout.dtype).reshape(rows, layout.lanes)


def _call(typing_context: Any, address: Any, memory: Any) -> Any:
    """From Numba code, run the kernel at `address` on `memory`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(memory)(context, builder, arguments[1]).data
        kernel = builder.inttoptr(arguments[0], KERNEL.as_pointer())
        builder.call(kernel, [builder.bitcast(data, KERNEL.args[0])])

    return numba.types.void(address, memory), generate


call: Any = intrinsic(_call)


class MachineCode:
    """Kernels, compiled for each layout at its first use. Their addresses live as long as this.

    The code is kept on disk under a hash of the traces themselves, so it is never stale.
    """

    def __init__(self, kernels: Mapping[str, Sequence[Trace]], rows: Mapping[Hashable, int]):
        self._loops = {name: list(_loops(traces, rows)) for name, traces in kernels.items()}
        key = hashlib.sha256(repr(list(self._loops)).encode())
        for kernel in self._loops.values():
            key.update(repr([(loop.operations, len(loop.rows)) for loop in kernel]).encode())
            key.update(b"".join(table.tobytes() for _, *tables in kernel for table in tables))
        self.key = key.hexdigest()
        self._loaded: dict[Layout, tuple[dict[str, int], Any]] = {}

    def addresses_for(self, layout: Layout) -> dict[str, int]:
        with _COMPILING:
            if layout not in self._loaded:
                self._loaded[layout] = self._load(layout)
        return self._loaded[layout][0]

    def _load(self, layout: Layout) -> tuple[dict[str, int], Any]:
        cpu = _cpu()
        target = llvm.Target.from_default_triple().create_target_machine(*cpu, jit=True)
        key = repr((self.key, layout, cpu, target.triple, numba.__version__))
        path = cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()}.o"
        if (code := read_cached(path)) is None:
            text = module_text(self._loops, *layout, wide="+avx512f" in cpu[1])
            write_cached(path, code := target.emit_object(llvm.parse_assembly(text)))
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target)
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        return {name: engine.get_function_address(name) for name in self._loops}, engine


def _cpu() -> tuple[str, str]:
    """This CPU and its features, or those that NUMBA_CPU_NAME and NUMBA_CPU_FEATURES ask for."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    settings: Any = numba.config
    features = settings.CPU_FEATURES
    return (
        settings.CPU_NAME or llvm.get_host_cpu_name(),
        llvm.get_host_cpu_features().flatten() if features is None else features,
    )


def _loops(traces: Sequence[Trace], rows: Mapping[Hashable, int]) -> Iterator[Loop]:
    for operations, group in itertools.groupby(traces, lambda trace: trace.operations):
        if operations:
            alike = list(group)
            used = np.array([[rows[row] for row in t.rows] for t in alike], np.int32)
            yield Loop(operations, used, np.array([t.constants for t in alike]))
