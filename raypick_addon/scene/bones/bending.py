"""The segments of a bendy bone, as (segment, 4, 4) matrices in the bone's own space.

Each matrix takes the line from y = 0 to 1 to its segment, and keeps the unit width across it.
"""

import numpy as np
from bpy.types import EditBone, PoseBone
from mathutils import Vector

from ...core.numeric.arrays import Floats

_ALONG = Vector((0, 1, 0))


def posed_segments(posed: PoseBone) -> Floats:
    count = posed.bone.bbone_segments
    return _joined(np.array([posed.bbone_segment_matrix(index) for index in range(count + 1)]))


def edited_segments(bone: EditBone) -> Floats:
    """Blender does not give these in Edit Mode, so follow its Bézier curve. Roll is left out."""
    first, second = _handle_directions(bone)
    # Handles of this length make the curve an arc of a circle.
    reach = bone.length / (3 * np.cos(first.angle(second, 0) / 4) ** 2)
    tail = _ALONG * bone.length
    inward = first * reach * bone.bbone_easein + Vector(
        (bone.bbone_curveinx, 0, bone.bbone_curveinz)
    )
    outward = (
        Vector((bone.bbone_curveoutx, 0, bone.bbone_curveoutz))
        - second * reach * bone.bbone_easeout
    )
    t = np.linspace(0, 1, bone.bbone_segments + 1)[:, None]
    frames = np.tile(np.eye(4), (len(t), 1, 1))
    frames[:, :3, 3] = (
        3 * (1 - t) ** 2 * t * np.array(inward)
        + 3 * (1 - t) * t**2 * np.array(tail + outward)
        + t**3 * np.array(tail)
    )
    segments = _joined(frames)
    for segment in segments:
        turn = np.array(_ALONG.rotation_difference(Vector(segment[:3, 1])).to_matrix())
        segment[:3, 0], segment[:3, 2] = turn[:, 0], turn[:, 2]
    return segments


def _handle_directions(bone: EditBone) -> tuple[Vector, Vector]:
    """Return the unit tangents of the curve at the head and at the tail, in the bone's space."""
    before, after = bone.bbone_custom_handle_start, bone.bbone_custom_handle_end
    if bone.bbone_handle_type_start == "AUTO":
        before = bone.parent if bone.use_connect else None
    if bone.bbone_handle_type_end == "AUTO":
        after = next((child for child in reversed(bone.children) if child.use_connect), None)
    first = second = bone.vector
    if before and bone.bbone_handle_type_start == "TANGENT":
        first = before.vector
    elif before and bone.bbone_handle_type_start != "RELATIVE":
        first = (bone.tail if before.bbone_segments > 1 else bone.head) - before.head
    if after and bone.bbone_handle_type_end == "TANGENT":
        second = after.vector
    elif after and bone.bbone_handle_type_end != "RELATIVE":
        second = after.tail - (bone.head if after.bbone_segments > 1 else bone.tail)
    into_bone = bone.matrix.to_3x3().transposed()
    first, second = ((into_bone @ each).normalized() for each in (first, second))
    return first if first.length else _ALONG, second if second.length else _ALONG


def _joined(frames: Floats) -> Floats:
    """Stretch each of the (n + 1, 4, 4) frames along its Y axis as far as the next."""
    segments = frames[:-1].copy()
    segments[:, :3, 1] = np.diff(frames[:, :3, 3], axis=0)
    return segments
