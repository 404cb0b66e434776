"""Compiles traces to SIMD machine code. All of the simulator's low-level code is here.

Memory is one array, [row, lane], with a scenario in each lane. A kernel is a list of traces, and
each stretch of alike traces becomes one loop over a table of their rows and constants. Lanes never
mix, so a scenario's result does not depend on its lane or its neighbours.
"""

import hashlib
import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from tsabench_hub.dynamics.engine.tracer import Operation, Trace
from tsabench_hub.support.arrays import Array, Floats
from tsabench_hub.support.cache import read_cached, write_cached
from tsabench_hub.support.compilation import cache_folder

LANES = 16
_ALIGNMENT = 64
# Without AVX-512's registers, a trace this long spills less when it takes half the lanes at once.
_LONG_TRACE = 100
_INDEX = ir.IntType(64)
_KERNEL = ir.FunctionType(ir.VoidType(), [ir.DoubleType().as_pointer()])
_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_LOGIC = {"bitwise_and": "and_", "bitwise_or": "or_"}
_INTRINSICS = {"sqrt": "sqrt", "absolute": "fabs", "exp": "exp", "log": "log"}


def allocate(rows: int) -> Floats:
    """Zeroed memory for kernels, aligned for vector loads."""
    spare = np.zeros(rows * LANES + _ALIGNMENT // 8)
    skip = -spare.ctypes.data % _ALIGNMENT // 8
    return spare[skip : skip + rows * LANES].reshape(rows, LANES)


def _call(typing_context: Any, address: Any, memory: Any) -> Any:
    """From Numba code, run the kernel at `address` on `memory`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(memory)(context, builder, arguments[1]).data
        builder.call(builder.inttoptr(arguments[0], _KERNEL.as_pointer()), [data])

    return numba.types.void(address, memory), generate


call: Any = intrinsic(_call)


class _Loop(NamedTuple):
    operations: list[Operation]
    offsets: Array
    constants: Floats


class MachineCode:
    """Compiled kernels. Their `addresses` are valid while this object lives.

    The code is kept on disk under a hash of the traces themselves, so it is never stale.
    """

    def __init__(self, kernels: Mapping[str, Sequence[Trace]], rows: Mapping[Hashable, int]):
        loops = {name: list(_loops(traces, rows)) for name, traces in kernels.items()}
        cpu = _cpu()
        target = llvm.Target.from_default_triple().create_target_machine(*cpu, jit=True)
        key = hashlib.sha256(repr((cpu, target.triple, numba.__version__, *loops)).encode())
        for kernel in loops.values():
            key.update(repr([(loop.operations, len(loop.offsets)) for loop in kernel]).encode())
            key.update(b"".join(table.tobytes() for _, *tables in kernel for table in tables))
        path = cache_folder() / f"{key.hexdigest()}.o"
        if (code := read_cached(path)) is None:
            code = target.emit_object(
                llvm.parse_assembly(str(_emit_module(loops, "+avx512f" in cpu[1])))
            )
            write_cached(path, code)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.addresses = {name: self._engine.get_function_address(name) for name in kernels}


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


def _loops(traces: Sequence[Trace], rows: Mapping[Hashable, int]) -> Iterator[_Loop]:
    for operations, group in itertools.groupby(traces, lambda trace: trace.operations):
        if operations:
            alike = list(group)
            offsets = np.array([[rows[row] * LANES for row in t.rows] for t in alike], np.int32)
            yield _Loop(operations, offsets, np.array([t.constants for t in alike]))


def _emit_module(kernels: Mapping[str, list[_Loop]], wide: bool) -> Any:
    module = ir.Module()
    for name, loops in kernels.items():
        builder = ir.IRBuilder(ir.Function(module, _KERNEL, name).append_basic_block())
        for loop in loops:
            passes = 1 if wide or len(loop.operations) < _LONG_TRACE else 2
            _emit_loop(builder, *loop, passes)
        builder.ret_void()
    return module


def _emit_loop(
    builder: Any, operations: list[Operation], offsets: Array, constants: Floats, passes: int
) -> None:
    width = LANES // passes
    vector = ir.VectorType(ir.DoubleType(), width)
    before, body = builder.block, builder.append_basic_block()
    builder.branch(body)
    builder.position_at_end(body)
    counter = builder.phi(_INDEX)
    item, part = builder.udiv(counter, _INDEX(passes)), builder.urem(counter, _INDEX(passes))
    memory = builder.gep(builder.function.args[0], [builder.mul(part, _INDEX(width))])
    offset = _table(builder, item, offsets, ir.IntType(32))
    constant = _table(builder, item, constants, ir.DoubleType())

    def pointer(slot: int) -> Any:
        element = builder.gep(memory, [offset(slot)])
        return builder.bitcast(element, vector.as_pointer())

    values: list[Any] = []
    for name, *operands in operations:
        if name == "load":
            value = builder.load(pointer(operands[0]), align=_ALIGNMENT)
        elif name == "store":
            value = builder.store(values[operands[1]], pointer(operands[0]), align=_ALIGNMENT)
        elif name == "constant":
            first = builder.insert_element(vector(ir.Undefined), constant(operands[0]), _INDEX(0))
            value = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), width)(None))
        else:
            value = _emit_operation(builder, name, [values[operand] for operand in operands])
        values.append(value)
    following, after = builder.add(counter, _INDEX(1)), builder.append_basic_block()
    counter.add_incoming(_INDEX(0), before)
    counter.add_incoming(following, body)
    builder.cbranch(
        builder.icmp_unsigned("<", following, _INDEX(passes * len(offsets))), body, after
    )
    builder.position_at_end(after)


def _table(builder: Any, counter: Any, table: Array, element: Any) -> Any:
    """A function that reads a column of `table` in the loop's current line."""
    data = ir.ArrayType(ir.IntType(8), table.nbytes)(bytearray(table.tobytes()))
    stored = ir.GlobalVariable(builder.module, data.type, builder.module.get_unique_name("table"))
    stored.initializer, stored.global_constant, stored.linkage = data, True, "private"
    stored.align = 8
    start = builder.mul(counter, _INDEX(table.shape[1]))
    line = builder.gep(builder.bitcast(stored, element.as_pointer()), [start])

    def read(column: int) -> Any:
        if (table[:, column] == table[0, column]).all():
            return element(table[0, column].item())
        return builder.load(builder.gep(line, [_INDEX(column)]))

    return read


def _emit_operation(builder: Any, name: str, operands: list[Any]) -> Any:
    if name in _ARITHMETIC:
        return getattr(builder, _ARITHMETIC[name])(*operands, flags=["contract"])
    if name in _COMPARISONS:
        return builder.fcmp_ordered(_COMPARISONS[name], *operands)
    if name in _LOGIC:
        return getattr(builder, _LOGIC[name])(*operands)
    if name in _INTRINSICS:
        vector = operands[0].type
        symbol = f"llvm.{_INTRINSICS[name]}.v{vector.count}f64"
        function = builder.module.globals.get(symbol) or ir.Function(
            builder.module, ir.FunctionType(vector, [vector]), symbol
        )
        return builder.call(function, operands)
    if name in ("minimum", "maximum"):  # A NaN in the first operand comes through.
        first, second = operands
        beaten = builder.fcmp_ordered(">" if name == "minimum" else "<", first, second)
        return builder.select(beaten, second, first)
    if name == "where":
        return builder.select(*operands)
    if name == "negative":
        return builder.fneg(*operands)
    raise TypeError(f"np.{name} cannot be used in a model's equations.")
