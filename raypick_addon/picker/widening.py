"""From the element under the cursor to all that a click takes: a loop, a surface or a circle."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.geometry.view import frustum_of
from ..core.mesh.elements import EDGE, FACE, VERT, Element, Selection, merged
from ..core.regions.shapes import capsule
from ..core.select.surface import DELIMITERS, Limits, surface_around
from ..scene import edit_mesh, loops, topology
from .cursor import Pick
from .pipeline import regions_of

__all__ = ["DELIMITERS", "Limits", "loop_click", "to_brush", "to_loop", "to_surface"]


def _edge_of(picked: Pick) -> Any:
    return (
        picked.chosen
        and edit_mesh.elements_of(picked.owner(picked.chosen), EDGE)[picked.chosen.element.index]
    )


def to_loop(picked: Pick, is_ring: bool, of_faces: bool, mode: str) -> Pick:
    """`picked` is of edges. `mode` is how the click would change the selection."""
    edge = _edge_of(picked)
    if picked.chosen is None:
        return picked
    if of_faces:
        members = loops.face_loop(edge)
    else:
        members = loops.edge_ring(edge) if is_ring else _loop_or_boundary(edge, mode)
    kind = FACE if of_faces else EDGE
    _number(picked, kind, members)
    indices = np.sort(np.array([member.index for member in members], np.int64))
    return replace(picked, widened=[Selection(kind, {picked.chosen.element.instance: indices})])


def _number(picked: Pick, kind: str, members: list[Any]) -> None:
    """Numbering all elements takes long, and they mostly have their numbers already."""
    elements = edit_mesh.elements_of(picked.owner(picked.candidates[picked.aim.depth]), kind)
    if not all(
        0 <= each.index < len(elements) and elements[each.index] == each for each in members
    ):
        elements.index_update()


def _loop_or_boundary(edge: Any, mode: str) -> list[Any]:
    """As in Blender, a loop that is selected already grows to the whole boundary, and back."""
    loop, wanted = loops.edge_loop(edge), mode != "SUB"
    if edge.is_boundary and not (mode == "XOR" and edge.select):
        whole = loops.boundary(edge)
        if all(e.select == wanted for e in loop) and any(e.select != wanted for e in whole):
            return whole
    return loop


def loop_click(picked: Pick, mode: str, select_mode: tuple[str, ...]) -> tuple[str, Element | None]:
    """What the mode comes to, and the element that becomes active."""
    edge = _edge_of(picked)
    if picked.chosen is None or not picked.widened:
        return mode, None
    if mode == "SUB" or (mode == "XOR" and edge.select):
        return "SUB", None
    mode, element = mode.replace("XOR", "ADD"), picked.chosen.element
    if select_mode[0] == EDGE:
        return mode, element
    taken, kind = picked.widened[0].indices[element.instance], select_mode[0]
    near = list(edge.verts) if kind == VERT else [f for f in edge.link_faces if f.index in taken]
    if not near:
        return mode, None
    _number(picked, kind, near)
    centers = np.array([each.co if kind == VERT else each.calc_center_median() for each in near]).T
    world = picked.picker.targets.instances[element.instance].to_world(centers)
    offsets = frustum_of(picked.picker.view).project(world).T - picked.aim.pixel
    return mode, Element(kind, element.instance, near[np.hypot(*offsets.T).argmin()].index)


def to_surface(picked: Pick, limits: Limits, before: Pick | None) -> Pick:
    """What `before` lit under the same limits stays, for as long as the cursor is on it."""
    if picked.chosen is None or picked.chosen.element.kind != FACE:
        return picked
    if before and before.limits == limits and _is_within(picked, before):
        return replace(picked, widened=before.widened, limits=limits)
    groups = []
    for each in picked.taken:
        _, number, face = each.element
        mesh = picked.picker.targets.instances.meshes[number]
        found = topology.of_object(edit_mesh.object_of(picked.owner(each)), mesh)
        groups.append((number, surface_around(found, face, limits)))
    return replace(picked, widened=[merged(FACE, groups)], limits=limits)


def _is_within(picked: Pick, before: Pick) -> bool:
    if (
        before.picker.targets is not picked.picker.targets
        or picked.aim.through
        or before.aim.through
    ):
        return False
    _, number, face = picked.chosen.element
    faces = before.widened[0].indices.get(number)
    return faces is not None and face in faces[faces.searchsorted(face) :][:1]


def to_brush(picked: Pick, radius: float, rule: str) -> Pick:
    center, aim = (picked.aim.pixel[0] + 0.5, picked.aim.pixel[1] + 0.5), picked.aim
    regions = regions_of(picked.picker, aim.kinds, rule, aim.through or aim.x_ray)
    return replace(
        picked, widened=[each.add([capsule(center, center, radius)]) for each in regions]
    )
