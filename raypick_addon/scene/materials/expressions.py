"""The values in a shader graph, as functions of mesh attributes that numpy evaluates.

A value is an array of the shape (1, n) for a number, or (3, n) for a vector or a colour. A
constant has one column. An expression holds no Blender data, so it outlives its material.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.mesh.materials import Lookup, as_rgba
from ...core.numeric.arrays import Floats

RGB = slice(0, 3)
ALPHA = slice(3, 4)
_LUMINANCE = 0.2126, 0.7152, 0.0722


class UnreadableError(Exception):
    """The graph has a node or a setting that RayPick cannot evaluate.

    `what` completes "RayPick cannot read ...". `node` names the node at fault, once that is known.
    """

    def __init__(self, what: str, node: str = "") -> None:
        super().__init__(what)
        self.what = what
        self.node = node


class Expression(NamedTuple):
    """`attributes` names the mesh attributes that `evaluate` looks up. A constant has none."""

    evaluate: Callable[[Lookup], Floats]
    attributes: frozenset[str]

    def as_number(self) -> float | None:
        """Return the value of a constant number, or None if it varies over the surface."""
        return None if self.attributes else float(self.evaluate(_no_lookup)[0, 0])


def constant(value: object) -> Expression:
    """Return a number, or the first three components of a vector or a colour."""
    column = np.array(value, np.float64).reshape(-1, 1)[:3]
    return Expression(lambda _lookup: column, frozenset())


def attribute(name: str, rows: slice, if_missing: float = 0) -> Expression:
    """Return some of the RGBA components of a mesh attribute."""

    def evaluate(lookup: Lookup) -> Floats:
        values = lookup(name)
        return np.where(np.isnan(values[0]), if_missing, as_rgba(values)[rows])

    return Expression(evaluate, frozenset([name]))


def apply(function: Callable[..., Floats], *operands: Expression) -> Expression:
    """Return `function` of the operands' values. If they are all constants, so is the result."""

    def evaluate(lookup: Lookup) -> Floats:
        with np.errstate(all="ignore"):
            return np.asarray(function(*(each.evaluate(lookup) for each in operands)), np.float64)

    attributes = frozenset[str]().union(*(each.attributes for each in operands))
    return Expression(evaluate, attributes) if attributes else constant(evaluate(_no_lookup))


def converted(value: Expression, source: str, target: str) -> Expression:
    """Convert between Blender's types of socket, as a link does."""
    if target in ("RGBA", "VECTOR"):
        return apply(lambda values: np.broadcast_to(values, (3, values.shape[1])), value)
    if source == "RGBA":
        value = apply(partial(_weighted_sum, _LUMINANCE), value)
    elif source == "VECTOR":
        value = apply(mean, value)
    return apply(np.trunc, value) if target == "INT" else value


def mean(values: Floats) -> Floats:
    return (values[:1] + values[1:2] + values[2:]) / 3


def saturate(values: Floats) -> Floats:
    return values.clip(0, 1)


def mix(factor: Floats, first: Floats, second: Floats) -> Floats:
    return first + factor * (second - first)


def safe_divide(above: Floats, below: Floats) -> Floats:
    """Divide, with zero for a division by zero, as shaders do."""
    return np.where(below != 0, above / below, 0)


def _weighted_sum(weights: tuple[float, ...], values: Floats) -> Floats:
    return weights[0] * values[:1] + weights[1] * values[1:2] + weights[2] * values[2:]


def _no_lookup(name: str) -> Floats:
    raise KeyError(name)
