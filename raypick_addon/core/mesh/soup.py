"""All the triangles that can be picked, in world space, with faces numbered across instances."""

from functools import cached_property

import numpy as np

from ..numeric.arrays import Floats, Ints, Mask, gather
from .instances import ID_SHIFT, InstanceSet
from .triangles import NO_FACE


class Soup:
    """The triangles of NO_FACE all have the face `face_count`, which is one past the last."""

    def __init__(self, instances: InstanceSet) -> None:
        count = instances.count
        self.first_faces = np.cumsum(
            [0, *(m.element_limit for m in instances.meshes[:count])], dtype=np.int64
        )
        self.face_count = int(self.first_faces[-1])
        self._first_triangles = np.zeros(len(instances.meshes), np.int64)
        positions: list[Floats] = [np.empty((3, 0))]
        triangles: list[Ints] = [np.empty((3, 0), np.int64)]
        faces: list[Ints] = [np.empty(0, np.int64)]
        vertex_count = triangle_count = 0
        for number in np.flatnonzero(~np.isnan(instances.boxes[0, :count])).tolist():
            mesh = (instance := instances[number]).mesh
            positions.append(instance.to_world(mesh.positions.astype(np.float64)))
            triangles.append(mesh.triangles + np.int64(vertex_count))
            faces.append(
                np.where(
                    mesh.faces == NO_FACE, self.face_count, mesh.faces + self.first_faces[number]
                )
            )
            self._first_triangles[number] = triangle_count
            vertex_count, triangle_count = (
                vertex_count + len(mesh.rows),
                triangle_count + mesh.count,
            )
        self.positions, self.triangles = np.hstack(positions), np.hstack(triangles)
        self.faces = np.hstack(faces)

    def corners(self, triangles: Ints) -> Floats:
        return gather(self.positions, gather(self.triangles, triangles))

    def triangles_of(self, ids: Ints) -> Ints:
        return gather(self._first_triangles, ids >> ID_SHIFT) + (ids & (1 << ID_SHIFT) - 1)

    @cached_property
    def welded(self) -> Ints:
        """The triangles, with one vertex for all that are in the same place."""
        order = np.lexsort(self.positions)
        is_new = np.diff(gather(self.positions, order), prepend=np.nan).any(axis=0)
        numbers = np.empty(len(order), np.int32)
        numbers[order] = np.cumsum(is_new, dtype=np.int64) - 1
        return gather(numbers, self.triangles)

    def grown(self, faces: Mask) -> Mask:
        """With the faces that share a vertex with one of them."""
        is_used, found = np.zeros(self.positions.shape[1], bool), faces.copy()
        is_used[self.welded.compress(gather(faces, self.faces), axis=1)] = True
        found[self.faces.compress(gather(is_used, self.welded).any(axis=0))] = True
        found[self.face_count] = False
        return found

    def flags(self, faces: dict[int, Ints]) -> Mask:
        found = np.zeros(self.face_count + 1, bool)
        for number, own in faces.items():
            first, past = self.first_faces[number : number + 2]
            found[first + own[own < past - first]] = True
        return found

    def by_instance(self, flags: Mask) -> dict[int, Ints]:
        """Without the faces that have no triangle, as hidden ones do."""
        exists = np.zeros_like(flags)
        exists[self.faces] = True
        return dict(
            enumerate(map(np.flatnonzero, np.split(flags & exists, self.first_faces[1:])[:-1]))
        )
