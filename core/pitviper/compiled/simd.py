"""Vectors of 16 numbers, or of 64 small ones, as values inside kernels.

These are LLVM's generic vector types, which it lowers to whatever the processor has. Arrays are
C-contiguous and addressed by flat index, and nothing is bounds-checked. Numba's disk cache does
not notice edits to this file: run `make clean` after changing it.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from pitviper.compiled.jit import kernel

LANES = 16
BYTE_LANES = 64

_INT32 = ir.IntType(32)
_HALVES = range(8), range(8, LANES)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int = LANES) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


@kernel
def empty_aligned(count: int) -> NDArray[np.int32]:
    """Room for 4-byte numbers, from a cache line on. Vectors across two lines are slow."""
    array = np.empty(count + LANES, np.int32)
    start = (64 - array.ctypes.data % 64) % 64 // 4
    return array[start : start + count]


def _operation(define: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(define))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """The address of `array[index]`, for a call that starts with those two arguments."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [context.cast(builder, arguments[1], signature.args[1], types.intp)])


def _call(builder: Any, name: str, result: Any, arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    """`array[index : index + 16]`. Smaller integers are widened to 32 bits."""
    widen = array.dtype.bitwidth < 32

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = context.get_value_type(Vector(array.dtype))
        address = builder.bitcast(_address(context, builder, signature, arguments), stored.as_pointer())
        loaded = builder.load(address, align=1, typ=stored)
        if not widen:
            return loaded
        return (builder.sext if array.dtype.signed else builder.zext)(loaded, ir.VectorType(_INT32, LANES))

    return Vector(types.int32 if widen else array.dtype)(array, index), emit


@_operation
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """`array[index : index + 16] = vector`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], builder.bitcast(address, arguments[2].type.as_pointer()), align=1)

    return types.void(array, index, Vector(array.dtype, vector.lanes)), emit


@_operation
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start fetching `array[index]` from memory. An index outside the array is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        for_reading, keep_in_all_caches, as_data = _INT32(0), _INT32(3), _INT32(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, for_reading, keep_in_all_caches, as_data])

    return types.void(array, index), emit


@_operation
def splat(_: Any, number: Any) -> Any:
    """The number in every lane: 64 of them, if it has 8 or 16 bits."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        empty = context.get_value_type(signature.return_type)(ir.Undefined)
        return _lanes(builder, builder.insert_element(empty, arguments[0], _INT32(0)), [0] * lanes)

    lanes = BYTE_LANES if number.bitwidth < 32 else LANES
    return Vector(number, lanes)(number), emit


@_operation
def add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    """`total + left * right`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        base, *factors = arguments
        if total.dtype == types.float32:
            return _call(builder, f"llvm.fmuladd.v{LANES}f32", base.type, [*factors, base])
        return builder.add(base, builder.mul(*factors))

    return total(total, total, total), emit


@_operation
def minimum(_: Any, left: Any, right: Any) -> Any:
    """The lesser of two integers, in each lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.icmp_signed("<", *arguments), *arguments)

    return left(left, left), emit


@_operation
def as_floats(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], context.get_value_type(signature.return_type))

    return Vector(types.float32)(vector), emit


@_operation
def reaching(_: Any, floats: Any, floor: Any) -> Any:
    """A number whose bit i is set if lane i is at least the floor's."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">=", *arguments), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(floats, floats), emit


@_operation
def lowest_bit(_: Any, bits: Any) -> Any:
    """Its place, in a number that is not 0."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(1))


@_operation
def load_bytes(_: Any, array: Any, index: Any) -> Any:
    """`array[index : index + 64]`, as they are."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = context.get_value_type(signature.return_type)
        address = builder.bitcast(_address(context, builder, signature, arguments), stored.as_pointer())
        return builder.load(address, align=1, typ=stored)

    return Vector(types.uint8, BYTE_LANES)(array, index), emit


@_operation
def widen(_: Any, vector: Any) -> Any:
    """Bytes as 16-bit integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(arguments[0], context.get_value_type(signature.return_type))

    return Vector(types.uint16, vector.lanes)(vector), emit


def _unsigned(name: str) -> Callable[..., Any]:
    def define(_: Any, left: Any, right: Any) -> Any:
        typed = f"llvm.{name}.v{left.lanes}i{left.dtype.bitwidth}"
        return left(left, left), lambda _, builder, __, values: _call(builder, typed, values[0].type, values)

    return _operation(define)


# Between two vectors of unsigned integers. Sums and differences stop at the ends of the type's range.
clamped_sum, clamped_difference = _unsigned("uadd.sat"), _unsigned("usub.sat")
greater, lesser = _unsigned("umax"), _unsigned("umin")


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    @_operation
    def apply(_: Any, left: Any, right: Any) -> Any:
        return left(left, left), lambda context, builder, _, values: getattr(builder, instruction)(*values)

    def choose(left: Any, right: Any) -> Callable[..., Any] | None:
        if left != Vector(types.int32):
            return None
        if right == left:
            return lambda left, right: apply(left, right)
        return lambda left, right: apply(left, splat(np.int32(right)))

    overload(symbol, strict=False)(choose)


# Between integer vectors, or one of those and a number.
_define_operator(operator.add, "add")
_define_operator(operator.sub, "sub")
_define_operator(operator.and_, "and_")
_define_operator(operator.or_, "or_")
_define_operator(operator.lshift, "shl")
_define_operator(operator.rshift, "lshr")


@_operation
def subset_sum(_: Any, sums: Any, subsets: Any) -> Any:
    """`sums[subsets & 15]`, where `sums[i]` adds up those of four integers whose bit is set in i."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table, indices = arguments
        _, _, features = context.codegen().magic_tuple()
        if "+avx512f" in features:
            return _permute(builder, table, indices)
        if "+avx2" in features:
            return _permute_halves(builder, table, indices)
        # LLVM would make a permutation one lane at a time here, which is slower than adding.
        total = table.type(None)
        for bit in (1, 2, 4, 8):
            total = _add_if(builder, total, indices, bit, _lanes(builder, table, [bit] * LANES))
        return total

    return sums(sums, sums), emit


@_operation
def look_up(_: Any, table: Any, indices: Any) -> Any:
    """`table[indices & 15]`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        entries, places = arguments
        _, _, features = context.codegen().magic_tuple()
        if "+avx512f" in features or "+avx2" not in features:
            return _permute(builder, entries, places)
        low, high = (_permute_among(builder, entries, half, places) for half in _HALVES)
        return builder.select(_has_bit(builder, places, 8), high, low)

    return table(table, table), emit


def _permute(builder: Any, table: Any, indices: Any) -> Any:
    """LLVM makes one instruction of this, where the vector fits in a register."""
    count = table.type.count
    wrapped, result = builder.and_(indices, table.type([count - 1] * count)), table.type(ir.Undefined)
    for lane in map(_INT32, range(count)):
        entry = builder.extract_element(table, builder.extract_element(wrapped, lane))
        result = builder.insert_element(result, entry, lane)
    return result


def _permute_halves(builder: Any, table: Any, indices: Any) -> Any:
    """A register holds the eight sums of three integers, and the fourth is added apart."""
    joined = _permute_among(builder, table, _HALVES[0], indices)
    return _add_if(builder, joined, indices, 8, _lanes(builder, table, [8] * LANES))


def _permute_among(builder: Any, table: Any, entries: range, indices: Any) -> Any:
    """By the low three bits of the indices, among eight of the table's entries."""
    eight = _lanes(builder, table, entries)
    low, high = (_permute(builder, eight, _lanes(builder, indices, half)) for half in _HALVES)
    return builder.shuffle_vector(low, high, table.type(list(range(LANES))))


def _add_if(builder: Any, total: Any, indices: Any, bit: int, addend: Any) -> Any:
    return builder.add(total, builder.select(_has_bit(builder, indices, bit), addend, total.type(None)))


def _has_bit(builder: Any, vector: Any, bit: int) -> Any:
    return builder.icmp_signed("!=", builder.and_(vector, vector.type([bit] * LANES)), vector.type(None))


def _lanes(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INT32, len(lanes))(list(lanes)))
