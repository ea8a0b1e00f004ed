"""What the viewport draws of one object, as triangles, lines and icons in its own space."""

from collections.abc import Hashable
from operator import attrgetter
from typing import Any

import numpy as np
from bpy.types import Object, SpaceView3D

from ...core.mesh.elements import EDGE, ICON, LINE, VERT
from ...core.mesh.primitives import Primitives
from ...core.mesh.triangles import TriangleMesh, no_triangles
from ...core.numeric.arrays import Floats
from .. import reading
from ..cache import CACHE
from . import wireframes
from .evaluated import cache_entry, surface_of
from .wireframes import NO_LINES

_EXTRAS = "EMPTY", "LIGHT", "CAMERA", "LATTICE", "LIGHT_PROBE", "SPEAKER"
_CURVES = "CURVE", "SURFACE", "FONT"
_TOGGLE_NAMES = {"SURFACE": "surf", "GPENCIL": "grease_pencil", "GREASEPENCIL": "grease_pencil"}
_type_toggles = attrgetter(
    *(
        name
        for name in SpaceView3D.bl_rna.properties.keys()  # noqa: SIM118
        if name.startswith(("show_object_viewport_", "show_object_select_"))
    )
)


def settings(space: Any) -> Hashable:
    """Return all that `drawn_shape` depends on in a viewport. Blender reports no change to it."""
    overlay = space.overlay
    return _type_toggles(space), overlay.show_overlays, overlay.show_extras, overlay.show_bones


def drawn_shape(ob: Any, owner: Object, is_instance: bool, space: Any) -> TriangleMesh | None:
    """Return what is drawn of an evaluated object or instance, or None if nothing is."""
    if is_instance:
        kind = ob.original.type
        if not getattr(
            space, f"show_object_viewport_{_TOGGLE_NAMES.get(kind, kind.lower())}", True
        ):
            return None
    elif ob.type in _CURVES:  # Converting it is wasted if its surface follows.
        return None
    return _shape_of(ob, owner, space.overlay)


def last_resort(ob: Any, owner: Object, space: Any) -> TriangleMesh | None:
    """Return what picks an object for which `drawn_shape` found nothing: a curve, or its origin."""
    if not _is_overlaid(owner.type, space.overlay):
        return None
    lines = _of_curve(ob, owner) if ob.type in _CURVES else None
    return lines or _figure(NO_LINES, has_icon=True)


def _primitives(kind: type, corners: Floats) -> Any:
    """From (n, corner, axis)."""
    indices = np.arange(corners.size // 3, dtype=np.int32).reshape(corners.shape[:2])
    return kind(corners.reshape(-1, 3).T, indices.T, np.arange(len(corners), dtype=np.int32))


def _figure(lines: Floats, triangles: Floats | None = None, has_icon: bool = False) -> TriangleMesh:
    mesh = no_triangles() if triangles is None else _primitives(TriangleMesh, triangles)
    mesh.wires[LINE] = _primitives(Primitives, lines)
    if has_icon:
        mesh.wires[ICON] = _primitives(Primitives, np.zeros((1, 1, 3)))
    return mesh


def _as_wires(surface: TriangleMesh) -> TriangleMesh | None:
    mesh, edges, vertices = no_triangles(), surface.wires[EDGE], surface.wires[VERT]
    mesh.wires = {LINE: edges} if edges.count else {ICON: vertices}
    return mesh if vertices.count else None


def _of_mesh(ob: Any, owner: Object, overlay: Any) -> TriangleMesh | None:
    surface = surface_of(ob, owner, CACHE)
    if surface.count and ob.display_type not in ("WIRE", "BOUNDS"):
        return surface
    if not overlay.show_overlays:
        return None
    if surface.count and ob.display_type == "BOUNDS":
        return _figure(wireframes.of_bounds(ob, surface.bounds))
    return _as_wires(surface_of(ob, owner, CACHE, with_wires=True))


def _of_curve(ob: Any, owner: Object) -> TriangleMesh | None:
    """A curve with a surface is picked by that, which comes as an instance."""
    entry = cache_entry(ob, owner)
    if (mesh := CACHE.mesh(*entry)) is None:
        mesh = CACHE.keep_mesh(*entry, reading.read_converted(ob))
    return None if mesh.count else _as_wires(mesh)


def _shape_of(ob: Any, owner: Object, overlay: Any) -> TriangleMesh | None:
    if (kind := ob.type) == "MESH":
        return _of_mesh(ob, owner, overlay)
    if not _is_overlaid(kind, overlay):
        return None
    if kind in _CURVES:
        return _of_curve(ob, owner)
    if kind == "ARMATURE":
        lines, triangles = wireframes.of_armature(ob)
        return _figure(lines, None if ob.display_type in ("WIRE", "BOUNDS") else triangles)
    if kind not in wireframes.LINES:
        return None
    is_image = kind == "EMPTY" and ob.empty_display_type == "IMAGE" and ob.data
    plane = wireframes.image_corners(ob)[[[0, 1, 2], [0, 2, 3]]] if is_image else None
    return _figure(wireframes.LINES[kind](ob), plane, has_icon=kind == "LIGHT")


def _is_overlaid(kind: str, overlay: Any) -> bool:
    is_off = (
        not overlay.show_bones
        if kind == "ARMATURE"
        else kind in _EXTRAS and not overlay.show_extras
    )
    return bool(overlay.show_overlays and not is_off)
