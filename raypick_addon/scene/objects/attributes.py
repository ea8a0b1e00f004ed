"""Attributes of evaluated meshes, laid out for looking them up by triangle."""

from typing import Any

import numpy as np

from ...core.mesh.passes import Attribute
from ...core.mesh.triangles import TriangleMesh
from ...core.numeric.arrays import Floats, Ints
from ...core.numeric.errors import BadValueError
from .. import reading

NORMAL = "normal"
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


def read(evaluated: Any, surface: TriangleMesh, name: str) -> Attribute | None:
    """`surface` is what was read of that object."""
    with reading.plain_mesh(evaluated) as mesh:
        if name == NORMAL:
            normals = np.empty((len(mesh.loops), 3), np.float32)
            mesh.corner_normals.foreach_get("vector", normals.ravel())
            return Attribute(normals.T.copy(), _corners(mesh, surface), is_normal=True)
        if (found := mesh.attributes.get(name)) is None:
            return None
        if found.data_type not in _LAYOUTS:
            raise BadValueError(f"the attribute {name!r} holds no numbers, but {found.data_type}")
        dtype, field, width = _LAYOUTS[found.data_type]
        values = reading.attribute(mesh, name, dtype, field, width).reshape(-1, width).T.copy()
        if found.domain == "EDGE":
            return Attribute(_at_vertices(mesh, values), surface.triangles)
        indices = surface.faces[None] if found.domain == "FACE" else surface.triangles
        indices = _corners(mesh, surface) if found.domain == "CORNER" else indices
        return Attribute(values, indices, is_discrete=dtype is not np.float32)


def _corners(mesh: Any, surface: TriangleMesh) -> Ints:
    loops = reading.triangle_corners(mesh).view(np.int32).T
    if loops.shape[1] > surface.count:  # It has dropped the triangles that are not finite.
        positions, triangles, _ = reading.triangulated(mesh)
        loops = loops[:, np.isfinite(positions[:, triangles]).all(axis=(0, 1))]
    return np.ascontiguousarray(loops)


def _at_vertices(mesh: Any, values: Floats) -> Floats:
    """The mean over the edges of each vertex, as a shader gets it."""
    ends, count = reading.edges_of(mesh).ravel(), len(mesh.vertices)
    sums = [np.bincount(ends, np.tile(row, 2), count) for row in values]
    return np.array(sums) / np.maximum(np.bincount(ends, minlength=count), 1)
