"""LLVM's portable vector instructions, which it maps to those of the processor."""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils

INT, FLOAT = ir.IntType(32), ir.FloatType()


class Vectors:
    """Emits vector instructions through an LLVM builder. An `index` counts elements, and is not checked."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def load(self, array: Any, index: Any, element: Any, count: int) -> Any:
        """The vector of `count` elements that starts at `index` of a contiguous array."""
        return self.builder.load(self._address(array, index, ir.VectorType(element, count)), align=1)

    def store(self, array: Any, index: Any, vector: Any) -> None:
        """Write `vector` from `index` on."""
        self.builder.store(vector, self._address(array, index, vector.type), align=1)

    def call(self, name: str, result: Any, *values: Any) -> Any:
        """The result of one of LLVM's intrinsic functions."""
        kind = ir.FunctionType(result, [value.type for value in values])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, kind, name), values)

    def prefetch(self, array: Any, index: Any, locality: int) -> None:
        """Start reading `index`, which may lie outside the array, into cache level 4 - `locality`."""
        address = self._address(array, index, ir.IntType(8))
        self.call("llvm.prefetch.p0", ir.VoidType(), address, INT(0), INT(locality), INT(1))

    def shuffle(self, vector: Any, lanes: Sequence[int], other: Any = None) -> Any:
        """The chosen `lanes` of `vector` followed by `other`."""
        mask = ir.Constant(ir.VectorType(INT, len(lanes)), list(lanes))
        return self.builder.shuffle_vector(vector, vector if other is None else other, mask)

    def maximum(self, a: Any, b: Any) -> Any:
        """The larger value in each lane."""
        return self.builder.select(self.builder.fcmp_ordered(">", a, b), a, b)

    def reduce(self, combine: Callable[[Any, Any], Any], vector: Any, lanes: int) -> Any:
        """`vector` with its halves combined until only so many `lanes` are left."""
        while (size := vector.type.count) > lanes:
            vector = combine(*(self.shuffle(vector, range(at, at + size // 2)) for at in (0, size // 2)))
        return vector

    def _address(self, array: Any, index: Any, kind: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(array.data, [index]), kind.as_pointer())
