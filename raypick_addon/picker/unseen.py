"""The faces that nobody sees. The searches are generators, so that a user can stop them."""

from collections.abc import Iterator

from ..core.geometry.view import View, frustum_of
from ..core.mesh.elements import FACE, Selection
from ..core.mesh.soup import Soup
from ..core.visibility.from_outside import Escapes
from ..scene.cache import Targets
from .pipeline import Picker, Region

MAX_QUALITY = 100
MAX_MARGIN = 1000


class Unseen:
    """Starts with all the faces of the targets, and strikes off those that are seen."""

    def __init__(self, targets: Targets) -> None:
        self._targets, self._soup = targets, Soup(targets.instances)
        self._is_seen = self._soup.flags({})

    def look_from_outside(self, quality: int) -> Iterator[float]:
        """Yields its progress."""
        escapes = Escapes(self._targets.instances, self._soup, quality)
        yield from escapes.search()
        self._is_seen |= escapes.is_seen

    def look_through(self, view: View, moved: Targets | None = None) -> None:
        """`moved` are the same targets at another frame."""
        region = Region(Picker(moved or self._targets, view), FACE, "TOUCH", through=False)
        self._is_seen |= self._soup.flags(region.add([frustum_of(view).frame()]).indices)

    def faces(self, margin: int) -> Selection:
        """Without those within `margin` vertices of a face that is seen."""
        is_kept = self._is_seen
        for _ in range(margin):
            is_kept = self._soup.grown(is_kept)
        return Selection(FACE, self._soup.by_instance(~is_kept))
