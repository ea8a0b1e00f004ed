"""The surfaces of evaluated objects and instances, read through the cache."""

from bpy.types import Object

from ...core.mesh.triangles import TriangleMesh
from .. import reading, stamps
from ..cache import Cache, MeshKey


def surface_of(evaluated: Object, cache: Cache, with_wires: bool = False) -> TriangleMesh:
    """Return the triangles of an evaluated mesh object or instance."""
    key = MeshKey("surface", evaluated.original.session_uid, stamps.of_geometry(evaluated))
    return cache.mesh(key, lambda: reading.read_evaluated(evaluated, with_wires), with_wires)
