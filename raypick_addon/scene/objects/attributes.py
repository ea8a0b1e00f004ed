"""Attributes of Blender's meshes, laid out for looking them up by triangle."""

import bpy
import numpy as np
from bpy.types import Mesh, Object

from ...core.mesh.passes import Attribute
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Floats, Ints
from ...core.numeric.errors import BadValueError
from .. import reading

NORMAL = "normal"
# These stand for the UV map and the colour attribute that a shader gets when it names none.
RENDER_UV, RENDER_COLOR = ".raypick uv", ".raypick color"
# These stand for a shader's Generated coordinates, and for an attribute that is named "normal".
GENERATED, STORED_NORMAL = ".raypick generated", ".raypick stored normal"

_SLOTS = "material slots"
# By data type: how Blender holds it, its field, and its width.
_LAYOUTS = {
    "FLOAT": (np.float32, "value", 1),
    "FLOAT2": (np.float32, "vector", 2),
    "FLOAT_VECTOR": (np.float32, "vector", 3),
    "FLOAT_COLOR": (np.float32, "color", 4),
    "BYTE_COLOR": (np.float32, "color", 4),
    "QUATERNION": (np.float32, "value", 4),
    "FLOAT4X4": (np.float32, "value", 16),
    "BOOLEAN": (bool, "value", 1),
    "INT": (np.int32, "value", 1),
    "INT8": (np.int32, "value", 1),
    "INT16_2D": (np.int32, "value", 2),
    "INT32_2D": (np.int32, "value", 2),
}
# Every mesh has these, but Blender does not store one while all its values are zero.
_ZERO_BY_DEFAULT = "material_index", "sharp_face", "sharp_edge", "uv_seam"


def read(evaluated: Object, surface: TriangleMesh, name: str) -> Attribute | None:
    """Return an attribute or a vertex group of the object that `surface` was read from, or None."""
    with reading.plain_mesh(evaluated) as mesh:
        found = of_mesh(mesh, surface, name)
        if found is None and name in evaluated.vertex_groups:
            weights = reading.group_weights(mesh, evaluated.vertex_groups[name].index)
            return Attribute(weights[None], surface.triangles)
        return found


def of_mesh(mesh: Mesh, surface: TriangleMesh, name: str) -> Attribute | None:
    """Return an attribute of a mesh whose faces and vertices `surface` numbers, or None."""
    if name == NORMAL:
        normals = np.empty((len(mesh.loops), 3), np.float32)
        mesh.corner_normals.foreach_get("vector", normals.ravel())
        return Attribute(normals.T.copy(), _corners(mesh, surface), is_normal=True)
    if name == GENERATED:
        return Attribute(_generated(mesh), surface.triangles)
    found = mesh.attributes.get(resolved(mesh, name))
    if found is None:
        if name in _ZERO_BY_DEFAULT:
            return Attribute(np.zeros((1, 1)), np.zeros((1, surface.count), np.int32))
        return None
    values = values_of(mesh, found)
    if found.domain == "EDGE":
        return Attribute(_at_vertices(mesh, values), surface.triangles)
    if found.domain == "CORNER":
        indices = _corners(mesh, surface)
    else:
        indices = surface.faces[None] if found.domain == "FACE" else surface.triangles
    return Attribute(values, indices, is_discrete=values.dtype != np.float32)


def values_of(geometry: reading.Geometry, found: bpy.types.Attribute) -> Floats:
    """Return the (width, n) values of an attribute of a mesh or a point cloud."""
    if found.data_type not in _LAYOUTS:
        raise BadValueError(f"the attribute {found.name!r} holds no numbers, but {found.data_type}")
    dtype, field, width = _LAYOUTS[found.data_type]
    return reading.attribute(geometry, found.name, dtype, field, width).reshape(-1, width).T.copy()


def slots_by_triangle(evaluated: Object, surface: TriangleMesh) -> Ints:
    """Return the material slot of each triangle of `surface`, or no values if all use the first."""

    def build() -> Ints:
        with reading.plain_mesh(evaluated) as mesh:
            return _slots(mesh, surface)

    return surface.derived.get(_SLOTS, build)


def edited_slots(ob: Object, cage: TriangleMesh) -> Ints:
    """As `slots_by_triangle`, for the cage of an object in Edit Mode."""

    def build() -> Ints:
        with reading.edit_mesh_copy(ob, keeps_order=True) as mesh:
            return _slots(mesh, cage)

    return cage.derived.get(_SLOTS, build)


def _slots(mesh: Mesh, surface: TriangleMesh) -> Ints:
    slots = reading.attribute(mesh, "material_index", np.int32)
    if slots is None or not slots.any():
        return np.empty(0, np.int16)
    return slots.take(surface.faces, mode="clip").astype(np.int16)


def resolved(mesh: Mesh, name: str) -> str:
    """Return the name that a mesh stores an attribute under."""
    if name == RENDER_UV:
        return next((layer.name for layer in mesh.uv_layers if layer.active_render), "")
    if name == RENDER_COLOR:
        return mesh.color_attributes.default_color_name
    return NORMAL if name == STORED_NORMAL else name


def _generated(mesh: Mesh) -> Floats:
    """Return the (3, n) places of the undeformed vertices in the texture space."""
    positions = np.empty((len(mesh.vertices), 3), np.float32)
    mesh.vertices.foreach_get("undeformed_co", positions.ravel())
    return in_texture_space(mesh, positions.T)


def in_texture_space(mesh: Mesh, points: Floats) -> Floats:
    """Return (3, n) points in coordinates that run from 0 to 1 across the texture space."""
    middle, size = np.array([mesh.texspace_location, mesh.texspace_size])[:, :, None]
    return np.asarray((points - middle) / np.where(size, 2 * size, np.inf) + 0.5)


def _corners(mesh: Mesh, surface: TriangleMesh) -> Ints:
    """Return the (3, n) face corners of the triangles of `surface`."""
    corners = reading.triangle_corners(mesh).view(np.int32).T
    vertices = reading.attribute(mesh, ".corner_vert", np.int32)
    if np.array_equal(vertices[corners], surface.triangles):
        return np.ascontiguousarray(corners)
    # The surface lacks hidden or broken triangles, or is split another way. A corner is known by
    # its face and its vertex.
    sizes = reading.face_sizes(mesh)
    keys = np.repeat(np.arange(len(sizes), dtype=np.int64), sizes) << 32 | vertices
    order = keys.argsort()
    wanted = surface.faces.astype(np.int64) << 32 | surface.triangles
    return order.take(keys.searchsorted(wanted, sorter=order), mode="clip").astype(np.int32)


def _at_vertices(mesh: Mesh, values: Floats) -> Floats:
    """Return the mean over the edges of each vertex, which is what a shader gets."""
    ends = reading.edges_of(mesh).ravel()
    count = len(mesh.vertices)
    sums = [np.bincount(ends, np.tile(row, 2), count) for row in values]
    return np.array(sums) / np.maximum(np.bincount(ends, minlength=count), 1)
