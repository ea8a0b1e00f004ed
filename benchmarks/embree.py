"""The compiled peer. Only the bpy modules have it, so the benchmark in a window must not use it."""

import numpy as np
from embreex import mesh_construction, rtcore_scene


class Embree:
    """Embree, called directly, with its scene built."""

    def __init__(self, vertices, faces):
        self._scene = rtcore_scene.EmbreeScene()
        mesh_construction.TriangleMesh(
            self._scene, vertices.astype(np.float32), faces.astype(np.int32)
        )
        self.caster(np.zeros((1, 3)), np.ones((1, 3)))()  # The first cast builds the tree.

    def caster(self, origins, directions, any_hit=False):
        """Return a function that gives the face of each ray, and -1 for a miss."""
        rays = [
            np.ascontiguousarray(each, np.float32)
            for each in np.broadcast_arrays(origins, directions)
        ]
        return lambda: self._scene.run(*rays, query="OCCLUDED" if any_hit else "INTERSECT")
