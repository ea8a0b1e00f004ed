"""A part's triangles on the screen, which is where many rays find their candidates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .arrays import Floats, Ints, chunks
from .boxes import cutting_planes
from .clipping import clip_triangles
from .stage import Part
from .view import Frustum


class Pieces(NamedTuple):
    """What clipping leaves of some triangles. `x`, `y` and `depth` are (corner, n).

    `depth` is the rays' parameter t, and `slack` bounds the rounding error in pixels.
    """

    triangles: Ints
    x: Floats
    y: Floats
    depth: Floats
    slack: Floats

    def only(self, which: Ints) -> "Pieces":
        return Pieces(*(field.take(which, axis=-1) for field in self))  # type: ignore[arg-type]


class Projection:
    """Projects one part, for use within the rectangle from `low` to `high`."""

    def __init__(self, part: Part, frustum: Frustum, low: Floats, high: Floats) -> None:
        self.part = part
        self._matrix = frustum.screen @ (frustum.view_matrix @ part.matrix)
        self._bounding = part.local_planes(frustum.planes_around(low, high))
        planes = part.local_planes(frustum.planes)
        is_cutting = cutting_planes(part.mesh.bounds, planes)
        self._cutting = planes[is_cutting]
        # Hits on a part that is well inside every plane need no check.
        inner = frustum.planes @ part.matrix
        inner[:, 3] -= part.rounding(frustum.planes)
        self.is_clipped = bool(cutting_planes(part.mesh.bounds, inner).any())

        x, y, w, depth = part.rounding(frustum.screen, then=frustum.view_matrix)
        self._slack = x + y + w * np.abs([low, high]).max()
        self._least_w = w
        self.depth_slack = float(depth)

    def candidates(self) -> Ints:
        return self.part.mesh.within(self._bounding)

    def pieces(self, triangles: Ints) -> Iterator[Pieces]:
        for chunk in chunks(len(triangles)):
            labels = triangles[chunk]
            corners, labels = clip_triangles(self.part.mesh.corners(labels), labels, self._cutting)
            screen = self._matrix[:, :3] @ corners.reshape(3, -1)
            screen += self._matrix[:, 3:]
            x, y, w, depth = screen.reshape(4, 3, -1)
            np.maximum(w, self._least_w, out=w)
            x /= w
            y /= w
            yield Pieces(labels, x, y, depth, self._slack / w.min(axis=0))
