"""The innermost loop of scoring: one state's Gaussians against a few frames, in 16-bit integers.

numba's vectoriser does not find the processor's multiply-and-add of 16-bit pairs, which does twice the
work of a float32 one on half the memory. So the loop is written in LLVM's portable vector types.
A float32 loop in plain numba makes `ssi decode` at the paper's scale 39% slower.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from silentspeech.hmm.simd.instructions import FLOAT, INT, Vectors

GAUSSIANS, FRAMES, VALUES = 8, 8, 4
"""A tile scores this many Gaussians on this many frames, taking this many values at a step."""

_SHORT, _LONG = ir.IntType(16), ir.IntType(64)
_LANES = GAUSSIANS * VALUES


class _TileVectors(Vectors):
    """The further vector operations that a tile needs."""

    def add_pairs(self, vector: Any) -> Any:
        return self.builder.add(
            *(self.shuffle(vector, range(first, vector.type.count, 2)) for first in (0, 1))
        )

    def widen(self, vector: Any) -> Any:
        return self.builder.sext(vector, ir.VectorType(INT, vector.type.count))

    def join(self, vectors: list[Any]) -> Any:
        while len(vectors) > 1:
            lanes = range(2 * vectors[0].type.count)
            vectors = [self.shuffle(a, lanes, b) for a, b in zip(vectors[::2], vectors[1::2], strict=True)]
        return vectors[0]

    def exp(self, x: Any) -> Any:
        """exp(x ≤ 0) within 2e-4, as a 32nd power of its series. The clamp avoids slow subnormal numbers."""
        b = self.builder
        y = b.fmul(self.maximum(x, x.type(-16.0)), x.type(1 / 32))
        y = b.fadd(b.fadd(y, x.type(1.0)), b.fmul(b.fmul(y, y), x.type(0.5)))
        for _ in range(5):
            y = b.fmul(y, y)
        return y

    def log(self, x: Any) -> Any:
        """log(x) within 2e-4, from the exponent, and the series of artanh for the mantissa."""
        b, whole = self.builder, ir.VectorType(INT, x.type.count)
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
    first, last, next_tile, row = arguments[5:]
    v, steps = _TileVectors(b), b.extract_value(block.shape, 1)
    column, halves = ir.VectorType(FLOAT, FRAMES), ir.VectorType(INT, _LANES // 2)
    by_frame, by_gaussian = [*range(FRAMES)] * GAUSSIANS, sorted([*range(GAUSSIANS)] * FRAMES)
    transposed = [frame * GAUSSIANS + gaussian for frame, gaussian in zip(by_frame, by_gaussian, strict=True)]
    top, total = (cgutils.alloca_once_value(b, column(value)) for value in (-1e30, 0.0))

    with cgutils.for_range(b, last, start=first) as tile:
        sums = [cgutils.alloca_once_value(b, halves(0)) for _ in range(FRAMES)]
        following = b.add(tile.index, _LONG(1))
        following = b.select(b.icmp_signed("<", following, last), following, next_tile)
        with cgutils.for_range(b, steps) as step:
            v.prefetch(weights, b.mul(b.add(b.mul(following, steps), step.index), _LONG(GAUSSIANS)), 3)
            start = b.mul(b.add(b.mul(tile.index, steps), step.index), _LONG(GAUSSIANS))
            gaussians = v.widen(v.load(weights, start, _SHORT, _LANES))
            for frame, running in enumerate(sums):
                packed = v.load(block, b.add(b.mul(steps, _LONG(frame)), step.index), _LONG, 1)
                repeated = b.bitcast(v.shuffle(packed, [0] * GAUSSIANS), ir.VectorType(_SHORT, _LANES))
                b.store(b.add(b.load(running), v.add_pairs(b.mul(gaussians, v.widen(repeated)))), running)
        products = v.join([b.load(running) for running in sums])
        while products.type.count > GAUSSIANS * FRAMES:
            products = v.add_pairs(products)
        products = v.shuffle(products, transposed)
        scales, constants = (
            v.shuffle(
                v.load(terms, b.add(b.mul(tile.index, _LONG(2 * GAUSSIANS)), _LONG(at)), FLOAT, GAUSSIANS),
                by_gaussian,
            )
            for at in (0, GAUSSIANS)
        )
        scales = b.fmul(scales, v.shuffle(v.load(block_scales, _LONG(0), FLOAT, FRAMES), by_frame))
        scores = b.fadd(b.fmul(b.sitofp(products, scales.type), scales), constants)
        highest = v.maximum(v.reduce(v.maximum, scores, FRAMES), b.load(top))
        added = v.reduce(b.fadd, v.exp(b.fsub(scores, v.shuffle(highest, by_frame))), FRAMES)
        b.store(b.fadd(b.fmul(b.load(total), v.exp(b.fsub(b.load(top), highest))), added), total)
        b.store(highest, top)

    v.store(out, b.mul(row, _LONG(FRAMES)), b.fadd(b.load(top), v.log(b.load(total))))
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
    next_tile: Any,
    row: Any,
) -> Any:
    """Put in `out[row]`, for each frame of `block`, the log of the summed Gaussians of tiles `first:last`.

    All arrays are contiguous. `weights` is (tiles, steps, GAUSSIANS) and `block` (FRAMES or more, steps), in
    64-bit words that each hold `VALUES` numbers. A Gaussian's score is their product, times its scale and
    the frame's, plus its constant. `terms` (tiles, 2, GAUSSIANS) holds the scales and constants, and `out`
    is (rows, FRAMES). `next_tile` is fetched from memory meanwhile.
    """
    return types.void(weights, terms, block, block_scales, out, *[types.int64] * 4), _generate
