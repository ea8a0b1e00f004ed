"""A picker that shares no code and no method with the product.

It unprojects two depths through the inverse matrices, meets each triangle's plane, and then asks
whether that point is inside. Meshes come from Blender an element at a time.
"""

from dataclasses import dataclass

import numpy as np

# A ray this near an edge, as a share of the triangle, may rightly go to either side.
EDGE = 1e-7


@dataclass
class Soup:
    """World-space triangles (n, 3, 3), wound as Blender shows them, and their (object, face)."""

    corners: np.ndarray
    labels: list

    @classmethod
    def of_objects(cls, objects):
        import bmesh
        import bpy

        depsgraph = bpy.context.evaluated_depsgraph_get()
        corners, labels = [], []
        for number, ob in enumerate(objects):
            evaluated = ob.evaluated_get(depsgraph)
            if ob.mode == "EDIT":
                bm = bmesh.from_edit_mesh(ob.data).copy()
            else:
                bm = bmesh.new()
                bm.from_mesh(evaluated.data)
            bm.faces.index_update()
            bm.normal_update()
            matrix = np.array(evaluated.matrix_world)
            winding = -1 if np.linalg.det(matrix) < 0 else 1
            for loops in bm.calc_loop_triangles():
                if not (ob.mode == "EDIT" and loops[0].face.hide):
                    corners.append([(matrix @ (*loop.vert.co, 1))[:3] for loop in loops][::winding])
                    labels.append((number, loops[0].face.index))
            bm.free()
        return cls(np.array(corners).reshape(-1, 3, 3), labels)


def unproject(view, x, y, z):
    clip = (2 * x / view.width - 1, 2 * y / view.height - 1, z, 1)
    point = np.linalg.solve(view.projection_matrix, clip)
    return np.linalg.solve(view.view_matrix, point / point[3])[:3]


def project(view, points):
    """Pixel x, pixel y and normalised depth of (..., 3) points; NaN behind the viewer."""
    points = np.asarray(points, float)
    homogeneous = np.concatenate([points, np.ones((*points.shape[:-1], 1))], axis=-1)
    clip = homogeneous @ view.view_matrix.T @ view.projection_matrix.T
    device = clip[..., :3] / np.where(clip[..., 3:] > 0, clip[..., 3:], np.nan)
    return np.add(device, (1, 1, 0)) * (view.width / 2, view.height / 2, 1)


@np.errstate(all="ignore")
def cast(soup, origin, direction, backfaces=True):
    """[(label, point)] near to far, and whether the ray passes too near an edge to tell."""
    a, b, c = soup.corners.transpose(1, 0, 2)
    normal = np.cross(b - a, c - a)
    slope = normal @ direction
    t = np.einsum("ij,ij->i", a - origin, normal) / slope
    points = origin + t[:, None] * direction
    shares = [
        np.einsum("ij,ij->i", np.cross(end - start, points - start), normal)
        for start, end in ((a, b), (b, c), (c, a))
    ]
    margin = np.min(shares, axis=0) / np.einsum("ij,ij->i", normal, normal)
    eligible = (t >= 0) & (backfaces | (slope < 0))
    found = sorted(np.flatnonzero(eligible & (margin >= 0)), key=lambda index: t[index])
    is_unsure = bool((eligible & (np.abs(margin) < EDGE)).any())
    return [(soup.labels[index], points[index]) for index in found], is_unsure


def pick_all(soup, view, x, y, backfaces=True):
    near = unproject(view, x, y, -1)
    hits, is_unsure = cast(soup, near, unproject(view, x, y, 0) - near, backfaces)
    kept = {}
    for label, point in hits:
        if project(view, point)[2] <= 1 and (view.clip_planes @ (*point, 1) >= 0).all():
            kept.setdefault(label, point)
    return list(kept.items()), is_unsure


def is_inside(polygon, point):
    """By the parity of the winding number, summed as angles."""
    angles = np.arctan2(*(np.asarray(polygon, float) - point).T[::-1])
    turns = (np.roll(angles, -1) - angles + np.pi) % (2 * np.pi) - np.pi
    return round(turns.sum() / (2 * np.pi)) % 2 == 1


def edges_cross(one, other):
    def side(p, q, r):
        return (q[0] - p[0]) * (r[1] - p[1]) - (q[1] - p[1]) * (r[0] - p[0])

    return any(
        side(a, b, c) * side(a, b, d) < 0 and side(c, d, a) * side(c, d, b) < 0
        for a, b in zip(one, np.roll(one, -1, axis=0), strict=True)
        for c, d in zip(other, np.roll(other, -1, axis=0), strict=True)
    )


def touches_and_encloses(polygon, triangle):
    """Whether any of a screen triangle is in the polygon, and whether all of it is."""
    if edges_cross(polygon, triangle) or is_inside(triangle, polygon[0]):
        return True, False
    inside = is_inside(polygon, triangle[0])
    return inside, inside
