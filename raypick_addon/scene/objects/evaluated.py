"""The objects and instances of a depsgraph, and their surfaces."""

from collections.abc import Container, Iterator
from typing import Any

from bpy.types import Depsgraph, Object

from ...core.mesh.triangles import TriangleMesh
from .. import reading
from ..cache import Cache


def instances_of(
    depsgraph: Depsgraph, owners: Container[Object] | None
) -> Iterator[tuple[Any, Any]]:
    """Each with the object that a click on it selects, and valid only until the next.

    The surfaces of curves, text and metaballs come as instances of meshes.
    """
    instance: Any
    for instance in depsgraph.object_instances:
        if instance.show_self:
            owner = (instance.parent if instance.is_instance else instance.object).original
            if owners is None or owner in owners:
                yield owner, instance


def cache_entry(evaluated: Any, owner: Object) -> tuple[tuple[int, int], set[int]]:
    """A key and sources. Linked duplicates and instances have their evaluated data in common."""
    data, original = evaluated.data, evaluated.original
    sources = {block.session_uid for block in (owner, original, original.data) if block}
    return (data.as_pointer(), data.session_uid), sources


def surface_of(
    evaluated: Any, owner: Object, cache: Cache | None, with_wires: bool = False
) -> TriangleMesh:
    if cache is None:
        return reading.read_evaluated(evaluated, with_wires)
    entry = cache_entry(evaluated, owner)
    known = cache.mesh(*entry, with_wires)
    return known or cache.keep_mesh(*entry, reading.read_evaluated(evaluated, with_wires))
