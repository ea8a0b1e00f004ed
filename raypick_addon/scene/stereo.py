"""Stereoscopy: which camera an eye looks through, and how it is moved from there."""

import math
from typing import NamedTuple

import numpy as np
from bpy.types import Camera, Object, Scene

from ..core.numeric.arrays import Floats
from ..core.numeric.errors import BadTypeError, BadValueError

CENTER = "CENTER"
# The two views that every scene has.
_VIEW_NAMES = {"LEFT": "left", "RIGHT": "right"}


class Offset(NamedTuple):
    """`matrix` is (4, 4), from the eye's space to the camera's. `shift` adds to its Shift X."""

    matrix: Floats
    shift: float = 0.0


def eyes_of(scene: Scene) -> list[str]:
    """Return the `eye` of each image that a render of the scene makes."""
    render = scene.render
    if not render.use_multiview:
        return [CENTER]
    views = render.stereo_views if render.views_format == "STEREO_3D" else render.views
    return [view.name for view in views if view.use]


def view_name(scene: Scene, eye: str | None) -> str | None:
    """Check the argument `eye`. Return the name of its view, or None for the camera as it is."""
    render = scene.render
    if eye is not None and not isinstance(eye, str):
        raise BadTypeError(f"eye must be a string, not {type(eye).__name__}")
    if eye == CENTER or (eye is None and not render.use_multiview):
        return None
    if not render.use_multiview:
        raise BadValueError(f"eye is {eye!r}, but the scene {scene.name!r} has Stereoscopy off")
    names = (render.stereo_views if render.views_format == "STEREO_3D" else render.views).keys()
    if (name := _VIEW_NAMES.get(eye or "", eye)) in names:
        return name
    others = [each for each in names if each not in _VIEW_NAMES.values()]
    choices = ", ".join(map(repr, [*_VIEW_NAMES, *others]))
    raise BadValueError(
        f"the scene {scene.name!r} has Stereoscopy on, so eye must be one of {choices}, or "
        f"{CENTER!r} for the camera itself" + (f", and not {eye!r}" if eye else "")
    )


def camera_of(scene: Scene, camera_object: Object, view: str | None) -> Object:
    """Return the camera of a view. Under Multi-View, that has the view's suffix in its name."""
    render, name = scene.render, camera_object.name
    if view is None or render.views_format != "MULTIVIEW":
        return camera_object
    suffixes = [each.camera_suffix for each in render.views if name.endswith(each.camera_suffix)]
    if not suffixes:
        return camera_object
    stem = name.removesuffix(max(suffixes, key=len))
    return scene.objects.get(stem + render.views[view].camera_suffix, camera_object)


def offset_of(scene: Scene, camera: Camera, view: str | None) -> Offset:
    """Return how a view's eye differs from its camera."""
    stereo = camera.stereo
    if view is None or scene.render.views_format != "STEREO_3D":
        return Offset(np.eye(4))
    if stereo.use_spherical_stereo and camera.type != "ORTHO" and scene.render.engine == "CYCLES":
        raise BadValueError(
            "camera_object has Spherical Stereo on, where each ray has an eye of its own: turn "
            "that off, or pass eye='CENTER'"
        )
    if _VIEW_NAMES.get(stereo.pivot) == view:
        return Offset(np.eye(4))
    side = -1 if view == "left" else 1
    apart, converging = stereo.interocular_distance, stereo.convergence_distance
    step = np.eye(4)
    step[0, 3] = side * (apart / 2 if stereo.pivot == CENTER else apart)
    if stereo.convergence_mode == "TOE":
        angle = side * math.atan(apart / 2 / converging)
        cos, sin = math.cos(angle), math.sin(angle)
        turn = np.array([[cos, 0, sin, 0], [0, 1, 0, 0], [-sin, 0, cos, 0], [0, 0, 0, 1]])
        # Where the other eye is the camera, the line between the eyes is turned too.
        return Offset(step @ turn if stereo.pivot == CENTER else turn @ step @ turn)
    if stereo.convergence_mode == "OFFAXIS" and camera.type != "PANO":
        return Offset(step, -step[0, 3] * camera.lens / (camera.sensor_width * converging))
    return Offset(step)
