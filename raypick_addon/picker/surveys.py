"""Judging the finished scene for Select Unseen and Select Visible, from outside or through cameras.

What cannot be judged is never called unseen, and the verdict says what was spared.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Context, Object

from ..core.geometry.view import View, frustum_of
from ..core.mesh.elements import FACE, OBJECT, Selection
from ..core.mesh.numbering import instance_of
from ..core.mesh.taken import Taken
from ..core.mesh.triangles import NO_FACE
from ..core.numeric.arrays import Ints, Mask, gather
from ..core.numeric.progress import Task, scaled
from ..core.visibility.from_outside import EscapeSearch
from ..scene import animation, depsgraphs, targets as scene_targets
from ..scene.edit_mesh import object_of
from ..scene.finished import influence
from ..scene.finished.edited import read_edited_mesh
from ..scene.finished.influence import Spared
from ..scene.finished.stage import Cast, Stage, read_stage
from ..scene.materials.images import Images
from ..scene.objects import solids
from ..scene.objects.render import with_render_depsgraph
from ..scene.objects.table import named
from ..scene.owners import Owner, Targets
from .pipeline import Picker
from .unseen import FaceVisibility, all_ids, faces_in_view, objects_from_outside, objects_in_view

# From outside, each copy of a mesh is searched like the mesh itself. This bounds their triangles.
MAX_COPIED_TRIANGLES = 2_000_000


@dataclass
class Findings:
    """What the looks have found. It holds nothing of Blender's, and so outlasts an undo.

    Of faces, `seen`, `in_doubt` and `measuring` have flags, and `rings` a number, by the mesh's
    session_uid. Of objects, there are sets of owners.
    """

    spared: dict[Owner, Spared] = field(default_factory=dict)
    unreadable: set[str] = field(default_factory=set)
    seen: dict[int, Mask] = field(default_factory=dict)
    in_doubt: dict[int, Mask] = field(default_factory=dict)
    measuring: dict[int, Mask] = field(default_factory=dict)
    rings: dict[int, int] = field(default_factory=dict)
    judged_objects: set[Owner] = field(default_factory=set)
    seen_objects: set[Owner] = field(default_factory=set)
    objects_in_doubt: set[Owner] = field(default_factory=set)


class Verdict(NamedTuple):
    """What is unseen, and how many faces or objects that is.

    `needed` counts what is unseen too, but was spared for the sake of what is seen.
    """

    unseen: Selection
    size: int
    in_doubt: int
    needed: int
    spared: dict[Owner, Spared]


class Survey(ABC):
    """Starts with nothing seen, and adds what each look finds. Its results refer to `targets`.

    `for_camera` judges the scene as it renders. With `others_hide`, solid objects that are not
    judged hide things too. With `see_through`, glass and cut-outs hide nothing.
    """

    targets: Targets
    _cast: Cast

    def __init__(
        self, context: Context, for_camera: bool, others_hide: bool, see_through: bool
    ) -> None:
        self.findings = Findings()
        self._context = context
        self._for_camera = for_camera
        self._others_hide = others_hide
        self._images = Images() if see_through else None
        self._stage: Stage | None = None
        self._frame = 0.0
        self._is_still: bool | None = None
        self._views: set[tuple[bytes, bytes, int, int]] = set()

    @abstractmethod
    def _look(self, stage: Stage, picker: Picker, only: Ints | None) -> Task[None]:
        """Add what a view shows of those instances of a stage, or of all."""

    @abstractmethod
    def look_from_outside(self, quality: int) -> Task[None]:
        """Search for rays that escape. What the budget leaves unresolved is in doubt."""

    @abstractmethod
    def seen(self) -> Selection: ...

    @abstractmethod
    def verdict(self, margin: int) -> Task[Verdict]:
        """Find what may be deleted. `margin` spares that many more rings of faces."""

    def _others(self, judged: list[Object]) -> list[Object]:
        if not self._others_hide:
            return []
        return list(set(solids.solid_objects(self._context)).difference(judged))

    def _present_stage(self) -> Stage:
        """Read the scene, unless this is the same frame or nothing but cameras can move."""
        context = self._context
        frame = context.scene.frame_current_final
        if self._stage and frame != self._frame and self._is_still is None:
            self._is_still = animation.only_cameras_move(context.scene)
        if self._stage and (frame == self._frame or self._is_still):
            return self._stage
        cast, viewport = self._cast, depsgraphs.of_viewport()
        if self._for_camera:
            scene, layer = context.scene, context.view_layer
            stage = with_render_depsgraph(scene, layer, lambda d: read_stage(cast, d, viewport))
        else:
            stage = read_stage(cast, viewport, viewport)
        self._note(stage)
        self._stage, self._frame, self._views = stage, frame, set()
        return stage

    def _note(self, stage: Stage) -> None:
        self.findings.spared = stage.spared | self.findings.spared
        self.findings.unreadable.update(stage.unreadable)

    def look(self, view: View, backfaces: bool = True) -> Task[None]:
        """Add what a view shows at the present frame."""
        frustum_of(view)  # A panorama gets its error before anything else asks for a matrix.
        stage = self._present_stage()
        this_view = view.view_matrix.tobytes(), view.projection_matrix.tobytes()
        if (*this_view, view.width, view.height) in self._views:
            return
        self._views.add((*this_view, view.width, view.height))
        done = 0.0
        if len(stage.not_hiding):
            done = 0.5
            picker = Picker(stage.targets, view, backfaces)
            yield from scaled(self._look(stage, picker, stage.not_hiding), 0, done)
        picker = Picker(_without(stage.targets, stage.not_hiding), view, backfaces)
        yield from scaled(self._look(stage, picker, None), done, 1 - done)


def _without(targets: Targets, numbers: Ints) -> Targets:
    if not len(numbers):
        return targets
    others = np.setdiff1d(np.arange(len(targets.instances.sizes)), numbers)
    return targets._replace(instances=targets.instances.only(others))


class _TakenOrigins(Taken):
    """A flag for each face of the edited meshes, which all that is made of that face sets.

    `starts` says where the flags of each mesh begin, by session_uid.
    """

    def __init__(self, stage: Stage, starts: dict[int, int], count: int) -> None:
        super().__init__(count)
        self._instances = stage.targets.instances
        self._starts = starts
        tables = [np.array([count])]
        for each in stage.finished:
            if each is None:
                tables.append(np.empty(0, np.int64))
            else:
                origins = each.origins + starts[each.mesh_uid]
                tables.append(np.where(each.origins < 0, count, origins))
        self._table = np.concatenate(tables)
        self._firsts = np.cumsum([len(table) for table in tables])[stage.finished_numbers]

    def labels(self, ids: Ints) -> Ints:
        faces = self._instances.elements(ids)
        places = np.where(faces == NO_FACE, 0, gather(self._firsts, instance_of(ids)) + faces)
        return gather(self._table, places)

    def by_instance(self, flags: Mask) -> dict[int, Ints]:
        """Return the flagged faces of the edited meshes, by the session_uid of each."""
        ends = [*list(self._starts.values())[1:], len(flags) - 1]
        spans = zip(self._starts.items(), ends, strict=True)
        return {uid: np.flatnonzero(flags[start:end]) for (uid, start), end in spans}


class FaceSurvey(Survey):
    """Judges the faces of the edited meshes. A face is seen if anything that is made of it is."""

    def __init__(
        self, context: Context, for_camera: bool, others_hide: bool, see_through: bool
    ) -> None:
        super().__init__(context, for_camera, others_hide, see_through)
        self.targets = scene_targets.of_objects(scene_targets.edited_objects(context))
        objects = [object_of(owner) for owner in self.targets.owners]
        # Two edited objects may share a mesh, whose faces then count for the first.
        self._number_of: dict[int, int] = {}
        for number, ob in enumerate(objects):
            self._number_of.setdefault(ob.data.session_uid, number)
        self._edited = {uid: read_edited_mesh(objects[n]) for uid, n in self._number_of.items()}
        for uid, mesh in self._edited.items():
            for flags in (self.findings.seen, self.findings.in_doubt, self.findings.measuring):
                flags[uid] = np.zeros_like(mesh.is_hidden)
        self._cast = Cast(objects, self._others(objects), self._edited, self._images)

    def _note(self, stage: Stage) -> None:
        super()._note(stage)
        rings = self.findings.rings
        for each in filter(None, stage.finished):
            rings[each.mesh_uid] = max(each.rings, rings.get(each.mesh_uid, 0))
            self.findings.measuring[each.mesh_uid][each.measuring] = True

    def _look(self, stage: Stage, picker: Picker, only: Ints | None) -> Task[None]:
        found = (yield from faces_in_view(picker)).indices
        for number in found if only is None else found.keys() & only.tolist():
            finished = stage.finished[stage.finished_numbers[number]]
            origins = finished.origins[found[number]]
            self.findings.seen[finished.mesh_uid][origins[origins >= 0]] = True

    def look_from_outside(self, quality: int) -> Task[None]:
        stage = self._present_stage()
        instances = stage.targets.instances
        numbers = np.flatnonzero(instances.placements.is_usable[: instances.count])
        uids = np.array([each.mesh_uid if each else -1 for each in stage.finished], np.int64)
        uids = uids[stage.finished_numbers[numbers]]
        for uid, number in self._number_of.items():
            sizes = instances.sizes[numbers[uids == uid]]
            if sizes.sum() - sizes.max(initial=0) > MAX_COPIED_TRIANGLES:
                self.findings.spared.setdefault(self.targets.owners[number], Spared("COPIES"))
        is_spared = np.isin(uids, self._spared_meshes())
        hiding = _without(stage.targets, np.intersect1d(stage.not_hiding, numbers[is_spared]))
        if is_spared.all():
            return
        ends = np.cumsum([len(flags) for flags in self.findings.seen.values()]).tolist()
        starts = dict(zip(self.findings.seen, [0, *ends], strict=False))
        seen = _TakenOrigins(stage, starts, ends[-1])
        ids = all_ids(instances, numbers[~is_spared])
        in_doubt = yield from EscapeSearch(hiding.instances, ids, seen, quality).run()
        for found, flags in ((self.findings.seen, seen.flags), (self.findings.in_doubt, in_doubt)):
            for uid, faces in seen.by_instance(flags).items():
                found[uid][faces] = True

    def _spared_meshes(self) -> list[int]:
        spared, owners = self.findings.spared, self.targets.owners
        return [uid for uid, number in self._number_of.items() if owners[number] in spared]

    def _selection(self, flags: dict[int, Mask]) -> Selection:
        return Selection(FACE, {self._number_of[uid]: np.flatnonzero(flags[uid]) for uid in flags})

    def seen(self) -> Selection:
        return self._selection(self.findings.seen)

    def verdict(self, margin: int) -> Task[Verdict]:
        found, spared = self.findings, self._spared_meshes()
        kept, in_doubt, needed = {}, 0, 0
        for uid, mesh in self._edited.items():
            if uid in spared:
                kept[uid] = np.ones_like(mesh.is_hidden)
                continue
            # A hidden face is not judged, and may show in a render.
            may_show = found.seen[uid] | found.in_doubt[uid]
            shaping = may_show | found.measuring[uid] | mesh.is_hidden
            kept[uid] = mesh.around(shaping, found.rings.get(uid, 0)) & ~mesh.is_hidden
            in_doubt += int(np.count_nonzero(found.in_doubt[uid] & ~found.seen[uid]))
            needed += int(np.count_nonzero(kept[uid] & ~may_show))
        on_cage = FaceVisibility(self.targets)
        on_cage.include(self._selection(kept).indices)
        unseen = (yield from on_cage.unseen(margin)).indices
        taken = Selection(FACE, {n: unseen[n] for n in self._number_of.values() if n in unseen})
        return Verdict(taken, taken.size, in_doubt, needed, found.spared)


class ObjectSurvey(Survey):
    """Judges the solid objects that can be selected, each by its surfaces and its instances."""

    def __init__(
        self, context: Context, for_camera: bool, others_hide: bool, see_through: bool
    ) -> None:
        super().__init__(context, for_camera, others_hide, see_through)
        self.targets = solids.in_viewport(context, depsgraphs.of_viewport(), selectable=True)
        selectable = set(context.selectable_objects)
        judged = [ob for ob in solids.solid_objects(context) if ob in selectable]
        self._cast = Cast(judged, self._others(judged), None, self._images)

    def _note(self, stage: Stage) -> None:
        super()._note(stage)
        instances, owners = stage.targets.instances, stage.targets.distinct_owners
        numbers = stage.targets.owner_numbers[instances.placements.is_usable[: instances.count]]
        self.findings.judged_objects.update(owners[n] for n in np.unique(numbers).tolist())

    def _look(self, stage: Stage, picker: Picker, only: Ints | None) -> Task[None]:
        found = (yield from objects_in_view(picker)).indices
        for number in found if only is None else found.keys() & only.tolist():
            self.findings.seen_objects.add(stage.targets.owners[number])

    def look_from_outside(self, quality: int) -> Task[None]:
        stage = self._present_stage()
        hiding = _without(stage.targets, stage.not_hiding)
        seen, in_doubt = yield from objects_from_outside(hiding, quality)
        self.findings.seen_objects |= seen
        self.findings.objects_in_doubt |= in_doubt

    def _selection(self, owners: set[Owner]) -> Selection:
        """Name each of those owners by all its instances."""
        is_wanted = np.array([owner in owners for owner in self.targets.distinct_owners], bool)
        numbers = np.flatnonzero(is_wanted[self.targets.owner_numbers]).tolist()
        return Selection(OBJECT, dict.fromkeys(numbers, np.zeros(1, np.int64)))

    def seen(self) -> Selection:
        return self._selection(self.findings.seen_objects)

    def verdict(self, margin: int) -> Task[Verdict]:
        """Objects have no margin."""
        yield 0
        found = self.findings
        not_seen = found.judged_objects - found.seen_objects
        unseen = not_seen - found.objects_in_doubt - found.spared.keys()
        remaining = [ob for ob in bpy.data.objects if named(ob) not in unseen and _may_show(ob)]
        needed = unseen.intersection(map(named, influence.needed_by(remaining)))
        spared = {owner: why for owner, why in found.spared.items() if owner in not_seen}
        in_doubt = len(not_seen & found.objects_in_doubt)
        taken = unseen - needed
        return Verdict(self._selection(taken), len(taken), in_doubt, len(needed), spared)


def _may_show(ob: Object) -> bool:
    """Return whether an object matters by itself, and not only to those that depend on it."""
    is_helper = ob.type in ("ARMATURE", "LATTICE") or (ob.type == "EMPTY" and not ob.is_instancer)
    return not is_helper and not (ob.hide_render and not ob.visible_get())
