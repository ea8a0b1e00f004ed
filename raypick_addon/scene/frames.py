"""Visiting other frames, and coming back to the scene as the user left it.

A frame change resets every animated property to its keyed value. So the values are recorded first,
and those that were changed without keying are set again afterwards.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import bpy
from bpy.types import ID, Action, NlaStrip, Scene

from .animation import curves_of, value_at

# A data path that ends in a custom property, such as `pose.bones["Arm"]["Bend"]`.
_CUSTOM_PROPERTY = re.compile(r'(?P<owner>.*)\["(?P<name>(?:[^"\\]|\\.)*)"\]')


class _Value(NamedTuple):
    block: ID
    data_path: str
    value: object


@contextmanager
def visiting(scene: Scene) -> Iterator[None]:
    """Let the body call `scene.frame_set`, then restore the frame, camera and unkeyed changes."""
    frame, subframe, camera = scene.frame_current, scene.frame_subframe, scene.camera
    values = _animated_values()
    try:
        yield
    finally:
        scene.frame_set(frame, subframe=subframe)
        if scene.camera != camera:  # A marker has switched it.
            scene.camera = camera
        for block, data_path, value in values:
            if value_at(block, data_path) not in (value, None):
                _write(block, data_path, value)


def _animated_values() -> list[_Value]:
    values = []
    for block in _data_blocks():
        animation = getattr(block, "animation_data", None)
        if animation is None:
            continue
        actions = {animation.action}
        for track in animation.nla_tracks:
            actions.update(_actions_of(list(track.strips)))
        paths = {curve.data_path for action in actions if action for curve in curves_of(action)}
        for path in sorted(paths):
            if (value := value_at(block, path)) is not None:
                values.append(_Value(block, path, value))
    return values


def _data_blocks() -> Iterator[ID]:
    """Yield every data-block, with the node trees that are embedded in materials and the like."""
    for collection in bpy.data.bl_rna.properties:
        if collection.type == "COLLECTION":
            for block in getattr(bpy.data, collection.identifier):
                yield block
                if tree := getattr(block, "node_tree", None):
                    yield tree


def _actions_of(strips: list[NlaStrip]) -> Iterator[Action]:
    for strip in strips:
        yield strip.action
        yield from _actions_of(list(strip.strips))


def _write(block: Any, data_path: str, value: object) -> None:
    if custom := _CUSTOM_PROPERTY.fullmatch(data_path):
        owner = block.path_resolve(custom["owner"]) if custom["owner"] else block
        name = bpy.utils.unescape_identifier(custom["name"])
        if isinstance(value, tuple):
            owner[name][:] = value
        else:
            owner[name] = value
        block.update_tag()  # Setting a custom property does not tell the depsgraph.
    else:
        owner_path, _, name = data_path.rpartition(".")
        setattr(block.path_resolve(owner_path) if owner_path else block, name, value)
