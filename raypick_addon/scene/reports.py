"""What Blender has reported as updated, which stands in for a stamp where there is none."""

from bpy.types import Collection, Depsgraph, Object


class Reports:
    """When each data-block was last reported, by `session_uid`. Times count the updates.

    Nothing is known of the time before `since`, nor of any time unless reports `are_heard`.
    """

    def __init__(self) -> None:
        self.are_heard = False
        self.now = 0
        self.since = 0
        self._objects: dict[int, int] = {}
        self._shapes: dict[int, int] = {}
        self._others: dict[int, int] = {}
        self._any_collection = 0

    def start(self) -> None:
        self.stop()
        self.are_heard = True

    def stop(self) -> None:
        self.are_heard = False
        self.now = self.since = self.now + 1
        for times in (self._objects, self._shapes, self._others):
            times.clear()

    def note(self, depsgraph: Depsgraph) -> None:
        """Record the updates that a handler has been called for."""
        self.now += 1
        for update in depsgraph.updates:
            block = update.id.original
            if isinstance(block, Object):
                self._objects[block.session_uid] = self.now
                if update.is_updated_geometry:
                    self._shapes[block.session_uid] = self.now
            elif isinstance(block, Collection):
                self._any_collection = self.now
            else:
                self._others[block.session_uid] = self.now

    def cover(self, time: int) -> bool:
        """Return whether all that has been reported since that time is known."""
        return self.are_heard and time >= self.since

    def objects_since(self, time: int) -> set[int]:
        return {uid for uid, last in self._objects.items() if last > time}

    def data_since(self, time: int) -> set[int]:
        """Return the reported data-blocks that are neither objects nor collections."""
        return {uid for uid, last in self._others.items() if last > time}

    def any_collection_since(self, time: int) -> bool:
        return self._any_collection > time

    def last_reshaped(self, ob: Object) -> int:
        """Return the last time at which the geometry of an object may have changed."""
        return self._shapes.get(ob.session_uid, self.since)
