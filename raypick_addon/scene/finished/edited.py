"""What edited meshes will be when Edit Mode ends, and which of their faces each face comes from.

In Edit Mode Blender skips some modifiers and shape keys, also for a render. So each object that
uses an edited mesh is evaluated as a stand-in.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from bpy.types import Depsgraph, Mesh, Modifier, Object

from ...core.mesh.elements import FACE
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Floats, Ints, Mask, expand
from .. import reading
from ..cages import labels, stand_ins
from ..materials.transparency import Shading
from ..reading import mesh_of
from . import influence
from .influence import Spared


class EditedMesh(NamedTuple):
    """The faces of an edit mesh: the vertex and the face of each corner, and which are hidden."""

    positions: Floats
    corner_vertices: Ints
    corner_faces: Ints
    is_hidden: Mask

    def around(self, faces: Mask, rings: int) -> Mask:
        """Flag some faces, and those within that many rings of them."""
        for _ in range(rings):
            is_used = np.zeros(self.positions.shape[1], bool)
            is_used[self.corner_vertices[faces[self.corner_faces]]] = True
            faces = faces.copy()
            faces[self.corner_faces[is_used[self.corner_vertices]]] = True
        return faces


class Finished(NamedTuple):
    """The finished mesh of one object, less what is made of hidden faces.

    `origins` has for each of its faces the one of the edit mesh, or -1. `rings` is how many rings
    of faces shape each one, and `measuring` are the faces by which a modifier measures the mesh.
    """

    mesh_uid: int
    shading: Shading
    origins: Ints
    rings: int
    measuring: Ints
    spared: Spared | None


def read_edited_mesh(ob: Object) -> EditedMesh:
    if mesh_of(ob).shape_keys:
        ob.update_from_editmode()  # As a render does. Until then the keys lack any new vertices.
    with reading.edit_mesh_copy(ob, keeps_order=True) as mesh:
        sizes = reading.face_sizes(mesh)
        vertices = reading.attribute(mesh, ".corner_vert", np.int32) if len(sizes) else sizes
        hidden = reading.hidden_elements(mesh, with_wires=False)[FACE]
        hidden = np.zeros(len(sizes), bool) if hidden is None else hidden
        return EditedMesh(reading.positions_of(mesh), vertices, expand(0 * sizes, sizes)[0], hidden)


def finish(
    users: Iterable[Object],
    edited: dict[int, EditedMesh],
    depsgraph: Depsgraph,
    shade: Callable[[Object, TriangleMesh], Shading],
) -> dict[Object, Finished]:
    """Return the finished mesh of each object. `edited` has their meshes by session_uid.

    `shade` is given an evaluated stand-in and its surface.
    """
    modifiers = {ob: _modifiers_of(ob, depsgraph) for ob in users}
    # Plain duplicates with the same materials need one stand-in between them.
    first_like: dict[object, Object] = {}
    models = {}
    for ob, own in modifiers.items():
        materials = [slot.material for slot in ob.material_slots]
        likeness = ob if own or ob.show_only_shape_key else (ob.data, *materials)
        models[ob] = first_like.setdefault(likeness, ob)
    requests = [
        stand_ins.Request(ob, depsgraph, [each.name for each in modifiers[ob]], is_finished=True)
        for ob in first_like.values()
    ]
    # Clamp Overlap narrows every bevel to fit the tightest place, which deleting may remove.
    clamps = {each.ob: _clamping_bevel(modifiers[each.ob]) for each in requests}
    unclamped = [each._replace(is_unclamped=True) for each in requests if clamps[each.ob]]
    found = {}
    with stand_ins.evaluated(requests + unclamped) as copies:
        for (ob, *_), copy in zip(requests, copies, strict=False):
            found[ob] = _read(ob, modifiers[ob], edited[ob.data.session_uid], copy, shade)
        for (ob, *_), copy in zip(unclamped, copies[len(requests) :], strict=True):
            ours, theirs = found[ob].shading.mesh.positions, reading.positions_of(mesh_of(copy))
            if ours.shape != theirs.shape or not np.allclose(ours, theirs):
                found[ob] = found[ob]._replace(spared=Spared("MODIFIER", clamps[ob]))
    finished = {}
    for ob, model in models.items():
        spared = influence.spared_by_own_settings(ob, modifiers[ob]) or found[model].spared
        finished[ob] = found[model]._replace(spared=spared)
    return finished


def _clamping_bevel(modifiers: list[Modifier]) -> str:
    """Return the name of a Bevel that has Clamp Overlap on, if there is one."""
    return next((each.name for each in modifiers if getattr(each, "use_clamp_overlap", False)), "")


def _modifiers_of(ob: Object, depsgraph: Depsgraph) -> list[Modifier]:
    is_render = depsgraph.mode == "RENDER"
    return [
        each for each in ob.modifiers if (each.show_render if is_render else each.show_viewport)
    ]


def _read(
    ob: Object,
    modifiers: list[Modifier],
    edited: EditedMesh,
    stand_in: Object,
    shade: Callable[[Object, TriangleMesh], Shading],
) -> Finished:
    mesh: Mesh = mesh_of(stand_in)
    origins = labels.read(mesh)[FACE]
    is_hidden = np.append(edited.is_hidden, False)[origins]
    surface = reading.read_elements(mesh, {FACE: is_hidden})
    rings = sum(influence.rings_of(each) or 0 for each in modifiers)
    axes = sorted({axis for each in modifiers for axis in influence.measured_axes(each)})
    # A modifier measures what it is given, which is at its simplest the first or the last mesh.
    first = _outermost(edited.positions[axes][:, edited.corner_vertices], edited.corner_faces)
    last = _outermost(
        surface.positions[axes][:, surface.indices.ravel()], np.tile(surface.faces, 3)
    )
    measuring = np.concatenate([first, origins[last]])
    spared = Spared("MODIFIER", modifiers[-1].name) if modifiers and (origins < 0).any() else None
    shading = shade(stand_in, surface)
    return Finished(ob.data.session_uid, shading, origins, rings, measuring[measuring >= 0], spared)


def _outermost(coordinates: Floats, faces: Ints) -> Ints:
    """Return a face at either end of each row of the (axis, corner) coordinates."""
    if not coordinates.size:
        return faces[:0]
    return faces[np.concatenate([coordinates.argmin(axis=1), coordinates.argmax(axis=1)])]
