"""Sixteen float32 values as one number inside a kernel.

Rows of 30 to 180 values are too short for LLVM's automatic vectoriser, which spends them on prologues and
remainders: plain numba loops make `ssi train` at the paper's scale 13% slower, and round otherwise.
An `index` counts elements from the start of a contiguous float32 array, and is not checked.
"""

import math
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from silentspeech.arrays import Floats
from silentspeech.hmm.simd.instructions import FLOAT, INT, Vectors

LANES = 16
_LINE_BYTES = 4 * LANES
_VECTOR = ir.VectorType(FLOAT, LANES)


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
    memory = make(size + LANES, np.float32)
    start = -memory.ctypes.data % _LINE_BYTES // 4
    return memory[start : start + size].reshape(shape)


def _at(context: Any, builder: Any, signature: Any, values: Any) -> tuple[Any, Any]:
    """The array and the index that are an operation's first two arguments."""
    return context.make_array(signature.args[0])(context, builder, values[0]), values[1]


def _reduced(builder: Any, combine: Callable[[Any, Any], Any], vector: Any) -> Any:
    return builder.extract_element(Vectors(builder).reduce(combine, vector, 1), INT(0))


@_operation
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes from `index` on."""
    return _lanes(array, types.intp), lambda c, b, s, v: Vectors(b).load(*_at(c, b, s, v), FLOAT, LANES)


@_operation
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write the lanes from `index` on."""
    return types.void(array, types.intp, _lanes), lambda c, b, s, v: Vectors(b).store(*_at(c, b, s, v), v[2])


@_operation
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing the lanes at `index`, which may lie outside the array, into the second-level cache."""
    return types.void(array, types.intp), lambda c, b, s, v: Vectors(b).prefetch(*_at(c, b, s, v), 2)


@_operation
def broadcast(_: Any, value: Any) -> Any:
    """`value` in every lane."""
    return _lanes(types.float32), lambda c, b, s, v: Vectors(b).shuffle(
        b.insert_element(_VECTOR(ir.Undefined), v[0], INT(0)), [0] * LANES
    )


@_operation
def add(_: Any, left: Any, right: Any) -> Any:
    """`left + right`."""
    return _lanes(_lanes, _lanes), lambda c, b, s, v: b.fadd(*v)


@_operation
def subtract(_: Any, left: Any, right: Any) -> Any:
    """`left - right`."""
    return _lanes(_lanes, _lanes), lambda c, b, s, v: b.fsub(*v)


@_operation
def multiply(_: Any, left: Any, right: Any) -> Any:
    """`left * right`."""
    return _lanes(_lanes, _lanes), lambda c, b, s, v: b.fmul(*v)


@_operation
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """`left * right + addend`, in one instruction where there is one."""
    name = f"llvm.fmuladd.v{LANES}f32"
    return _lanes(_lanes, _lanes, _lanes), lambda c, b, s, v: Vectors(b).call(name, _VECTOR, *v)


@_operation
def maximum(_: Any, left: Any, right: Any) -> Any:
    """The larger value in each lane."""
    return _lanes(_lanes, _lanes), lambda c, b, s, v: Vectors(b).maximum(*v)


@_operation
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""
    return types.float32(_lanes), lambda c, b, s, v: _reduced(b, b.fadd, v[0])


@_operation
def largest(_: Any, lanes: Any) -> Any:
    """The largest of the lanes."""
    return types.float32(_lanes), lambda c, b, s, v: _reduced(b, Vectors(b).maximum, v[0])
