"""Copying objects and modifiers into a scratch file, which `ID.copy` cannot do.

A depsgraph that is new evaluates all keys, and would so lose what the user has changed without
keying. So what a modifier points at is frozen too, as the viewport has it, if that is not as keyed.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, cast

import bpy
from bpy.types import ID, BlendData, CurveMapping, Depsgraph, Modifier, Object, Scene, bpy_struct
from mathutils import Matrix

from .. import animation, depsgraphs
from ..reading import HELPER_NAME

# These only move vertices, and adding one would add data-blocks to the file or join a simulation.
PHYSICS = {
    "CLOTH",
    "COLLISION",
    "DYNAMIC_PAINT",
    "FLUID",
    "PARTICLE_SYSTEM",
    "SOFT_BODY",
    "SURFACE",
}
_NOT_SETTINGS = {"rna_type", "name", "is_active", "use_pin_to_last", "show_viewport", "matrix"}


class Copier:
    """Makes objects in a scratch file. Call `release` before that file is freed."""

    def __init__(self, data: BlendData, scene: Scene) -> None:
        self._data = data
        self._scene = scene
        self._frozen: dict[Object, Object] = {}
        self._origin = data.objects.new(HELPER_NAME, None)

    def release(self) -> None:
        """Give back the users that the copies have added to the file's data-blocks."""
        for ob in [ob for ob in self._data.objects if ob.data]:
            self._data.objects.remove(ob)
        for mesh in list(self._data.meshes):
            self._data.meshes.remove(mesh)

    def new_object(self, data: ID | None, matrix: Matrix) -> Object:
        """Add an object at exactly that place. Its own channels could hold no shear."""
        ob = self._data.objects.new(HELPER_NAME, data)
        ob.parent = self._origin
        ob.matrix_parent_inverse = matrix
        return ob

    def stand_in(
        self, evaluated: Object, data: ID, modifiers: Iterable[Modifier], depsgraph: Depsgraph
    ) -> Object:
        """Add an object with that data and those modifiers, in the place of an evaluated one."""
        ob = evaluated.original
        copy = self.new_object(data, evaluated.matrix_world)
        if not copy.vertex_groups:
            for group in ob.vertex_groups:
                copy.vertex_groups.new(name=group.name)
        self._scene.collection.objects.link(copy)
        for modifier in modifiers:
            if modifier.type not in PHYSICS:
                self._copy_modifier(modifier, copy, depsgraph)
        return copy

    def _copy_modifier(self, modifier: Any, ob: Object, depsgraph: Depsgraph) -> None:
        if modifier.type == "MULTIRES":  # Its mesh has the elements of Subdivision's.
            copy: Any = ob.modifiers.new(modifier.name, "SUBSURF")
            copy.levels, copy.render_levels = modifier.levels, modifier.render_levels
            return
        if getattr(modifier, "is_bound", False) or getattr(modifier, "is_bind", False):
            copy = _with_binding(modifier, ob)
        else:
            copy = ob.modifiers.new(modifier.name, modifier.type)
        self._copy_settings(modifier, copy, depsgraph)
        if modifier.type == "HOOK":
            copy.matrix_inverse = modifier.matrix_inverse  # Setting its object has reset this.
            copy.vertex_indices_set(list(modifier.vertex_indices))
        if modifier.type == "NODES" and not hasattr(modifier, "properties"):
            for key, value in cast(Mapping[str, object], modifier).items():
                copy[key] = self._as_shown(value, depsgraph)

    def _copy_settings(self, source: Any, copy: Any, depsgraph: Depsgraph) -> None:
        # Pointers come first, since other settings depend on them.
        properties = sorted(source.bl_rna.properties, key=lambda each: each.type != "POINTER")
        for each in sorted(properties, key=lambda each: each.is_readonly):
            if each.identifier in _NOT_SETTINGS or each.type == "COLLECTION":
                continue
            value, own = getattr(source, each.identifier), getattr(copy, each.identifier)
            if isinstance(value, CurveMapping):
                _copy_curves(value, own)
            elif isinstance(value, bpy_struct) and not isinstance(value, ID):
                if each.is_readonly and own is not None:
                    self._copy_settings(value, own, depsgraph)
            elif not each.is_readonly and value != own:
                # A choice that depends on the mesh, such as a layer, may not exist for the copy.
                with suppress(TypeError):
                    setattr(copy, each.identifier, self._as_shown(value, depsgraph))

    def _as_shown(self, value: Any, depsgraph: Depsgraph) -> Any:
        frame = depsgraph.scene.frame_current_final
        if isinstance(value, Object) and not animation.is_as_keyed(value, frame):
            return self._freeze(value, depsgraph)
        return value

    def _freeze(self, ob: Object, depsgraph: Depsgraph) -> Object:
        """Return an object without animation, that has the evaluated place and shape of another."""
        if ob in self._frozen:
            return self._frozen[ob]
        evaluated = ob.evaluated_get(depsgraph)
        data = ob.data if ob.type in ("ARMATURE", "CURVE", "LATTICE") else None
        if ob.type == "MESH":
            data = self._data.meshes.new_from_object(evaluated)
        self._frozen[ob] = copy = self.new_object(data, evaluated.matrix_world)
        if ob.type == "ARMATURE":
            self._freeze_pose(evaluated, copy)
        elif ob.type in ("CURVE", "LATTICE"):  # Python cannot read what their modifiers make.
            for modifier in ob.modifiers:
                if modifier.show_viewport and modifier.type not in PHYSICS:
                    self._copy_modifier(modifier, copy, depsgraph)
        return copy

    def _freeze_pose(self, evaluated: Object, copy: Object) -> None:
        copy.data = copy.data  # This builds the pose.
        for posed in evaluated.pose.bones:
            bone = copy.pose.bones[posed.name]
            # This takes in what constraints have done, less any shear.
            bone.matrix_basis = evaluated.convert_space(
                pose_bone=posed, matrix=posed.matrix, from_space="POSE", to_space="LOCAL"
            )
            if posed.bone.bbone_segments > 1:
                for each in posed.bl_rna.properties:
                    if each.identifier.startswith("bbone_") and not each.is_readonly:
                        setattr(bone, each.identifier, getattr(posed, each.identifier))


def _with_binding(modifier: Modifier, ob: Object) -> Modifier:
    """Have Blender copy a modifier that is bound to a mesh, since Python cannot copy a binding."""
    owner = modifier.id_data
    with bpy.context.temp_override(object=owner, active_object=owner, selected_objects=[owner, ob]):
        depsgraphs.calling_handlers(
            lambda: bpy.ops.object.modifier_copy_to_selected(modifier=modifier.name)
        )
    copy = ob.modifiers[-1]
    copy.show_viewport = True
    return copy


def _copy_curves(source: CurveMapping, copy: CurveMapping) -> None:
    for curve, own in zip(source.curves, copy.curves, strict=True):
        while len(own.points) < len(curve.points):
            own.points.new(0, 0)
        while len(own.points) > len(curve.points):
            own.points.remove(own.points[1])
        for point, own_point in zip(curve.points, own.points, strict=True):
            own_point.location, own_point.handle_type = point.location, point.handle_type
    copy.update()
