"""The innermost loop of scoring: one state's Gaussians against a few frames, in 16-bit integers.

numba's vectoriser does not find the processor's multiply-and-add of 16-bit pairs, which does twice the
work of a float32 one on half the memory. So the loop is written in LLVM's portable vector types.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

GAUSSIANS, FRAMES, VALUES = 8, 4, 4
"""A tile scores this many Gaussians on this many frames, taking this many values at a step."""

_SHORT, _INT, _LONG, _FLOAT = ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
_LANES = FRAMES * VALUES


class _Vectors:
    """Shorthand for building vector instructions."""

    def __init__(self, builder: Any) -> None:
        self.builder = builder

    def load(self, array: Any, index: Any, element: Any, count: int) -> Any:
        address = self.builder.gep(array.data, [index])
        return self.builder.load(
            self.builder.bitcast(address, ir.VectorType(element, count).as_pointer()), align=1
        )

    def prefetch(self, array: Any, index: Any) -> None:
        address = self.builder.gep(array.data, [index])
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(self.builder.module, kind, "llvm.prefetch.p0")
        self.builder.call(function, [address, _INT(0), _INT(3), _INT(1)])

    def pick(self, vector: Any, lanes: Any, other: Any = None) -> Any:
        places = ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes))
        return self.builder.shuffle_vector(vector, vector if other is None else other, places)

    def add_pairs(self, vector: Any) -> Any:
        return self.builder.add(*(self.pick(vector, range(first, vector.type.count, 2)) for first in (0, 1)))

    def widen(self, vector: Any) -> Any:
        return self.builder.sext(vector, ir.VectorType(_INT, vector.type.count))

    def larger(self, a: Any, b: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(">", a, b), a, b)

    def join(self, vectors: list[Any]) -> Any:
        while len(vectors) > 1:
            lanes = range(2 * vectors[0].type.count)
            vectors = [self.pick(a, lanes, b) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
        return vectors[0]

    def over_gaussians(self, combine: Any, vector: Any) -> Any:
        """(GAUSSIANS × FRAMES,) -> (FRAMES,)"""
        while (size := vector.type.count) > FRAMES:
            vector = combine(self.pick(vector, range(size // 2)), self.pick(vector, range(size // 2, size)))
        return vector

    def exp(self, x: Any) -> Any:
        """For x ≤ 0, within 2e-4: a 32nd power of the series. The clamp keeps slow subnormal numbers away."""
        b = self.builder
        y = b.fmul(self.larger(x, x.type(-16.0)), x.type(1 / 32))
        y = b.fadd(b.fadd(y, x.type(1.0)), b.fmul(b.fmul(y, y), x.type(0.5)))
        for _ in range(5):
            y = b.fmul(y, y)
        return y

    def log(self, x: Any) -> Any:
        """Within 2e-4: the exponent, and the series of artanh for the mantissa."""
        b, whole = self.builder, ir.VectorType(_INT, x.type.count)
        bits = b.bitcast(x, whole)
        exponent = b.sitofp(b.sub(b.lshr(bits, whole(23)), whole(127)), x.type)
        mantissa = b.bitcast(b.or_(b.and_(bits, whole(0x7FFFFF)), whole(0x3F800000)), x.type)
        z = b.fdiv(b.fsub(mantissa, x.type(1.0)), b.fadd(mantissa, x.type(1.0)))
        series = x.type(2 / 5)
        for term in (2 / 3, 2.0):
            series = b.fadd(b.fmul(series, b.fmul(z, z)), x.type(term))
        return b.fadd(b.fmul(series, z), b.fmul(exponent, x.type(0.6931472)))


def _generate(context: Any, b: Any, signature: Any, arguments: Any) -> Any:
    weights, terms, block, block_scales, out = (
        context.make_array(kind)(context, b, value)
        for kind, value in zip(signature.args[:5], arguments[:5], strict=True)
    )
    first, last, then, row = arguments[5:]
    v, steps = _Vectors(b), b.extract_value(block.shape, 0)
    column, halves = ir.VectorType(_FLOAT, FRAMES), ir.VectorType(_INT, _LANES // 2)
    by_frame, by_gaussian = [*range(FRAMES)] * GAUSSIANS, sorted([*range(GAUSSIANS)] * FRAMES)
    top, total = (cgutils.alloca_once_value(b, column(value)) for value in (-1e30, 0.0))

    with cgutils.for_range(b, last, start=first) as tile:
        sums = [cgutils.alloca_once_value(b, halves(0)) for _ in range(GAUSSIANS)]
        following = b.add(tile.index, _LONG(1))
        following = b.select(b.icmp_signed("<", following, last), following, then)
        with cgutils.for_range(b, steps) as step:
            v.prefetch(weights, b.mul(b.add(b.mul(following, steps), step.index), _LONG(GAUSSIANS)))
            frames = v.widen(v.load(block, b.mul(step.index, _LONG(FRAMES)), _SHORT, _LANES))
            start = b.mul(b.add(b.mul(tile.index, steps), step.index), _LONG(GAUSSIANS))
            for gaussian, running in enumerate(sums):
                packed = v.load(weights, b.add(start, _LONG(gaussian)), _LONG, 1)
                spread = b.bitcast(v.pick(packed, [0] * FRAMES), ir.VectorType(_SHORT, _LANES))
                b.store(b.add(b.load(running), v.add_pairs(b.mul(frames, v.widen(spread)))), running)
        products = v.join([b.load(running) for running in sums])
        while products.type.count > GAUSSIANS * FRAMES:
            products = v.add_pairs(products)
        scales, constants = (
            v.pick(
                v.load(terms, b.add(b.mul(tile.index, _LONG(2 * GAUSSIANS)), _LONG(at)), _FLOAT, GAUSSIANS),
                by_gaussian,
            )
            for at in (0, GAUSSIANS)
        )
        scales = b.fmul(scales, v.pick(v.load(block_scales, _LONG(0), _FLOAT, FRAMES), by_frame))
        scores = b.fadd(b.fmul(b.sitofp(products, scales.type), scales), constants)
        highest = v.larger(v.over_gaussians(v.larger, scores), b.load(top))
        added = v.over_gaussians(b.fadd, v.exp(b.fsub(scores, v.pick(highest, by_frame))))
        b.store(b.fadd(b.fmul(b.load(total), v.exp(b.fsub(b.load(top), highest))), added), total)
        b.store(highest, top)

    address = b.bitcast(b.gep(out.data, [b.mul(row, _LONG(FRAMES))]), column.as_pointer())
    b.store(b.fadd(b.load(top), v.log(b.load(total))), address, align=1)
    return context.get_dummy_value()


@intrinsic  # type: ignore[untyped-decorator]
def score_tiles(
    _: Any,
    weights: Any,
    terms: Any,
    block: Any,
    block_scales: Any,
    out: Any,
    first: Any,
    last: Any,
    then: Any,
    row: Any,
) -> Any:
    """Put in `out[row]`, for each frame of `block`, the log of the summed Gaussians of tiles `first:last`.

    All arrays are contiguous. `weights` is (tiles, steps, GAUSSIANS) and `block` (steps, FRAMES), in
    64-bit words that each hold `VALUES` numbers. A Gaussian's score is their product, times its scale and
    the frame's, plus its constant. `terms` (tiles, 2, GAUSSIANS) holds the scales and constants, and `out`
    is (rows, FRAMES). The tile `then` is fetched from memory meanwhile.
    """
    return types.void(weights, terms, block, block_scales, out, *[types.int64] * 4), _generate
