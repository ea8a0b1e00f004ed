"""Testing points against triangles on the screen by edge functions (Pineda, SIGGRAPH 1988).

The test is generous. It only finds candidates for the intersector.
"""

import numpy as np

from ..numeric.arrays import Floats, Mask


def edge_functions(x: Floats, y: Floats, slack: Floats | float) -> Floats:
    """Return a line for each edge of triangles whose corners are at the (corner, n) `x` and `y`.

    The result is (a b c, edge, n). All three ax + by + c are at least zero within a triangle, and
    up to `slack` outside it.
    """
    edges = np.empty((3, *x.shape), x.dtype)
    a, b, c = edges
    for start, end in ((0, 1), (1, 2), (2, 0)):
        np.subtract(y[start], y[end], out=a[start])
        np.subtract(x[end], x[start], out=b[start])
    ahead, behind = a[0] * b[1], a[1] * b[0]
    edges[:2] *= np.copysign(1, ahead - behind)
    np.add(np.abs(a), np.abs(b), out=c)
    c *= slack
    # On a needle, rounding may decide the sign above. This much more makes either sign do.
    c += 4 * np.finfo(x.dtype).eps * np.abs(ahead)
    c -= a * x
    c -= b * y
    return edges


def inside_edges(edges: Floats, x: Floats, y: Floats) -> Mask:
    """Return whether point i is within the edge functions of triangle i, which are overwritten."""
    a, b, c = edges
    a *= x
    b *= y
    a += b
    a += c
    first, second, third = a >= 0
    return np.asarray(first & second & third)
