"""The surfaces of evaluated objects and instances, read through the cache."""

from bpy.types import Object

from ...core.mesh.triangles import TriangleMesh
from .. import reading
from ..cache import Cache


def cache_entry(evaluated: Object, owner: Object) -> tuple[tuple[int, int], set[int]]:
    """Return the cache's key for an object's geometry, and the IDs whose changes outdate it.

    Linked duplicates and instances have their evaluated data in common, and so get the same key.
    """
    data, original = evaluated.data, evaluated.original
    sources = {block.session_uid for block in (owner, original, original.data) if block}
    return (data.as_pointer(), data.session_uid), sources


def surface_of(
    evaluated: Object, owner: Object, cache: Cache | None, with_wires: bool = False
) -> TriangleMesh:
    """Return the triangles of an evaluated mesh object, from the cache if there is one."""
    if cache is None:
        return reading.read_evaluated(evaluated, with_wires)
    entry = cache_entry(evaluated, owner)
    known = cache.mesh(*entry, with_wires)
    return known or cache.keep_mesh(*entry, reading.read_evaluated(evaluated, with_wires))
