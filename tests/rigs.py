"""Armatures, for the headless tests, the window tests and the benchmarks."""

import bpy  # isort: skip
import bmesh
import numpy as np
from mathutils import Vector

from tests import scenes


def enter(mode, *rigs):
    """Put these armatures into "POSE" or "EDIT", with the first one active and no bone selected."""
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.view_layer.update()
    for ob in bpy.context.view_layer.objects:
        ob.select_set(ob in rigs)
    bpy.context.view_layer.objects.active = rigs[0]
    bpy.ops.object.mode_set(mode=mode)
    for rig in rigs:
        (rig.data.bones if mode == "POSE" else rig.data.edit_bones).active = None
        for bone in rig.data.edit_bones:  # Also the hidden ones.
            bone.select = bone.select_head = bone.select_tail = False
    (bpy.ops.pose if mode == "POSE" else bpy.ops.armature).select_all(action="DESELECT")
    return rigs[0]


def add_rig(bones, name="Rig", **properties):
    """`bones` maps names to (head, tail) or (head, tail, parent). Those that touch connect."""
    rig = enter("EDIT", scenes.link(name, bpy.data.armatures.new(name), **properties))
    for bone_name, (head, tail, *parent) in bones.items():
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail = head, tail
        if parent:
            bone.parent = rig.data.edit_bones[parent[0]]
            bone.use_connect = bone.parent.tail == Vector(head)
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def add_figure(**properties):
    """A spine along Y that forks into two arms, with two legs that are not connected."""
    bones = {
        "hips": ((0, -1, 0), (0, 0, 0)),
        "chest": ((0, 0, 0), (0, 1, 0), "hips"),
        "head": ((0, 1, 0), (0, 1.7, 0), "chest"),
    }
    for side, x in (("L", 1), ("R", -1)):
        bones[f"arm.{side}"] = (0, 1, 0), (x, 0.8, 0), "chest"
        bones[f"hand.{side}"] = (x, 0.8, 0), (1.8 * x, 0.2, 0), f"arm.{side}"
        bones[f"leg.{side}"] = (0.5 * x, -0.7, 0), (1.4 * x, -1.4, 0), "hips"
    return add_rig(bones, **properties)


def add_widget(kind):
    """A custom shape that is in no scene, as many rigs have them."""
    if kind == "EMPTY":
        shape = bpy.data.objects.new("Widget", None)
        shape.empty_display_type, shape.empty_display_size = "CUBE", 0.3
        return shape
    if kind == "CURVE":
        curve = bpy.data.curves.new("Widget", "CURVE")
        spline = curve.splines.new("POLY")
        spline.points.add(2)
        spline.points.foreach_set("co", [-0.4, 0, 0, 1, 0.4, 0, 0, 1, 0, 0.8, 0, 1])
        spline.use_cyclic_u, curve.dimensions = True, "3D"
        return bpy.data.objects.new("Widget", curve)
    bm, mesh = bmesh.new(), bpy.data.meshes.new("Widget")
    if kind == "RING":
        bmesh.ops.create_circle(bm, segments=32, radius=0.5)
    else:
        bmesh.ops.create_cube(bm, size=0.6)
    bm.to_mesh(mesh)
    return bpy.data.objects.new("Widget", mesh)


def add_crowd(count, widgets, seed=0, half=2.0, length=0.3):
    """Bones at random, with the widgets as their custom shapes in turn."""
    rng = np.random.default_rng(seed)
    heads = rng.uniform(-half, half, (count, 3)) * (1, 0.7, 0.3)
    steps = rng.normal(size=(count, 3))
    tails = heads + length * steps / np.linalg.norm(steps, axis=1, keepdims=True)
    rig = add_rig({f"bone {n}": (heads[n], tails[n]) for n in range(count)})
    for number, posed in enumerate(rig.pose.bones):
        posed.custom_shape = widgets[number % len(widgets)]
    return rig


def selected(rig):
    """The names of the selected bones. In Edit Mode, joints are there too."""
    if rig.mode != "EDIT":
        return {p.name for p in rig.pose.bones if (p if hasattr(p, "select") else p.bone).select}
    return {
        f"{bone.name}{part}"
        for bone in rig.data.edit_bones
        for part, flag in (
            ("", bone.select),
            (" head", bone.select_head),
            (" tail", bone.select_tail),
        )
        if flag
    }


def active(rig):
    bone = (rig.data.edit_bones if rig.mode == "EDIT" else rig.data.bones).active
    return bone and bone.name


def hide(rig, name):
    posed = rig.pose.bones[name]
    (posed if hasattr(posed, "hide") else posed.bone).hide = True
