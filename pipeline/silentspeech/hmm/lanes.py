"""Sixteen float32 values as one number inside a kernel.

LLVM maps these to whatever vectors the processor has. Rows of 30 to 180 values are too short for its
automatic vectoriser, which spends them on prologues and remainders. Places count elements from the start
of a contiguous float32 array, and are not checked.
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from silentspeech.arrays import Floats

LANES = 16
_LINE_BYTES = 4 * LANES
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))
_operation = cast(Callable[[Any], Callable[..., Any]], intrinsic)


def whole_lanes(count: int) -> int:
    """`count`, rounded up to a multiple of `LANES`."""
    return -(-count // LANES) * LANES


def aligned(make: Callable[..., Floats], *shape: int) -> Floats:
    """`np.zeros` or `np.empty` that start on a cache line, so that no vector straddles two."""
    size = math.prod(map(int, shape))
    room = make(size + LANES, np.float32)
    start = -room.ctypes.data % _LINE_BYTES // 4
    return room[start : start + size].reshape(shape)


def _pointer(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), _VECTOR.as_pointer())


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(
        vector, vector, ir.Constant(ir.VectorType(ir.IntType(32), len(order)), order)
    )


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _fold(builder: Any, vector: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        halves = (_shuffle(builder, vector, list(range(start, start + half))) for start in (0, half))
        vector = combine(builder, *halves)
    return builder.extract_element(vector, ir.IntType(32)(0))


@_operation
def load(_: Any, array: Any, place: Any) -> Any:
    """The lanes from `place` on."""
    return _lanes(array, types.intp), lambda c, b, s, v: b.load(_pointer(c, b, s, v), align=4)


@_operation
def store(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    """Write the lanes from `place` on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _pointer(context, builder, signature, values), align=4)

    return types.void(array, types.intp, _lanes), emit


@_operation
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Start bringing the lanes at `place` into the cache. The place may lie outside the array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(_pointer(context, builder, signature, values), cgutils.voidptr_t)
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, word(0), word(2), word(1)])  # to read, into level 2, as data

    return types.void(array, types.intp), emit


@_operation
def spread(_: Any, value: Any) -> Any:
    """`value` in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), values[0], ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * LANES)

    return _lanes(types.float32), emit


@_operation
def add(_: Any, left: Any, right: Any) -> Any:
    """`left + right`."""
    return _lanes(_lanes, _lanes), lambda c, b, s, v: b.fadd(*v)


@_operation
def subtract(_: Any, left: Any, right: Any) -> Any:
    """`left - right`."""
    return _lanes(_lanes, _lanes), lambda c, b, s, v: b.fsub(*v)


@_operation
def divide(_: Any, left: Any, right: Any) -> Any:
    """`left / right`."""
    return _lanes(_lanes, _lanes), lambda c, b, s, v: b.fdiv(*v)


@_operation
def multiply(_: Any, left: Any, right: Any) -> Any:
    """`left * right`."""
    return _lanes(_lanes, _lanes), lambda c, b, s, v: b.fmul(*v)


@_operation
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend`, in one instruction where there is one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32"), values
        )

    return _lanes(_lanes, _lanes, _lanes), emit


@_operation
def maximum(_: Any, left: Any, right: Any) -> Any:
    """The larger value in each lane."""
    return _lanes(_lanes, _lanes), lambda c, b, s, v: _larger(b, *v)


@_operation
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""
    return types.float32(_lanes), lambda c, b, s, v: _fold(b, v[0], ir.IRBuilder.fadd)


@_operation
def largest(_: Any, lanes: Any) -> Any:
    """The largest of the lanes."""
    return types.float32(_lanes), lambda c, b, s, v: _fold(b, v[0], _larger)
