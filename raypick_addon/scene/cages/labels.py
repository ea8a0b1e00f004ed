"""Labels that modifiers carry from the elements of a mesh to those that they make of them."""

from typing import Any

import numpy as np
from bpy.types import Mesh

from ...core.mesh.elements import MESH_KINDS, Kind
from ...core.numeric.arrays import Ints
from ..reading import attribute, element_count

Originals = dict[Kind, Ints]

_DOMAINS: dict[Kind, Any] = {"VERT": "POINT", "EDGE": "EDGE", "FACE": "FACE"}
# A modifier blends the labels of the elements that it makes. Squares modulo these do not blend.
_PRIMES = np.array([2039, 2029, 2027])
# These make the three squares differ for small indices too, which the primes leave alone.
_FACTORS = np.array([701, 1103, 1601])


def _checksums(indices: Ints) -> Ints:
    """Return (n, 3) checksums. None is 0, which an element that is made from nothing has."""
    return np.asarray((indices[:, None] % _PRIMES * _FACTORS % _PRIMES) ** 2 % _PRIMES + 1)


def write(mesh: Mesh) -> None:
    """Store on each element of a scratch mesh its index and a checksum of it."""
    for kind, domain in _DOMAINS.items():
        indices = np.arange(element_count(mesh, kind), dtype=np.int32)
        if len(indices):
            label: Any = mesh.attributes.new(f"raypick {kind} index", "INT", domain)
            label.data.foreach_set("value", indices)
            label = mesh.attributes.new(f"raypick {kind} check", "FLOAT_VECTOR", domain)
            label.data.foreach_set("vector", _checksums(indices).astype(np.float32).ravel())


def read(mesh: Mesh) -> Originals:
    """Return by kind the element that each one of a modified mesh comes from, or -1.

    A label whose checksum is wrong was blended or made up by a modifier.
    """
    found: Originals = {}
    for kind in MESH_KINDS:
        count = element_count(mesh, kind)
        indices = attribute(mesh, f"raypick {kind} index", np.int32)
        checks = attribute(mesh, f"raypick {kind} check", np.float32, "vector", 3)
        if indices is None or checks is None or len(indices) != count:
            found[kind] = np.full(count, -1, np.int32)
        else:
            is_intact = (indices >= 0) & (np.abs(_checksums(indices) - checks) < 0.01).all(axis=1)
            found[kind] = np.where(is_intact, indices, np.int32(-1))
    return found
