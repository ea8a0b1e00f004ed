"""Meshes for what is drawn as lines and icons, including those that change with the view."""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import TypeVar, cast

import bpy
import numpy as np
from bpy.types import Object

from ...core.geometry.clipping import clip_triangles
from ...core.geometry.view import Frustum
from ...core.mesh.elements import ICON, LINE, RIM, WIRE_CORNERS, Kind
from ...core.mesh.instances import InstanceSet
from ...core.mesh.primitives import Primitives, no_primitives
from ...core.mesh.triangles import TriangleMesh, no_triangles
from ...core.numeric.arrays import Floats, Ints
from . import wireframes
from .wireframes import NO_LINES

P = TypeVar("P", bound=Primitives)

ORIGIN: Floats = np.zeros((1, 3))
# Blender's allowance for an image that is seen edge-on, or not quite along its axis.
_ANGLE_TOLERANCE = 1e-5
# Where an image with the depth Front or Back is picked: how far from the near to the far plane.
_DEPTH_FRACTIONS = {"FRONT": 1e-4, "BACK": 0.99}
_FAR_AWAY = 1e5
# All figures share these, which keeps the tables of a scene's wires short.
_NO_WIRES = {kind: no_primitives(corners) for kind, corners in WIRE_CORNERS.items()}


def _primitives(kind: type[P], corners: Floats) -> P:
    """Make primitives that share no vertices from (n, corner, axis) coordinates."""
    indices = np.arange(corners.size // 3, dtype=np.int32).reshape(corners.shape[:2])
    return kind(corners.reshape(-1, 3).T, indices.T, np.arange(len(corners), dtype=np.int32))


def figure(
    lines: Floats,
    triangles: Floats | None = None,
    icons: Floats | None = None,
    rims: Floats | None = None,
) -> TriangleMesh:
    """Make a mesh of (n, end, axis) lines, (n, corner, axis) triangles and (n, axis) icons.

    `rims` are like lines, but are not drawn.
    """
    mesh = no_triangles() if triangles is None else _primitives(TriangleMesh, triangles)
    wires = {LINE: lines, ICON: None if icons is None else icons[:, None], RIM: rims}
    for kind, corners in wires.items():
        is_empty = corners is None or not len(corners)
        mesh.wires[kind] = _NO_WIRES[kind] if is_empty else _primitives(Primitives, corners)
    return mesh


@lru_cache(maxsize=64)
def of_empty(display_type: str, size: float) -> TriangleMesh:
    """Thousands of empties may be read at once, and most look alike."""
    return figure(wireframes.EMPTIES[display_type] * size)


def placed_corners(instances: InstanceSet, kind: Kind, numbers: Ints) -> Floats:
    """Return the (axis, corner, n) world corners of all that some instances have of one kind."""
    instances = instances.of_kind(kind)
    found: list[Floats] = [np.empty((3, WIRE_CORNERS.get(kind, 3), 0))]
    numbers = numbers[~np.isnan(instances.boxes[0, numbers])]
    for mesh, where in instances.by_mesh(numbers) if len(numbers) else ():
        corners = mesh.corners(slice(None))
        rows = instances.matrices[numbers[where], :3]
        placed = rows[:, :, :3] @ corners.reshape(3, -1) + rows[:, :, 3:]
        found.append(np.concatenate(placed.reshape(-1, *corners.shape), axis=2))
    return np.concatenate(found, axis=2)


class ViewDependent(TriangleMesh, ABC):
    """A mesh that stands for an object until the view is known."""

    def __init__(self, in_any_view: TriangleMesh) -> None:
        super().__init__(in_any_view.positions, in_any_view.triangles, in_any_view.faces)
        self.wires = in_any_view.wires

    @abstractmethod
    def seen_in(self, frustum: Frustum, matrix: Floats) -> TriangleMesh:
        """Return what the view shows of the object, which has this (4, 4) matrix."""


def _towards_viewer(frustum: Frustum, point: Floats) -> Floats:
    """Return the vector from a world point to the eye, or the view's axis if it has no eye."""
    if frustum.is_perspective:
        return np.asarray(np.linalg.inv(frustum.view_matrix)[:3, 3] - point)
    return np.asarray(frustum.view_matrix[2, :3])


class SpotLight(ViewDependent):
    def __init__(self, ob: Object) -> None:
        self._lines = wireframes.LINES["LIGHT"](ob)
        self._rim = wireframes.spot_rim(cast(bpy.types.SpotLight, ob.data))
        super().__init__(figure(self._lines, icons=ORIGIN))

    def seen_in(self, frustum: Frustum, matrix: Floats) -> TriangleMesh:
        eye = np.linalg.pinv(matrix[:3, :3]) @ _towards_viewer(frustum, matrix[:3, 3])
        sides = wireframes.cone_silhouette(self._rim, eye)
        return figure(np.vstack([self._lines, sides]), icons=ORIGIN)


class ImageEmpty(ViewDependent):
    def __init__(self, ob: Object) -> None:
        self._frame = wireframes.LINES["EMPTY"](ob)
        self._plane = wireframes.image_corners(ob)[[[0, 1, 2], [0, 2, 3]]] if ob.data else None
        self._shows_in_perspective = ob.show_empty_image_perspective
        self._shows_in_orthographic = ob.show_empty_image_orthographic
        self._must_be_aligned = ob.show_empty_image_only_axis_aligned
        self._side = ob.empty_image_side
        self._depth = ob.empty_image_depth
        # Meshes of lines alone are compared by those, which would miss a change to the settings.
        super().__init__(figure(self._frame, np.zeros((1, 3, 3))))

    def seen_in(self, frustum: Frustum, matrix: Floats) -> TriangleMesh:
        if not (
            self._shows_in_perspective if frustum.is_perspective else self._shows_in_orthographic
        ):
            return figure(NO_LINES)
        if self._plane is None or not self._shows_image(frustum, matrix):
            return figure(self._frame)
        plane = self._plane
        if self._depth in _DEPTH_FRACTIONS:
            world = _at_depth(
                frustum, wireframes.moved(plane, matrix), _DEPTH_FRACTIONS[self._depth]
            )
            plane = wireframes.moved(world, np.linalg.pinv(matrix))
        # With both windings, because Backface Culling does not apply to an image.
        return figure(self._frame, np.vstack([plane, plane[:, ::-1]]))

    def _shows_image(self, frustum: Frustum, matrix: Floats) -> bool:
        normal = matrix[:3, 2]
        facing = normal @ _towards_viewer(frustum, matrix[:3, 3])
        if self._side == "FRONT" and facing < _ANGLE_TOLERANCE:
            return False
        if self._side == "BACK" and facing > -_ANGLE_TOLERANCE:
            return False
        slant = np.cross(normal, frustum.view_matrix[2, :3])
        return not self._must_be_aligned or bool(slant @ slant <= _ANGLE_TOLERANCE)


def _at_depth(frustum: Frustum, triangles: Floats, fraction: float) -> Floats:
    """Slide (n, corner, axis) world triangles along the view's rays, to a fraction of its depth.

    They then cover the same pixels, but come before or after everything else, as they are drawn.
    """
    near, far = frustum.planes[:2]
    near = near / np.linalg.norm(near[:3])
    corners, _ = clip_triangles(triangles.T, np.arange(len(triangles)), near[None])
    points = corners.T.reshape(-1, 3)
    directions = -np.broadcast_to(_towards_viewer(frustum, points), points.shape)
    # With a wide clip range, rounding leaves the projection with no far plane.
    depth_range = near[3] + far[3] / np.linalg.norm(far[:3]) if far[:3].any() else _FAR_AWAY
    steps = (fraction * depth_range - points @ near[:3] - near[3]) / (directions @ near[:3])
    return np.asarray(points + directions * steps[:, None]).reshape(-1, 3, 3)
