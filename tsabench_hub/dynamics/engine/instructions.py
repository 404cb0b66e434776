"""Writes loops over traces as LLVM vector instructions."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from tsabench_hub.dynamics.engine.elementary import FUNCTIONS
from tsabench_hub.dynamics.engine.tracer import Operation, Trace
from tsabench_hub.support.arrays import Array

ALIGNMENT = 64
KERNEL = ir.FunctionType(ir.VoidType(), [ir.IntType(8).as_pointer()])
# Without AVX-512's registers, a trace this long spills less on 64 bytes of lanes at a time.
_LONG_TRACE = 100
_SERIES_LENGTH = 20
_INDEX = ir.IntType(64)
_ARITHMETIC = {"add": "fadd", "subtract": "fsub", "multiply": "fmul", "divide": "fdiv"}
_COMPARISONS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_PLAIN = {
    "bitwise_and": "and_",
    "bitwise_or": "or_",
    "invert": "not_",
    "where": "select",
    "negative": "fneg",
}
_INTRINSICS = {"sqrt": "sqrt", "absolute": "fabs"}


class Loop(NamedTuple):
    """Alike traces: their operations, and a line of `rows` and of `constants` for each."""

    operations: list[Operation]
    rows: Array
    constants: Array


def module_text(kernels: Mapping[str, list[Loop]], dtype: Any, lanes: int, wide: bool) -> str:
    """A function for each kernel. `wide` says whether the CPU has AVX-512."""
    module, kind = ir.Module(), np.finfo(dtype)
    for name, loops in kernels.items():
        builder = ir.IRBuilder(ir.Function(module, KERNEL, name).append_basic_block())
        for loop in loops:
            length = sum(_SERIES_LENGTH if o[0] in FUNCTIONS else 1 for o in loop.operations)
            width = lanes if wide or length < _LONG_TRACE else min(lanes, 512 // kind.bits)
            _Writer(builder, kind, width).loop(loop, lanes)
        builder.ret_void()
    return str(module)


def _totals(loop: Loop) -> list[int]:
    """The slots of rows that every trace writes, such as a sum. They can stay in registers."""
    stored = dict.fromkeys(operation[1] for operation in loop.operations if operation[0] == "store")
    return [slot for slot in stored if len(loop.rows) > 1 and not np.ptp(loop.rows[:, slot])]


@functools.cache
def _series(name: str, count: int, kind: Any) -> Trace:
    """An elementary function of the rows 0 to `count` - 1, as simpler operations."""
    trace = Trace()
    trace[count] = FUNCTIONS[name](*(trace[k] for k in range(count)), kind)
    return trace


class _Writer:
    """Instructions on `width` lanes at once."""

    def __init__(self, builder: Any, kind: Any, width: int) -> None:
        self._builder, self._kind, self._width = builder, kind, width
        self._number = ir.FloatType() if kind.bits == 32 else ir.DoubleType()
        self._vector = ir.VectorType(self._number, width)
        self._bits = ir.VectorType(ir.IntType(kind.bits), width)
        # Fused products round differently, and only some CPUs have them. In single precision that
        # would be enough to move a CCT from one machine to the next.
        self._flags = [] if kind.bits == 32 else ["contract"]

    def loop(self, loop: Loop, lanes: int) -> None:
        builder, passes = self._builder, lanes // self._width
        start = builder.bitcast(builder.function.args[0], self._number.as_pointer())
        align = min(ALIGNMENT, self._width * self._kind.bits // 8)

        def pointer(base: Any, offset: Any) -> Any:
            return builder.bitcast(builder.gep(base, [offset]), self._vector.as_pointer())

        homes = {
            slot: pointer(start, _INDEX(int(loop.rows[0, slot]) * lanes))
            for slot in (_totals(loop) if passes == 1 else [])
        }
        first = {slot: builder.load(home, align=align) for slot, home in homes.items()}
        before, body = builder.block, builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        counter, carried = builder.phi(_INDEX), {slot: builder.phi(self._vector) for slot in homes}
        held = dict(carried)
        item, part = builder.udiv(counter, _INDEX(passes)), builder.urem(counter, _INDEX(passes))
        memory = builder.gep(start, [builder.mul(part, _INDEX(self._width))])
        offset = self._table(item, (loop.rows * lanes).astype(np.int32), ir.IntType(32))
        constant = self._table(item, loop.constants.astype(self._kind.dtype), self._number)

        def load(slot: int) -> Any:
            return held.get(slot) or builder.load(pointer(memory, offset(slot)), align=align)

        def store(slot: int, value: Any) -> None:
            if slot in held:
                held[slot] = value
            else:
                builder.store(value, pointer(memory, offset(slot)), align=align)

        self._trace(loop.operations, load, store, lambda slot: self._spread(constant(slot)))
        following, after = builder.add(counter, _INDEX(1)), builder.append_basic_block()
        entries = [
            (counter, _INDEX(0), following),
            *((carried[k], first[k], held[k]) for k in held),
        ]
        for phi, at_first, later in entries:
            phi.add_incoming(at_first, before)
            phi.add_incoming(later, body)
        more = builder.icmp_unsigned("<", following, _INDEX(passes * len(loop.rows)))
        builder.cbranch(more, body, after)
        builder.position_at_end(after)
        for slot, home in homes.items():
            builder.store(held[slot], home, align=align)

    def _trace(
        self,
        operations: list[Operation],
        load: Callable[[int], Any],
        store: Callable[[int, Any], Any],
        constant: Callable[[int], Any],
    ) -> Any:
        """Returns the last operation's value."""
        values: list[Any] = []
        for name, *operands in operations:
            if name == "load":
                values.append(load(operands[0]))
            elif name == "store":
                values.append(store(operands[0], values[operands[1]]))
            elif name == "constant":
                values.append(constant(operands[0]))
            else:
                values.append(self._operation(name, [values[operand] for operand in operands]))
        return values[-1]

    def _spread(self, number: Any) -> Any:
        first = self._builder.insert_element(self._vector(ir.Undefined), number, _INDEX(0))
        everywhere = ir.VectorType(ir.IntType(32), self._width)(None)
        return self._builder.shuffle_vector(first, first, everywhere)

    def _table(self, item: Any, table: Array, element: Any) -> Callable[[int], Any]:
        """A function that reads a column of `table` in the loop's current line."""
        builder, varies = self._builder, (table != table[0]).any(axis=0)
        kept, position = table[:, varies], np.cumsum(varies) - 1
        data = ir.ArrayType(ir.IntType(8), kept.nbytes)(bytearray(kept.tobytes()))
        name = builder.module.get_unique_name("table")
        stored = ir.GlobalVariable(builder.module, data.type, name)
        stored.initializer, stored.global_constant, stored.linkage = data, True, "private"
        stored.align = 8
        start = builder.mul(item, _INDEX(kept.shape[1]))
        line = builder.gep(builder.bitcast(stored, element.as_pointer()), [start])

        def read(column: int) -> Any:
            if not varies[column]:
                return element(table[0, column].item())
            return builder.load(builder.gep(line, [_INDEX(int(position[column]))]))

        return read

    def _operation(self, name: str, operands: list[Any]) -> Any:
        builder = self._builder
        if name in _ARITHMETIC:
            return getattr(builder, _ARITHMETIC[name])(*operands, flags=self._flags)
        if name in _COMPARISONS:
            return builder.fcmp_ordered(_COMPARISONS[name], *operands)
        if name in _PLAIN:
            return getattr(builder, _PLAIN[name])(*operands)
        if name in _INTRINSICS:
            symbol = f"llvm.{_INTRINSICS[name]}.v{self._width}f{self._kind.bits}"
            function = builder.module.globals.get(symbol) or ir.Function(
                builder.module, ir.FunctionType(self._vector, [self._vector]), symbol
            )
            return builder.call(function, operands)
        if name in ("minimum", "maximum"):  # A NaN in the first operand comes through.
            first, second = operands
            beaten = builder.fcmp_ordered(">" if name == "minimum" else "<", first, second)
            return builder.select(beaten, second, first)
        if name in ("two_to", "exponent"):
            return self._on_exponent(name, *operands)
        if name in FUNCTIONS:
            series = _series(name, len(operands), self._kind)
            return self._trace(
                series.operations,
                operands.__getitem__,
                lambda _, value: value,
                lambda slot: self._vector(series.constants[slot]),
            )
        raise TypeError(f"np.{name} cannot be used in a model's equations.")

    def _on_exponent(self, name: str, value: Any) -> Any:
        """2 to a whole number, or the whole part of a positive number's binary logarithm.

        A whole number that is added to 2 ** (the digits of the mantissa) lands in the last bits.
        """
        builder, digits = self._builder, self._bits(int(self._kind.nmant))
        large, bias = 2.0**self._kind.nmant, self._kind.maxexp - 1
        if name == "two_to":
            bits = builder.bitcast(builder.fadd(value, self._vector(large + bias)), self._bits)
            return builder.bitcast(builder.shl(bits, digits), self._vector)
        field = builder.lshr(builder.bitcast(value, self._bits), digits)
        joined = builder.or_(field, builder.bitcast(self._vector(large), self._bits))
        return builder.fsub(builder.bitcast(joined, self._vector), self._vector(large + bias))
