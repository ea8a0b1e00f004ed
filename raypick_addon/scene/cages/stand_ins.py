"""Stand-ins: copies of objects with some of their modifiers, evaluated outside the user's file.

They are in `bpy.data.temp_data()`, so they leave no step on the undo stack. A depsgraph calls no
handler the first time that it is evaluated, and theirs is evaluated once. But making them has
Blender rebuild the relations of the user's scene, so they are the last resort.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import bpy
from bpy.types import BlendData, Depsgraph, Mesh, Object, Scene

from .. import depsgraphs, reading
from ..reading import HELPER_NAME
from . import labels, shape_keys
from .copies import Copier

# Until 5.2 a view layer in a scratch file lists only the objects that it was made with. From then
# on the first layer follows its scene, and adding another crashes.
_NEEDS_A_NEW_LAYER = bpy.app.version < (5, 2)


class Request(NamedTuple):
    """An original object, the depsgraph that shows it, and the names of the modifiers to run.

    With a render's depsgraph, they run with their render settings. `is_finished` applies the shape
    keys as Object Mode would. `is_unclamped` turns Clamp Overlap off in each Bevel.
    """

    ob: Object
    depsgraph: Depsgraph
    modifiers: list[str]
    is_finished: bool = False
    is_unclamped: bool = False


@contextmanager
def evaluated(requests: Sequence[Request]) -> Iterator[list[Object]]:
    """Yield an evaluated stand-in for each request. Its elements have `labels`."""
    depsgraphs.require_no_job()
    with reading.scratch_file() as data:
        scene = _scene_like(data, requests[0].depsgraph)
        copier = Copier(data, scene)
        try:
            copies = [_stand_in(copier, data, request) for request in requests]
            layer = (
                scene.view_layers.new(HELPER_NAME) if _NEEDS_A_NEW_LAYER else scene.view_layers[0]
            )
            depsgraph = depsgraphs.new_depsgraph(layer)
            depsgraph.update()
            yield [copy.evaluated_get(depsgraph) for copy in copies]
        finally:
            copier.release()


def _scene_like(data: BlendData, depsgraph: Depsgraph) -> Scene:
    """Return an empty scratch scene with the settings that modifiers depend on."""
    model, scene = depsgraph.scene, data.scenes.new(HELPER_NAME)
    scene.frame_current, scene.frame_subframe = model.frame_current, model.frame_subframe
    settings = {name: getattr(model.render, name) for name in ("fps", "fps_base")}
    if model.render.use_simplify:
        limit = (
            "simplify_subdivision_render" if depsgraph.mode == "RENDER" else "simplify_subdivision"
        )
        settings |= {"simplify_subdivision": getattr(model.render, limit), "use_simplify": True}
    for name, value in settings.items():
        if getattr(scene.render, name) != value:
            setattr(scene.render, name, value)
    scene.camera = model.camera
    return scene


def _stand_in(copier: Copier, data: BlendData, request: Request) -> Object:
    ob, depsgraph, names, is_finished, is_unclamped = request
    mesh = _mesh_copy(data, ob)
    if is_finished or ob.use_shape_key_edit_mode or not reading.is_edited(ob):
        shape_keys.apply(mesh, ob)
    labels.write(mesh)
    modifiers = [ob.modifiers[name] for name in names]
    copy = copier.stand_in(ob.evaluated_get(depsgraph), mesh, modifiers, depsgraph)
    is_render = depsgraph.mode == "RENDER"
    modifier: Any
    for modifier in copy.modifiers:
        if modifier.type == "SUBSURF" and is_render:
            modifier.levels = modifier.render_levels
        elif modifier.type == "BEVEL" and is_unclamped:
            modifier.use_clamp_overlap = False
    return copy


def _mesh_copy(data: BlendData, ob: Object) -> Mesh:
    own = reading.mesh_of(ob)
    if not own.is_editmode:
        return data.meshes.new_from_object(ob)
    mesh = reading.new_edit_mesh_copy(data, ob, keeps_order=True)
    for slot in ob.material_slots:
        mesh.materials.append(slot.material)
    mesh.color_attributes.default_color_name = own.color_attributes.default_color_name
    return mesh
