"""The shapes that Blender draws for bones, each in a space of its own that a matrix then places.

The rims of a shape are all its edges, drawn or not, so one search finds what is near the cursor.
"""

from collections.abc import MutableMapping
from functools import cache, lru_cache
from weakref import WeakValueDictionary

import numpy as np
from bpy.types import Object

from ...core.mesh.elements import EDGE
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Floats, Ints, pair_keys
from .. import reading, stamps
from ..cache import CACHE, MeshKey
from ..objects.evaluated import surface_of
from ..objects.figures import ORIGIN, figure
from ..objects.wireframes import EMPTIES, NO_LINES

# The radius of a joint, as a fraction of its bone's length.
JOINT_RADIUS = 0.05
# The narrow end of a cone is rounded to one of so many widths, so that bones share their cones.
CONE_STEPS = 32
_ROUND_SIDES = 12
_CURVES = "CURVE", "SURFACE", "FONT"

# A short way to the custom shapes that the cache still has. A rig can have a thousand.
_by_stamp: MutableMapping[tuple[int | None, bool], TriangleMesh] = WeakValueDictionary()


def _turned(profile: list[tuple[float, float]], sides: int) -> TriangleMesh:
    """Turn (radius, y) points around the Y axis. With four sides, those face along X and Z."""
    radii, heights = np.array(profile).T[:, :, None]
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    rings = np.stack(
        np.broadcast_arrays(radii * np.cos(angles), heights, radii * np.sin(angles)), -1
    )
    a, d = rings[:-1], rings[1:]
    b, c = np.roll(a, -1, axis=1), np.roll(d, -1, axis=1)
    triangles = np.stack([a, c, b, a, d, c], axis=2).reshape(-1, 3, 3)
    rims = np.stack([a, b, a, d], axis=2).reshape(-1, 2, 3)
    has_area = (triangles != np.roll(triangles, 1, axis=1)).any(axis=2).all(axis=1)
    return figure(NO_LINES, triangles[has_area], rims=rims[(rims[:, 0] != rims[:, 1]).any(axis=1)])


def _of_lines(lines: Floats) -> TriangleMesh:
    return figure(lines, rims=lines)


@lru_cache(maxsize=64)
def _of_empty(display_type: str, size: float) -> TriangleMesh:
    return _of_lines(EMPTIES[display_type] * size)


_DIAGONAL = 2**0.5
OCTAHEDRON = _turned([(0, 0), (0.1 * _DIAGONAL, 0.1), (0, 1)], sides=4)
BOX = _turned([(0, 0), (_DIAGONAL, 0), (_DIAGONAL, 1), (0, 1)], sides=4)
_ARC = np.linspace(0, np.pi, _ROUND_SIDES // 2 + 1)
BALL = _turned(list(zip(np.sin(_ARC).round(9), -np.cos(_ARC), strict=True)), _ROUND_SIDES)
NOTHING = figure(NO_LINES)
SEGMENT = _of_lines(np.array([[(0.0, 0, 0), (0, 1, 0)]]))
DOT = figure(NO_LINES, icons=ORIGIN)


@cache
def cone(head_steps: int, tail_steps: int) -> TriangleMesh:
    """Return a cone from y = 0 to 1, whose radii are so many `CONE_STEPS` of one."""
    head, tail = head_steps / CONE_STEPS, tail_steps / CONE_STEPS
    return _turned([(0, 0), (head, 0), (tail, 1), (0, 1)], _ROUND_SIDES)


def custom(shape: Object, is_wire: bool) -> TriangleMesh:
    """Return what is drawn for a bone that has this evaluated object as its custom shape."""
    stamp = stamps.of_geometry(shape)
    mesh = _by_stamp.get((stamp, is_wire))
    if mesh is None:
        mesh = _read_custom(shape, is_wire)
        if stamp is not None:
            _by_stamp[stamp, is_wire] = mesh
    return mesh


def _read_custom(shape: Object, is_wire: bool) -> TriangleMesh:
    if shape.type == "EMPTY" and shape.empty_display_type != "IMAGE":
        return _of_empty(shape.empty_display_type, shape.empty_display_size)
    if shape.type == "MESH":
        surface = surface_of(shape, CACHE, with_wires=True)
    elif shape.type in _CURVES:
        surface = _converted(shape)
    else:
        return NOTHING
    return surface.derived.get(("bone shape", is_wire), lambda: _as_drawn(surface, is_wire))


def _converted(curve: Object) -> TriangleMesh:
    """A curve has no stamp, so it is kept for as long as Blender reports no change to it."""
    uid, reports = curve.original.session_uid, CACHE.reports
    stamp = (uid, reports.last_reshaped(curve.original)) if reports.are_heard else None
    return CACHE.mesh(MeshKey("curve", uid, stamp), lambda: reading.read_converted(curve))


def _as_drawn(surface: TriangleMesh, is_wire: bool) -> TriangleMesh:
    edges = surface.wires[EDGE]
    lines: Floats = edges.corners(slice(None)).T
    if is_wire or not surface.count:
        return _of_lines(lines)
    sides = np.array([surface.triangles.ravel(), np.roll(surface.triangles, 1, axis=0).ravel()])
    is_loose = ~np.isin(_edge_keys(edges.indices), _edge_keys(sides))
    return figure(lines[is_loose], surface.corners(slice(None)).T, rims=lines)


def _edge_keys(ends: Ints) -> Ints:
    return pair_keys(ends.min(axis=0), ends.max(axis=0))
