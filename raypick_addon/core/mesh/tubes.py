"""Hair as a thin tube around each curve.

As in Cycles, a curve is the Catmull-Rom spline through its keys, and a span is the part between
two of them. Each span is cut into straight pieces, with a ring of vertices where two pieces meet.
"""

import math
from typing import NamedTuple

import numpy as np

from ..geometry.intersector import cross, dot
from ..numeric.arrays import Floats, Ints, chunks, expand, gather
from .thickened import MAX_TRIANGLES, Thickened, TooLargeError, roundest

# The numbers of sides to choose from. The outline of a square is off by 8% of the radius on
# average, and that of a hexagon by 4%.
SIDES = 4, 6, 8, 12
# A span gets fewer pieces where they stay within this fraction of the radius from the curve. The
# mean deviation is about a third of it.
MAX_DEVIATION = 0.15
# Each curve's rings are turned by this much more, or parallel hairs would all look wider from one
# side than from another.
GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))


class Strands(NamedTuple):
    """Curves, of which number i has the keys from `starts[i]` up to `starts[i + 1]`.

    `keys` is (4, k), with x, y, z and the radius. A span has at most `max_pieces`. If that is 1,
    the curves are polylines.
    """

    keys: Floats
    starts: Ints
    max_pieces: int

    def spans(self, curves: Ints, keys: Ints) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the (4, n) terms of the cubics that begin at some keys, from the constant up."""
        first, last = gather(self.starts, curves), gather(self.starts, curves + 1) - 1
        before, start, end, after = (
            gather(self.keys, (keys + step).clip(first, last)) for step in (-1, 0, 1, 2)
        )
        chord, leaving, arriving = end - start, (end - before) / 2, (after - start) / 2
        return start, leaving, 3 * chord - 2 * leaving - arriving, leaving + arriving - 2 * chord


def _pieces(strands: Strands, curves: Ints) -> Ints:
    """Return how many pieces the span that begins at each key needs, or 0 if it has no length."""
    counts = np.empty(len(curves), np.int32)
    for chunk in chunks(len(curves)):
        start, linear, square, cubic = strands.spans(
            curves[chunk], np.arange(chunk.start, chunk.stop)
        )
        chord = (linear + square + cubic)[:3]
        following = gather(strands.keys, np.arange(chunk.start, chunk.stop) + 1)
        # A chord misses a curve by an eighth of its second derivative across the chord.
        bends = [cross(each, chord) for each in (2 * square[:3], 2 * square[:3] + 6 * cubic[:3])]
        miss = np.sqrt(np.maximum(*(dot(each, each) for each in bends)) / dot(chord, chord)) / 8
        needed = np.sqrt(miss / (MAX_DEVIATION * (start[3] + following[3]) / 2))
        pieces = np.fmin(np.ceil(np.fmax(needed, 1)), strands.max_pieces)
        counts[chunk] = np.where((following[:3] != start[:3]).any(axis=0), pieces, 0)
    counts[strands.starts[1:][np.diff(strands.starts) > 0] - 1] = 0  # No span begins at a tip.
    return counts


def _within_limit(pieces: Ints, starts: Ints, curves: Ints) -> tuple[Ints, Ints]:
    """Return the pieces and the rings that begin at each key, with fewer if there are too many.

    First the spans get fewer pieces. Then keys are passed over, so that a piece has several spans.
    """
    limit = MAX_TRIANGLES // (2 * SIDES[0])
    while pieces.sum(dtype=np.int64) > limit and pieces.max() > 1:
        pieces = np.minimum(pieces, pieces.max() // 2)
    # A key that begins no piece has a ring too, which may end the piece before it.
    rings, stride = np.maximum(pieces, 1), 1
    while pieces.sum(dtype=np.int64) > limit:
        if len(starts) - 1 > limit:
            raise TooLargeError(f"it has {len(starts) - 1:,} curves, and the limit is {limit:,}")
        stride *= 2
        keys = np.arange(len(curves))
        is_kept = ((keys - starts[curves]) % stride == 0) | (keys + 1 == starts[curves + 1])
        pieces, rings = pieces * is_kept, rings * is_kept
    return pieces, rings


def _frames(tangents: Floats) -> tuple[Floats, Floats]:
    """Return two (3, n) unit vectors across each tangent (Duff and others, JCGT 2017)."""
    length = np.sqrt(dot(tangents, tangents))
    x, y, z = np.where(length > 0, tangents / length, np.array([[0], [0], [1]], np.float32))
    sign = np.copysign(np.float32(1), z)
    a = -1 / (sign + z)
    b = x * y * a
    return np.array([1 + sign * x * x * a, sign * b, -sign * x]), np.array(
        [b, sign + y * y * a, -y]
    )


class Tubes(Thickened):
    """`is_coarse` says that the curves were too many to get all the pieces that they need."""

    @np.errstate(all="ignore")
    def __init__(self, strands: Strands, ids: Ints | None = None) -> None:
        self._strands = strands
        sizes = np.diff(strands.starts)
        key_curves = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        needed = _pieces(strands, key_curves)
        pieces, ring_counts = _within_limit(needed, strands.starts, key_curves)
        self.is_coarse = pieces is not needed
        piece_count = int(pieces.sum(dtype=np.int64))
        self._sides = roundest({sides: 2 * sides * piece_count for sides in SIDES})

        ring_keys, steps = expand(np.zeros_like(pieces), ring_counts)
        # Ring i is `_along[i]` of the way from the key `_keys[i]` to the next.
        self._keys = ring_keys.astype(np.int32)
        self._along = (steps / gather(ring_counts, ring_keys)).astype(np.float32)
        self._curves = gather(key_curves, ring_keys)
        starts = np.flatnonzero(gather(pieces, ring_keys)).astype(np.int32)
        faces = np.repeat(gather(self._curves, starts), 2 * self._sides)
        super().__init__(self._rings(), self._triangles(starts), faces, len(sizes), ids)

    def _rings(self) -> Floats:
        """Return the (3, ring · side) vertices. Each ring is turned to line up with the last."""
        sides = self._sides
        # With the circle's perimeter, a polygon has its mean width too.
        widening = math.pi / (sides * math.sin(math.pi / sides))
        positions = np.empty((3, len(self._keys), sides), np.float32)
        last_across, last_phase = np.zeros((3, 1), np.float32), 0.0
        for chunk in chunks(len(self._keys)):
            curves, t = self._curves[chunk], self._along[chunk]
            start, linear, square, cubic = self._strands.spans(curves, self._keys[chunk])
            axis = start + t * (linear + t * (square + t * cubic))
            across, other = _frames((linear + t * (2 * square + 3 * t * cubic))[:3])
            previous = np.hstack([last_across, across[:, :-1]])
            twists = np.nan_to_num(np.arctan2(dot(previous, other), dot(previous, across)))
            phases = last_phase + np.cumsum(twists, dtype=np.float64)
            last_across, last_phase = across[:, -1:], phases[-1]
            phases = ((phases + GOLDEN_ANGLE * curves) % math.tau).astype(np.float32)
            radii = np.maximum(axis[3], 0) * widening
            cos, sin = radii * np.cos(phases), radii * np.sin(phases)
            across, other = cos * across + sin * other, cos * other - sin * across
            for side in range(sides):
                angle = math.tau * side / sides
                offset = math.cos(angle) * across + math.sin(angle) * other
                positions[:, chunk, side] = axis[:3] + offset
        return positions.reshape(3, -1)

    def _triangles(self, rings: Ints) -> Ints:
        """Return the (3, n) triangles that join each of some rings to the next."""
        sides = self._sides
        here = np.arange(sides, dtype=np.int32)
        beside = np.roll(here, -1)
        pattern = np.hstack([(here, beside, here + sides), (beside, beside + sides, here + sides)])
        return np.asarray(pattern[:, None] + sides * rings[:, None]).reshape(3, -1)

    @property
    def nbytes(self) -> int:
        arrays = self._keys, self._along, self._curves, self._strands.keys
        return super().nbytes + sum(each.nbytes for each in arrays)

    def fractions(self, vertices: Ints) -> Floats:
        rings = vertices // self._sides
        curves, starts = self._curves[rings], self._strands.starts
        spans = self._keys[rings] - starts[curves] + self._along[rings]
        return np.asarray(spans / (starts[curves + 1] - starts[curves] - 1))

    def centers(self, faces: Ints, fractions: Floats) -> Floats:
        starts = self._strands.starts
        t, spans = np.modf(fractions.clip(0, 1) * (starts[faces + 1] - starts[faces] - 1))
        start, linear, square, cubic = self._strands.spans(faces, starts[faces] + spans.astype(int))
        if self._strands.max_pieces == 1:
            return np.asarray(start + t * (linear + square + cubic))[:3]
        return np.asarray(start + t * (linear + t * (square + t * cubic)))[:3]

    def spread(self, values: Floats) -> Floats:
        if values.dtype.kind == "f":
            start, end = gather(values, self._keys), gather(values, self._keys + 1)
            at_rings = start + self._along * (end - start)
        else:
            at_rings = gather(values, self._keys + (self._along > 0.5))
        return np.repeat(at_rings, self._sides, axis=1)

    def outward(self) -> Floats:
        rings = self.positions.reshape(3, -1, self._sides)
        return np.asarray(rings - rings.mean(axis=2, keepdims=True)).reshape(3, -1)
