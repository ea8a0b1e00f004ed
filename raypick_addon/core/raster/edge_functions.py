"""Testing points against triangles on the screen by edge functions (Pineda, SIGGRAPH 1988).

The test is conservative: it only finds candidates for the intersector. Near a sharp corner it
accepts points far outside the triangle, so callers also keep to the triangle's bounding box.
"""

import numpy as np

from ..numeric.arrays import Floats, Mask


def edge_functions(x: Floats, y: Floats, slack: Floats | float) -> Floats:
    """Return the function ax + by + c of each edge of n triangles, of either winding.

    `x` and `y` are (3, n): corner, triangle. The result is (3, 3, n): the coefficient a, b or c,
    the edge, and the triangle. All three functions are at least zero within `slack` of the
    triangle.

    `slack` is a number or (n,), in the units of `x` and `y`. It must cover the rounding error of
    coordinates of that size, or a point on an edge may be rejected.
    """
    edges = np.empty((3, *x.shape), x.dtype)
    a, b, c = edges
    for start, end in ((0, 1), (1, 2), (2, 0)):
        np.subtract(y[start], y[end], out=a[start])
        np.subtract(x[end], x[start], out=b[start])
    # The cross product of two edges is twice the signed area. Flip a and b by its sign, so that
    # the inside is positive for either winding.
    first_product = a[0] * b[1]
    edges[:2] *= np.copysign(1, first_product - a[1] * b[0])
    # This moves each edge outwards far enough to clear a square of half-width `slack`.
    np.add(np.abs(a), np.abs(b), out=c)
    c *= slack
    # A sliver's area may be within rounding error of zero, and then its sign may be wrong. Widened
    # by that error, the functions accept the sliver with either sign.
    c += 4 * np.finfo(x.dtype).eps * np.abs(first_product)
    c -= a * x
    c -= b * y
    return edges


def inside_edges(edges: Floats, x: Floats, y: Floats) -> Mask:
    """Return whether the point (x[i], y[i]) passes all three edge functions of triangle i.

    `edges` is the (3, 3, n) result of `edge_functions`. It is overwritten, to avoid temporaries.
    """
    a, b, c = edges
    a *= x
    b *= y
    a += b
    a += c
    first, second, third = a >= 0
    return np.asarray(first & second & third)
