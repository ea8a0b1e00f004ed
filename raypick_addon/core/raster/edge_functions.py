"""A quick, generous test of points against triangles on the screen."""

import numpy as np

from ..numeric.arrays import Floats, Mask


def edge_functions(x: Floats, y: Floats, slack: Floats | float) -> Floats:
    """(a b c, edge, n), where ax + by + c >= 0 within each triangle widened by its slack."""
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
    """Point i against triangle i. Overwrites `edges`."""
    a, b, c = edges
    a *= x
    b *= y
    a += b
    a += c
    first, second, third = a >= 0
    return np.asarray(first & second & third)
