"""Triangulated machine parts, as a CAD program exports them."""

import bpy  # isort: skip
from functools import cache

import bmesh
from mathutils import Matrix

from tests import scenes

TOP = 0.5
COUNTERBORE = 0.5
COUNTERBORE_DEPTH = 0.3
# The place, the radius and the number of facets of each counterbore. The first three match.
BORES = [(-2, -1, 0.5, 32), (0, -1, 0.5, 32), (2, -1, 0.5, 48), (-2, 1, 0.52, 32), (0, 1, 0.4, 16)]
# A peg of the size of those three.
PEG = 2, 1


def _apply_cylinder(ob, operation, radius, depth, sides, matrix):
    bm = bmesh.new()
    shape = {"radius1": radius, "radius2": radius, "depth": depth, "segments": sides}
    bmesh.ops.create_cone(bm, cap_ends=True, matrix=matrix, **shape)
    tool = scenes.link("Tool", bpy.data.meshes.new("Tool"))
    bm.to_mesh(tool.data)
    modifier = scenes.add_modifier(ob, "BOOLEAN", object=tool, operation=operation)
    bpy.ops.object.modifier_apply(modifier=modifier.name)
    bpy.data.objects.remove(tool)


@cache
def _plate():
    plate = scenes.add_cube()
    plate.data.transform(Matrix.Diagonal((3, 2, TOP, 1)))
    depth = 2 * COUNTERBORE_DEPTH
    for turn, (x, y, radius, sides) in enumerate(BORES):
        place = Matrix.Translation((x, y, TOP)) @ Matrix.Rotation(0.37 * turn, 4, "Z")
        _apply_cylinder(plate, "DIFFERENCE", radius, depth, sides, place)
        _apply_cylinder(plate, "DIFFERENCE", radius / 2, 5, sides, place)
    _apply_cylinder(plate, "UNION", COUNTERBORE, depth, 32, Matrix.Translation((*PEG, TOP)))
    bpy.ops.object.modifier_apply(modifier=scenes.add_modifier(plate, "TRIANGULATE").name)
    vertices = [vertex.co[:] for vertex in plate.data.vertices]
    faces = [face.vertices[:] for face in plate.data.polygons]
    bpy.data.objects.remove(plate)
    return vertices, faces


def add_plate():
    """A plate of 6 by 4 by 1 with five counterbored holes, each turned its own way, and a peg.

    Cutting leaves a few rims with an extra vertex in the middle of a facet.
    """
    return scenes.add(*_plate(), name="Plate")
