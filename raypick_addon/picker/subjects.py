"""What a script passes as `objects`: a list of mesh objects, or a snapshot."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np

from ..core.mesh.elements import Selection
from ..core.mesh.passes import Attribute
from ..core.mesh.triangles import TriangleMesh
from ..core.numeric.arrays import Ints
from ..core.numeric.errors import BadValueError
from ..scene import depsgraphs, reading, targets
from ..scene.cache import Targets
from ..scene.objects import attributes
from ..scene.objects.snapshot import Attributes, Snapshot, contents


class Subjects(NamedTuple):
    """`keys` has an entry for each instance: the object, or that of the snapshot."""

    targets: Targets
    keys: Sequence[Any]
    captured: Attributes | None = None

    def object_and_source(self, number: int) -> tuple[Any, Any]:
        key = self.keys[number]
        return (key, key) if self.captured is None else (key.object, key.source)

    def by_key(self, found: Selection) -> dict[Any, Ints]:
        indices = found.indices
        return {key: np.asarray(indices.get(n, ()), np.int32) for n, key in enumerate(self.keys)}

    def attribute(self, name: str) -> dict[TriangleMesh, Attribute]:
        if self.captured is None:
            return self._read_now(name)
        if name not in self.captured:
            raise BadValueError(f"name is {name!r}, which was not among the snapshot's attributes")
        return self.captured[name]

    def _read_now(self, name: str) -> dict[TriangleMesh, Attribute]:
        """Possible for as long as the meshes are those that were hit."""
        uids = {ob.session_uid: ob for ob in bpy.data.objects}
        objects: list[Any] = [uids.get(owner.session_uid) for owner in self.targets.owners]
        meshes = self.targets.instances.meshes
        is_there = all(ob and not reading.is_edited(ob) for ob in objects)
        if not is_there or targets.of_objects(objects).instances.meshes != meshes:
            raise BadValueError(
                "the objects are in Edit Mode, or may have changed since the rays were cast: "
                f"cast them at api.snapshot(objects, attributes=[{name!r}])"
            )
        chooser, found = depsgraphs.Chooser(), {}
        for mesh, ob in dict(zip(meshes, objects, strict=True)).items():
            if read := attributes.read(ob.evaluated_get(chooser.of(ob).depsgraph), mesh, name):
                found[mesh] = read
        if meshes and not found:
            raise BadValueError(f"name is {name!r}, which none of the meshes has as an attribute")
        return found


def subjects_of(objects: Any, with_wires: bool = False, once: bool = False) -> Subjects:
    """`once` drops an object that is listed again."""
    if isinstance(objects, Snapshot):
        found, captured = contents(objects)
        return Subjects(found, objects.instances, captured)
    listed = targets.mesh_objects(objects)
    listed = list(dict.fromkeys(listed)) if once else listed
    return Subjects(targets.of_objects(listed, with_wires), listed)
