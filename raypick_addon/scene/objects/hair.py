"""Hair curves, particle hair and point clouds, with the radii that Cycles gives them."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, cast

import bpy
import numpy as np
from bpy.types import Curves, Depsgraph, Object, ParticleSystemModifier, PointCloud, Scene

from ...core.mesh.passes import Attribute
from ...core.mesh.spheres import Spheres
from ...core.mesh.textures import srgb_to_linear
from ...core.mesh.thickened import Thickened
from ...core.mesh.tubes import Strands, Tubes
from ...core.numeric.arrays import Floats, Ints
from .. import reading, stamps
from . import attributes
from .snapshot import InstanceKind

# For curves and points that have no attribute "radius".
_CURVE_RADIUS, _POINT_RADIUS = 0.005, 0.01
# Cycles' default for ribbons. Its round curves are exact, and get this many pieces to a span.
_RIBBON_PIECES, _ROUND_PIECES = 4, 8
# The value of the attribute "curve_type" for a polyline.
_POLY = 1


class Fibers(ABC):
    """Some curves or points of an evaluated object, which make one instance.

    `count` is their number, and `slot` that of their material. `name` is that of their particle
    system, if any. `stamp` changes whenever their shape does, and is None if nothing tells.
    """

    kind: InstanceKind = "HAIR"
    count = 0
    name = ""
    slot = 0
    stamp: Hashable | None = None

    @abstractmethod
    def thickened(self) -> Thickened:
        """Return their triangles, or raise `TooLargeError`."""

    @abstractmethod
    def _stored(self, mesh: Thickened, name: str) -> Attribute | None:
        """Return an attribute other than the normal, or None."""

    def attribute(self, mesh: Thickened, name: str) -> Attribute | None:
        """Return an attribute for the triangles that `thickened` gave, or None."""
        if name == attributes.NORMAL:
            return Attribute(mesh.outward(), mesh.triangles, is_normal=True)
        return self._stored(mesh, name)


def _max_pieces(scene: Scene) -> int:
    """Return into how many straight pieces to cut a span, to have the curves that render."""
    settings = getattr(scene, "cycles_curves", None)  # Cycles is an add-on, and may be off.
    if settings is None:
        return _RIBBON_PIECES
    if settings.shape == "RIBBONS":
        return int(min(2**settings.subdivisions, 2 * _ROUND_PIECES))
    return 1 if settings.shape == "THICK_LINEAR" else _ROUND_PIECES


def _points_and_radii(data: Curves | PointCloud, default_radius: float) -> Floats:
    """Return (4, n) values: x, y, z and the radius."""
    values = np.full((4, len(data.points)), default_radius, np.float32)
    values[:3] = attributes.values_of(data, data.attributes["position"])
    if found := data.attributes.get("radius"):
        radii = attributes.values_of(data, found)[0]
        is_by_curve = found.domain == "CURVE"
        values[3] = np.repeat(radii, np.diff(_starts(cast(Curves, data)))) if is_by_curve else radii
    return values


def _starts(curves: Curves) -> Ints:
    """Return the first point of each curve, and then the number of points."""
    starts = np.empty(len(curves.curves) + 1, np.int32)
    curves.curve_offset_data.foreach_get("value", starts)
    return starts


def _ids(data: Curves | PointCloud, domain: str) -> Ints | None:
    found = data.attributes.get("id")
    if found is None or (found.domain, found.data_type) != (domain, "INT"):
        return None
    return reading.attribute(data, "id", np.int32)


class _OfData(Fibers):
    """The curves or the points that are an object's own data."""

    def __init__(self, evaluated: Object) -> None:
        self._data = cast(Curves | PointCloud, evaluated.data)
        self.count = len(self._data.curves if isinstance(self._data, Curves) else self._data.points)
        self.stamp = stamps.of_geometry(evaluated)

    def _stored(self, mesh: Thickened, name: str) -> Attribute | None:
        found = self._data.attributes.get(self._resolved(name))
        if found is None:
            return None
        values = attributes.values_of(self._data, found)
        if found.domain == "CURVE" or self.kind == "POINTS":
            return Attribute(values, mesh.faces[None])
        return Attribute(mesh.spread(values), mesh.triangles, values.dtype != np.float32)

    def _resolved(self, name: str) -> str:
        if name == attributes.RENDER_UV:  # Cycles takes the first that could be one.
            fitting = (each for each in self._data.attributes if each.data_type == "FLOAT2")
            return next((each.name for each in fitting if each.domain == "CURVE"), "")
        aliases = {attributes.GENERATED: "position", attributes.STORED_NORMAL: attributes.NORMAL}
        return aliases.get(name, name)


class _Points(_OfData):
    kind = "POINTS"

    def thickened(self) -> Thickened:
        values = _points_and_radii(self._data, _POINT_RADIUS)
        return Spheres(values[:3], values[3], _ids(self._data, "POINT"))


class _Curves(_OfData):
    def __init__(self, evaluated: Object, scene: Scene) -> None:
        super().__init__(evaluated)
        self._max_pieces = _max_pieces(scene)
        if self.stamp is not None:
            self.stamp = self.stamp, self._max_pieces

    def thickened(self) -> Thickened:
        curves = cast(Curves, self._data)
        types: Any = curves.attributes.get("curve_type")
        # From Blender 5 on, Cycles draws all the curves as polylines if the first is one.
        is_poly = types and types.data[0].value == _POLY
        pieces = 1 if is_poly and bpy.app.version >= (5, 0) else self._max_pieces
        strands = Strands(_points_and_radii(curves, _CURVE_RADIUS), _starts(curves), pieces)
        return Tubes(strands, _ids(curves, "CURVE"))


class _ParticleHair(Fibers):
    """One particle system. Where it has children, only those are drawn."""

    def __init__(
        self, emitter: Object, modifier: ParticleSystemModifier, depsgraph: Depsgraph
    ) -> None:
        self._emitter = emitter
        self._modifier = modifier
        self._system = system = modifier.particle_system
        self._max_pieces = _max_pieces(depsgraph.scene)
        settings = system.settings
        self.name, self.slot = system.name, settings.material - 1
        is_render = depsgraph.mode == "RENDER"
        self._key_count = 2 ** (settings.render_step if is_render else settings.display_step) + 1
        if settings.kink == "SPIRAL":
            self._key_count += settings.kink_extra_steps
        parents, children = len(system.particles), len(system.child_particles)
        if not is_render:
            children = children * settings.display_percentage // 100
        has_children = children and settings.child_type != "NONE"
        # Blender numbers the children on from the parents.
        self._numbers = range(parents, parents + children) if has_children else range(parents)
        self.count = len(self._numbers)

    def thickened(self) -> Thickened:
        positions = self._positions()
        keys = np.vstack([positions.reshape(-1, 3).T, self._radii(positions).reshape(1, -1)])
        starts = np.arange(self.count + 1) * self._key_count
        return Tubes(Strands(keys.astype(np.float32, order="C"), starts, self._max_pieces))

    def _positions(self) -> Floats:
        """Return (hair, key, 3) in the emitter's space. Blender gives out one key at a time."""
        key_of, emitter, steps = self._system.co_hair, self._emitter, range(self._key_count)
        world = np.empty((self.count, self._key_count * 3), np.float32)
        for row, number in zip(world, self._numbers, strict=True):
            values: list[float] = []
            for step in steps:
                values += key_of(emitter, particle_no=number, step=step)[:]
            row[:] = values
        world = world.reshape(self.count, self._key_count, 3)
        for step in steps[1:]:  # A hair that has been cut short has zeros for its other keys.
            is_missing = ~world[:, step].any(axis=1)
            world[is_missing, step] = world[is_missing, step - 1]
        matrix = np.array(emitter.matrix_world)
        return np.asarray((world - matrix[:3, 3]) @ np.linalg.pinv(matrix[:3, :3]).T)

    def _radii(self, positions: Floats) -> Floats:
        """Return the (hair, key) radii, by the settings under Hair Shape. Those are diameters."""
        settings = self._system.settings
        steps = np.diff(positions, axis=1, prepend=positions[:, :1])
        lengths = np.cumsum(np.linalg.norm(steps, axis=2), axis=1)
        remaining = 1 - lengths / np.where(lengths[:, -1:], lengths[:, -1:], 1)
        shape = min(settings.shape, 1 - 1e-6)
        taper = remaining ** (1 + shape if shape < 0 else 1 / (1 - shape))
        diameters = settings.tip_radius + taper * (settings.root_radius - settings.tip_radius)
        if settings.use_close_tip:
            diameters[:, -1] = 0
        return np.asarray(diameters * settings.radius_scale / 2)

    def _stored(self, mesh: Thickened, name: str) -> Attribute | None:
        """Each hair has the UVs and the colours of the emitter at its root."""
        emitter = reading.mesh_of(self._emitter)
        name = attributes.resolved(emitter, name)
        if name == attributes.GENERATED:
            roots = mesh.centers(np.arange(mesh.face_count), np.zeros(mesh.face_count))
            values = attributes.in_texture_space(emitter, roots)
        elif name in emitter.uv_layers:
            values = self._at_roots(self._system.uv_on_emitter, uv_no=emitter.uv_layers.find(name))
        elif name in emitter.vertex_colors:
            number = emitter.vertex_colors.find(name)
            values = srgb_to_linear(self._at_roots(self._system.mcol_on_emitter, vcol_no=number))
        else:
            return None
        return Attribute(values, mesh.faces[None])

    def _at_roots(self, value_of: Any, **layer: int) -> Floats:
        parents = self._system.particles
        values = []
        for number in self._numbers:
            particle = parents[min(number, len(parents) - 1)]  # For a child, any will do.
            values.append(
                value_of(self._modifier, particle=particle, particle_no=number, **layer)[:]
            )
        return np.array(values, np.float32).T


def of_data(evaluated: Object, scene: Scene) -> Fibers:
    """Return the curves or the points of an object of the type "CURVES" or "POINTCLOUD"."""
    return _Curves(evaluated, scene) if evaluated.type == "CURVES" else _Points(evaluated)


def of_particles(emitter: Object, depsgraph: Depsgraph) -> list[Fibers]:
    """Return those particle systems of an evaluated object that are drawn as hair."""
    found: list[Fibers] = []
    for modifier in emitter.modifiers:
        is_on = modifier.show_render if depsgraph.mode == "RENDER" else modifier.show_viewport
        if is_on and isinstance(modifier, ParticleSystemModifier):
            settings = modifier.particle_system.settings
            if (settings.type, settings.render_type) == ("HAIR", "PATH"):
                found.append(_ParticleHair(emitter, modifier, depsgraph))
    return found
