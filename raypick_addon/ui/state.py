"""All that the interface remembers. It lasts until a file is loaded or the add-on is disabled."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bpy.types import Timer
from mathutils import Matrix

from ..core.regions.shapes import Shape
from ..picker.cursor import ElementRef, Pick
from ..picker.highlight import Layer
from ..picker.measuring import Measures
from ..picker.widening import PathQuery
from ..scene.adapters.base import WantedKind
from ..scene.cache import CACHE
from ..scene.edge_tags import Tag
from ..scene.owners import Owner
from .list_layout import ListLayout
from .viewport import Held, Pane, Pixel

MAX_RAYS = 32

Vector = tuple[float, float, float]


class Highlight(NamedTuple):
    """What is drawn for a hover or a drag, in the viewport and in UV editors, and its size."""

    layers: Sequence[Layer] = ()
    uv_layers: Sequence[Layer] = ()
    measures: Measures | None = None


@dataclass
class Hover:
    """What is lit under the cursor.

    `is_stepping` pins the pick to its pixel until the cursor moves away. `stepping_keys` are the
    held keys that served to step, which a click then disregards. `settings` is all that the pick
    depends on besides the cursor and the geometry. `path` is the path that is lit or searched for.
    """

    pane: Pane
    cursor: Pixel
    pick: Pick
    lit: Highlight
    generation: int
    is_stepping: bool
    held: Held
    stepping_keys: Held
    settings: tuple[object, ...]
    clicked: ElementRef | None = None
    path: PathQuery | None = None
    earlier: list[tuple[Pick, Highlight]] = field(default_factory=list)

    @property
    def recent(self) -> list[tuple[Pick, Highlight]]:
        """What is lit now, and then the groups that were lit before."""
        return [(self.pick, self.lit), *self.earlier]

    @property
    def shows_current_geometry(self) -> bool:
        return self.generation == CACHE.generation

    @property
    def edge_tag(self) -> Tag | None:
        """The tag that a click would give the edges that are lit, or None if it would tag none."""
        return self.path.tag if self.path else self.pick.tag


@dataclass
class Drag:
    """A shape that is being drawn, and the preview of what it will take."""

    pane: Pane
    shape: Shape
    subtracts: bool
    lit: Highlight = field(default_factory=Highlight)


@dataclass(eq=False)
class ModalRun:
    """A run of `raypick.pick`, and the tool and options to put back after it."""

    area: int
    workspace_uid: int
    mode: str
    previous_tool: str
    previous_fallback: str
    previous_options: dict[str, object]
    depth: int
    element: WantedKind
    timer: Timer


class RecordedHit(NamedTuple):
    """What a click met. `element` names the part of the object, and is empty for a whole one.

    `depth` is how far it is behind the nearest hit, and is None in perspective.
    """

    owner: Owner
    element: str
    index: int  # type: ignore[assignment]
    distance: float
    location: Vector
    normal: Vector
    barycentric: Vector | None
    material: str
    depth: float | None


class Record(NamedTuple):
    """One click, as plain numbers."""

    pixel: tuple[float, float]
    origin: Vector
    direction: Vector
    surface: RecordedHit | None
    triangles_tested: int
    seconds: float


class TaskProgress(NamedTuple):
    title: str
    fraction: float


@dataclass
class State:
    hover: Hover | None = None
    drag: Drag | None = None
    menu: ListLayout | None = None
    run: ModalRun | None = None
    progress: TaskProgress | None = None
    records: deque[Record] = field(default_factory=lambda: deque(maxlen=MAX_RAYS))
    logged_errors: set[str] = field(default_factory=set)
    # The addresses of the regions whose depth is known, so that the cursor layer can draw on them.
    regions_with_depth: set[int] = field(default_factory=set)
    # By the address of the region: the matrix with which it was drawn last.
    view_matrices: dict[int, Matrix] = field(default_factory=dict)
    # The timer that is looking for a gizmo, what it has found, and what the last one found.
    gizmo_probe: Timer | None = None
    has_probe_hit: bool = False
    is_over_gizmo: bool = False
    # Whether the press that is being handled belongs to the annotation eraser.
    is_annotating: bool = False
    # Whether the stored options are being loaded, which is no change of the user's.
    is_recalling_options: bool = False
    # The status bar's draw function, as it was when ours was last added to it.
    status_bar_draw: object = None
    # In pixels: how far a swipe has gone since it last made a step.
    swipe: float = 0.0

    def reset(self) -> None:
        vars(self).update(vars(State()))


STATE = State()
