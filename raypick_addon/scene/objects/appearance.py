"""What the viewport draws of one object, as triangles, lines and icons in its own space."""

from collections.abc import Hashable
from copy import copy
from operator import attrgetter
from typing import cast

import numpy as np
from bpy.types import Object, PointCloud, SpaceView3D, SpotLight, View3DOverlay

from ...core.mesh.elements import EDGE, ICON, LINE, VERT
from ...core.mesh.primitives import Primitives
from ...core.mesh.triangles import TriangleMesh, no_triangles
from .. import reading, stamps
from ..bones import drawn as drawn_bones
from ..cache import CACHE, MeshKey
from . import figures, wireframes
from .evaluated import surface_of
from .figures import ORIGIN, figure
from .wireframes import NO_LINES

_EXTRAS = "EMPTY", "LIGHT", "CAMERA", "LATTICE", "LIGHT_PROBE", "SPEAKER"
_CURVES = "CURVE", "SURFACE", "FONT"
_TOGGLE_NAMES = {"SURFACE": "surf", "GPENCIL": "grease_pencil", "GREASEPENCIL": "grease_pencil"}
_NO_EDGES = figure(NO_LINES).wires[LINE]
_type_toggles = attrgetter(
    *(
        name
        for name in SpaceView3D.bl_rna.properties.keys()  # noqa: SIM118
        if name.startswith(("show_object_viewport_", "show_object_select_"))
    )
)


def settings(space: SpaceView3D) -> Hashable:
    """Return all that `drawn_shape` depends on in a viewport. Blender reports no change to it."""
    overlay = space.overlay
    overlays = overlay.show_overlays, overlay.show_extras, overlay.show_bones
    return _type_toggles(space), overlays, space.shading.type == "WIREFRAME"


def drawn_shape(ob: Object, is_instance: bool, space: SpaceView3D) -> TriangleMesh | None:
    """Return what is drawn of an evaluated object or instance, or None if nothing is."""
    if is_instance:
        kind = ob.original.type
        if not getattr(
            space, f"show_object_viewport_{_TOGGLE_NAMES.get(kind, kind.lower())}", True
        ):
            return None
    elif ob.type in _CURVES:  # Converting it is wasted if its surface follows.
        return None
    return _shape_of(ob, space)


def last_resort(ob: Object, owner: Object, space: SpaceView3D) -> TriangleMesh | None:
    """Return what picks an object for which `drawn_shape` found nothing: a curve, or its origin."""
    if not _is_overlaid(owner.type, space.overlay):
        return None
    lines = _of_curve(ob) if ob.type in _CURVES else None
    return lines or figure(NO_LINES, icons=ORIGIN)


def _as_wires(surface: TriangleMesh) -> TriangleMesh | None:
    mesh = no_triangles()
    edges = surface.wires[EDGE]
    vertices = surface.wires[VERT]
    mesh.wires = {LINE: edges} if edges.count else {ICON: vertices}
    return mesh if vertices.count else None


def _loose_edges(ob: Object) -> Primitives:
    """Return the edges that belong to no face, which Solid shading draws as lines."""
    with reading.plain_mesh(ob) as mesh:
        is_loose = np.ones(len(mesh.edges), bool)
        is_loose[reading.attribute(mesh, ".corner_edge", np.int32)] = False
        if not is_loose.any():
            return _NO_EDGES
        ends = reading.positions_of(mesh).T[reading.edges_of(mesh).T[is_loose]]
    return figure(ends).wires[LINE]


def _of_mesh(ob: Object, space: SpaceView3D) -> TriangleMesh | None:
    surface = surface_of(ob, CACHE)
    has_overlays = space.overlay.show_overlays
    is_wireframe = space.shading.type == "WIREFRAME"
    if surface.count and not is_wireframe and ob.display_type not in ("WIRE", "BOUNDS"):
        loose = surface.derived.get("loose edges", lambda: _loose_edges(ob))
        if not (loose.count and has_overlays):
            return surface
        with_lines = copy(surface)  # It shares the arrays and the trees.
        with_lines.wires = {LINE: loose}
        return with_lines
    if surface.count and ob.display_type == "BOUNDS":
        return figure(wireframes.of_bounds(ob, surface.bounds)) if has_overlays else None
    if not (has_overlays or is_wireframe):
        return None
    return _as_wires(surface_of(ob, CACHE, with_wires=True))


def _of_strokes_or_points(ob: Object) -> TriangleMesh | None:
    def read() -> TriangleMesh:
        if ob.type != "POINTCLOUD":
            return figure(wireframes.STROKES[ob.type](ob))
        points = reading.attribute(cast(PointCloud, ob.data), "position", np.float32, "vector", 3)
        return figure(NO_LINES, icons=points)

    mesh = CACHE.mesh(MeshKey("lines", ob.original.session_uid, stamps.of_geometry(ob)), read)
    return mesh if any(wires.count for wires in mesh.wires.values()) else None


def _of_curve(ob: Object) -> TriangleMesh | None:
    """A curve with a surface is picked by that, which comes as an instance."""
    mesh = reading.read_converted(ob)
    return None if mesh.count else _as_wires(mesh)


def _shape_of(ob: Object, space: SpaceView3D) -> TriangleMesh | None:
    kind = ob.type
    if kind == "MESH":
        return _of_mesh(ob, space)
    # The curves of a curve object come as hair, but only the overlays draw them.
    is_own_data = kind == "POINTCLOUD" or kind in wireframes.STROKES
    if is_own_data and (ob.original.type not in _CURVES or space.overlay.show_overlays):
        return _of_strokes_or_points(ob)
    if not _is_overlaid(kind, space.overlay):
        return None
    if kind in _CURVES:
        return _of_curve(ob)
    if kind == "ARMATURE":
        is_solid = ob.display_type not in ("WIRE", "BOUNDS") and space.shading.type != "WIREFRAME"
        return drawn_bones.as_one_figure(drawn_bones.of_pose(ob), is_solid)
    if kind == "EMPTY" and ob.empty_display_type == "IMAGE":
        return figures.ImageEmpty(ob)
    if kind == "LIGHT" and isinstance(ob.data, SpotLight):
        return figures.SpotLight(ob)
    if kind == "EMPTY":
        return figures.of_empty(ob.empty_display_type, ob.empty_display_size)
    if kind in wireframes.LINES:
        return figure(wireframes.LINES[kind](ob), icons=ORIGIN if kind == "LIGHT" else None)
    return None


def _is_overlaid(kind: str, overlay: View3DOverlay) -> bool:
    """Return whether the overlays draw the lines of an object of this type."""
    if not overlay.show_overlays:
        return False
    if kind == "ARMATURE":
        return bool(overlay.show_bones)
    return bool(overlay.show_extras) or kind not in _EXTRAS
