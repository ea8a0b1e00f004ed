"""OpenCV's lens distortion as a one-to-one map of the plane, and its inverse.

The formula is of use only while the image keeps growing with the angle from the axis. Where it
folds back for good, the lens ends. But a model that OpenCV has fitted often recovers: after a dip,
or after a pole and a zero that nearly cancel, which leave a glitch a few pixels wide. A straight
line bridges such a stretch.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial

from ..numeric.arrays import Floats, Ints, Mask, chunks, gather

NEWTON_STEPS = 40
# In normalised coordinates, so about a hundred-millionth of a pixel.
TOLERANCE = 1e-11
# Slopes of the distorted radius, as multiples of its mean slope from the centre. A bridge joins
# places with a slope in this range, which is about where OpenCV's own iteration converges.
STEADY_SLOPES = 0.01, 2
# A bridge over a dip is nearly flat, so that it takes up less than a pixel or so of the image.
LEAST_BRIDGE_SLOPE = 0.002
# The other terms can move a point across a flat stretch of the radial one. So where Newton's method
# fails, it starts again from radii that are these multiples of the distorted one.
RESTARTS = 0.99, 1.01, 0.9, 1.1
# The first guess comes from a table of this many radii, at even angles from the axis.
TABLE_SIZE = 4096
# Newton's method has so many temporaries that they fit the processor's cache only at this length.
POINTS_AT_ONCE = 1 << 13


def positive_roots(coefficients: Sequence[float] | Floats) -> Floats:
    """Return the positive real roots of a polynomial, whose terms run from the constant up."""
    roots = polynomial.polyroots(coefficients)
    return np.sort(roots.real[(np.abs(roots.imag) < 1e-9) & (roots.real > 0)])


def _evaluate(coefficients: Floats, x: Floats) -> Floats | float:
    """Horner's rule, without the temporaries of numpy's own."""
    value = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        value = value * x + coefficient
    return value


class _Bridge(NamedTuple):
    """From the radius `low` to `high`, the distorted radius is `offset + slope * radius`."""

    low: float
    high: float
    offset: float
    slope: float

    def spans(self, r2: Floats) -> Mask:
        """Return which of (n,) squared radii are on it."""
        return (r2 > self.low**2) & (r2 < self.high**2)


class Radial:
    """The radial term, by which a radius r becomes r·above(r²) / below(r²).

    The polynomials run from the constant term up. With its bridges, the term rises from the centre
    to the radius `fold`, where it is `peak`. The other terms may shift that fold, but not as far as
    `max_radius`. Neither is beyond `limit`.
    """

    @np.errstate(all="ignore")
    def __init__(self, above: Sequence[float], below: Sequence[float], limit: float) -> None:
        self._above, self._below = polynomial.polytrim(above), polynomial.polytrim(below)
        # The numerator of the factor's derivative with respect to r².
        self._change = polynomial.polysub(
            polynomial.polymul(polynomial.polyder(self._above), self._below),
            polynomial.polymul(self._above, polynomial.polyder(self._below)),
        )
        slope = polynomial.polyadd(
            polynomial.polymul(self._above, self._below), 2 * polynomial.polymulx(self._change)
        )
        poles = np.sqrt(positive_roots(self._below))
        turns = np.union1d(np.sqrt(positive_roots(slope)), poles)
        self._bridges: list[_Bridge] = []
        self.fold = self._bridge(turns[turns < limit], limit)
        ends = np.concatenate([turns, np.sqrt(positive_roots(self._above)), [limit]])
        self.max_radius = float(ends[ends > self.fold].min(initial=limit))
        if self.fold in poles:
            self.max_radius = self.fold
        corners = [radius for bridge in self._bridges for radius in bridge[:2]]
        self._radii = np.union1d(_at_even_angles(self.fold), corners)
        self._distorted = self._radii * self.factor(self._radii**2)[0]
        self.peak = np.inf if self.fold in poles else float(self._distorted[-1])

    def factor(self, r2: Floats) -> tuple[Floats, Floats]:
        """Return what (n,) squared radii are scaled by, and its derivative with respect to them."""
        below = _evaluate(self._below, r2)
        factor = np.broadcast_to(_evaluate(self._above, r2) / below, r2.shape)
        change = np.broadcast_to(_evaluate(self._change, r2) / (below * below), r2.shape)
        for bridge in self._bridges:
            if (is_on := bridge.spans(r2)).any():
                excess = bridge.offset / np.sqrt(r2)
                factor = np.where(is_on, bridge.slope + excess, factor)
                change = np.where(is_on, -excess / (2 * r2), change)
        return factor, change

    def is_bridged(self, r2: Floats) -> Mask:
        """Return which of (n,) squared radii are on a bridge."""
        found = np.zeros(len(r2), bool)
        for bridge in self._bridges:
            found |= bridge.spans(r2)
        return found

    def rough_inverse(self, distorted: Floats) -> Floats:
        """Return about the radii that become those, or nearly `fold` where none does."""
        return np.asarray(np.interp(distorted, self._distorted, self._radii))

    def _bridge(self, turns: Floats, limit: float) -> float:
        """Bridge the radii at which the term stops rising. Return the first where that fails."""
        offsets = np.geomspace(1e-7, 0.1, 400)
        around_turns = np.outer(turns, np.append(1 - offsets, 1 + offsets))
        radii = np.union1d(_at_even_angles(limit), around_turns[around_turns < limit])
        factor, change = self.factor(radii * radii)
        slopes = 1 + 2 * radii * radii * change / factor
        is_steady = (factor > 0) & (slopes > STEADY_SLOPES[0]) & (slopes < STEADY_SLOPES[1])
        radii, distorted = radii[is_steady], (radii * factor)[is_steady]
        reached = 0.0
        for turn in turns.tolist():
            if turn < reached:
                continue
            last = radii.searchsorted(turn) - 1
            rises = (distorted - distorted[last]) / (radii - radii[last])
            onward = np.flatnonzero((radii > turn) & (rises > LEAST_BRIDGE_SLOPE))
            if not len(onward):
                return float(turn)
            low, reached, slope = radii[last], radii[onward[0]], rises[onward[0]]
            self._bridges.append(_Bridge(low, reached, distorted[last] - slope * low, slope))
        return limit


def _at_even_angles(limit: float) -> Floats:
    """Return radii from 0 to nearly `limit`, which may be infinite."""
    return np.tan(np.linspace(0, np.arctan(limit), TABLE_SIZE, endpoint=False))


class Distortion(NamedTuple):
    """A radial term, with OpenCV's tangential (p1, p2) and thin-prism (s1 to s4) terms.

    Points are (2, n) normalised coordinates. Both ways give NaN for what the lens does not cover.
    """

    radial: Radial
    tangential: Sequence[float] = (0, 0)
    prism: Sequence[float] = (0, 0, 0, 0)

    def apply(self, points: Floats) -> Floats:
        """Return the distorted points."""
        x, y, _, is_covered = self._at(*points)
        return np.where(is_covered, np.array([x, y]), np.nan)

    def undo(self, distorted: Floats) -> Floats:
        """Return the points that become those. The result for one does not depend on the others."""
        points = np.full(distorted.shape, np.nan)
        for chunk in chunks(distorted.shape[1], POINTS_AT_ONCE):
            wanted, results = distorted[:, chunk], points[:, chunk]
            radii = np.sqrt(wanted[0] * wanted[0] + wanted[1] * wanted[1])
            which = np.flatnonzero(radii <= self._reach())
            for multiple in (1, *RESTARTS):
                own = gather(radii, which)
                scale = np.where(own > 0, self.radial.rough_inverse(own * multiple) / own, 1)
                self._solve(gather(wanted, which), scale, which, results)
                # A point on a bridge is kept only if no start leads to one that obeys the formula.
                x, y = gather(results, which)
                which = which[np.isnan(x) | self.radial.is_bridged(x * x + y * y)]
                if not len(which):
                    break
        return points

    def _reach(self) -> float:
        """Return a distorted radius beyond which the lens covers nothing."""
        if self.radial.fold == np.inf:
            return np.inf
        r2 = min(self.radial.max_radius, 1.5 * self.radial.fold) ** 2
        s1, s2, s3, s4 = map(abs, self.prism)
        others = r2 * (3 * math.hypot(*self.tangential) + s1 + s3 + r2 * (s2 + s4))
        return 1.001 * self.radial.peak + others  # The table ends just short of the peak.

    def _solve(self, wanted: Floats, scale: Floats, which: Ints, results: Floats) -> None:
        """Run Newton's method from `wanted * scale`. Solutions go to `results[:, which]`."""
        step = wanted * scale
        # Each step starts from the last point that was covered and better than those before it.
        start, least_error = np.zeros_like(step), np.full(len(which), np.inf)
        for _ in range(NEWTON_STEPS):
            points = start + step
            x, y, (a, b, c, d, determinant), is_covered = self._at(*points)
            dx, dy = wanted[0] - x, wanted[1] - y
            error = np.abs(dx) + np.abs(dy)
            onward = np.array([d * dx - b * dy, a * dy - c * dx]) / determinant
            is_better = is_covered & (error < least_error)
            if is_better.all():
                start, step, least_error = points, onward, error
            else:
                start = np.where(is_better, points, start)
                step = np.where(is_better, onward, step / 2)
                least_error = np.where(is_better, error, least_error)
            is_solved = least_error <= TOLERANCE
            if is_solved.any():
                solved, others = np.flatnonzero(is_solved), np.flatnonzero(~is_solved)
                results[:, which[solved]] = gather(start, solved)
                if not len(others):
                    return
                which, wanted, start, step, least_error = (
                    gather(each, others) for each in (which, wanted, start, step, least_error)
                )

    def _at(self, x: Floats, y: Floats) -> tuple[Floats, Floats, tuple[Floats, ...], Mask]:
        """Return the distorted x and y, the Jacobian, and whether each point is before the fold.

        The Jacobian is its four entries, row by row, and then its determinant.
        """
        p1, p2 = self.tangential
        r2 = x * x + y * y
        factor, change = self.radial.factor(r2)
        # In these terms, x becomes x·scale + r²·shift_x, and likewise y.
        scale = factor + 2 * p2 * x + 2 * p1 * y
        shift_x: Floats | float = p2
        shift_y: Floats | float = p1
        slope_x, slope_y = shift_x, shift_y  # The derivatives of r²·shift with respect to r².
        if any(self.prism):
            s1, s2, s3, s4 = self.prism
            shift_x, shift_y = p2 + s1 + s2 * r2, p1 + s3 + s4 * r2
            slope_x, slope_y = shift_x + s2 * r2, shift_y + s4 * r2
        # Half the derivatives of `scale`.
        by_x, by_y = change * x + p2, change * y + p1
        a = scale + 2 * x * (by_x + slope_x)
        b = 2 * (x * by_y + y * slope_x)
        c = 2 * (y * by_x + x * slope_y)
        d = scale + 2 * y * (by_y + slope_y)
        determinant = a * d - b * c
        is_covered = (r2 <= self.radial.max_radius**2) & (determinant > 0) & (a + d > 0)
        distorted = x * scale + r2 * shift_x, y * scale + r2 * shift_y
        return *distorted, (a, b, c, d, determinant), is_covered
