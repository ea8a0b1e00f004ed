"""What an adapter must say about its mode."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

import numpy as np
from bpy.types import Context, SpaceView3D

from ...core.mesh.adjacency import Topology
from ...core.mesh.elements import ElementRef, Kind, Selection
from ...core.numeric.arrays import Floats, Ints, Mask
from .. import edit_mesh, targets as scene_targets
from ..owners import Targets
from ..selection import Operation, SelectionChange

# In pixels, before the interface scale, as in Blender.
WIRE_REACH = 75.0

# A kind of element, or "MODE" for whatever the select mode says.
WantedKind = Kind | Literal["MODE"]
ExtentName = Literal["SURFACE", "SIMILAR", "CHAIN", "LINKED", "UV_ISLAND", "MATERIAL"]
# The axes across which elements are mirrored, or "MESH" for those of each mesh's mirror editing.
Symmetry = tuple[int, ...] | Literal["MESH"]
Vector = tuple[float, float, float]


class Name(NamedTuple):
    """What an element is called.

    `title` is its own name, if it has one, which is shown beside the cursor. `part` is a key such
    as "FACE" for what it is of its object, or empty if it is all of it. `is_object` says that the
    title is that of the object itself.
    """

    title: str = ""
    part: str = ""
    is_object: bool = False


class Mode(ABC):
    """What can be picked in a mode, how it is drawn when lit, how it is named and selected.

    Elements of the kind OBJECT are wholes: they are made of triangles, lines and icons in any
    number of instances, and any of those stands for all that have the same owner number.
    """

    # The name of our tool in this mode.
    tool: str
    # The name of Blender's own keymap for this mode.
    keymap: str
    # The extents that apply, besides single elements.
    extents: tuple[ExtentName, ...] = ()
    # Whether Symmetry applies, and whether it goes by axes.
    has_symmetry = False
    has_symmetry_axes = False
    # Whether a drag has a choice of rules, and groups have a size to read out.
    has_rules = False
    # Whether Blender's keys for loops, rings and paths of a mesh apply.
    has_loops_and_paths = False
    # Whether Blender's key for picking by an object's origin applies.
    has_origins = False
    # Whether the selection can be moved, and a select tool be the fallback of Move and its kin.
    has_transform_tools = True
    # Whether another click on the same spot takes the next element in depth, also without X-ray.
    cycles = False
    # Whether that next one lights up. Otherwise only the label names it.
    lights_next = True
    # Whether nothing covers anything, so that each click and drag goes through. Wholes are then
    # looked for in squares that reach so many pixels, and the smallest that holds any decides.
    sees_through = False
    reaches: tuple[int, ...] = ()
    # Whether finding a material may take a walk through the scene.
    has_slow_materials = False
    # What Select Visible and Select Unseen judge in this mode, or None if they do not apply.
    clean_up_kind: Kind | None = None
    # The names of the theme's colours for what is selected, and for what is active.
    theme_colors = "edge_select", "editmesh_active"

    # What can be picked

    def is_ready(self, context: Context) -> bool:
        """Return whether there is anything to select."""
        return True

    def is_locked(self) -> bool:
        """Return whether a render keeps Python from the selection, which Blender can change."""
        return False

    @abstractmethod
    def kinds(self, wanted: WantedKind = "MODE") -> tuple[Kind, ...]:
        """Return the kinds of element to pick: `wanted`, where the mode has a choice."""

    @abstractmethod
    def targets(
        self, context: Context, with_wires: bool = False, within: Floats | None = None
    ) -> Targets:
        """Return what the context's viewport offers. `with_wires` adds vertices and edges.

        Objects that do not reach `within` some (k, 4) planes may be left unread.
        """

    def is_x_ray(self, space: SpaceView3D) -> bool:
        return scene_targets.is_x_ray(space)

    def wire_reach(self, space: SpaceView3D) -> float:
        """Return from how many pixels away a vertex or an edge is picked."""
        return WIRE_REACH

    def first_choice(self, targets: Targets, stack: list[ElementRef], x_ray: bool) -> ElementRef:
        """Return the one that a click takes of the wholes in one square, given from near to far."""
        return stack[0]

    def taken_by_shape(self, targets: Targets, touched: list[Selection]) -> list[Selection]:
        """Return what a drag takes of the elements that its rule has found."""
        return touched

    def linked(self, targets: Targets, taken: Selection) -> Selection:
        """Return the wholes that are connected to some, if the extent Linked applies to wholes."""
        raise NotImplementedError

    def path_to(self, targets: Targets, element: ElementRef) -> tuple[Selection, ElementRef] | None:
        """Return the wholes on the way from the active one, and which becomes active, if any."""
        return None

    def culls_backfaces(self, space: SpaceView3D) -> bool:
        return False

    def topology(self, targets: Targets, instance: int) -> Topology:
        """Return the mesh whose elements a pick of that instance names, if the mode has one."""
        raise NotImplementedError

    def with_mirror_images(
        self, targets: Targets, kind: Kind, indices: dict[int, Ints], symmetry: Symmetry
    ) -> dict[int, Ints]:
        """Return some elements, by their instance, together with their mirror images."""
        return indices

    # How it is drawn when lit

    def is_in_front(self, targets: Targets, instance: int) -> bool:
        """Return whether that instance is drawn over the objects that are in front of it."""
        return bool(edit_mesh.object_of(targets.owners[instance]).show_in_front)

    def shows_in_uv_editor(self, targets: Targets, instance: int) -> bool:
        """Return whether a UV editor can show any of that instance."""
        return False

    def are_in_uv_editor(self, targets: Targets, instance: int, faces: Ints) -> Mask:
        """Return which of some faces of that instance a UV editor shows."""
        return np.zeros(len(faces), bool)

    # How it is named

    @abstractmethod
    def name_of(self, targets: Targets, element: ElementRef) -> Name: ...

    def material_name(self, context: Context, targets: Targets, element: ElementRef) -> str | None:
        """Return "" for an element with no material, and None if it cannot have one."""
        return None

    def normal_of(self, targets: Targets, element: ElementRef) -> Vector:
        """Return the world normal of an element that the ray has not hit, such as a vertex."""
        return 0.0, 0.0, 1.0

    # How it is selected

    @abstractmethod
    def is_selected(self, targets: Targets, element: ElementRef) -> bool: ...

    def is_active(self, targets: Targets, element: ElementRef) -> bool:
        """Return whether Blender draws the element as the active one."""
        return False

    def toggle_deselects(self, targets: Targets, element: ElementRef) -> bool:
        """Return whether a click with Shift would deselect the element."""
        return self.is_selected(targets, element)

    @abstractmethod
    def begin_change(
        self,
        targets: Targets,
        operation: Operation,
        in_steps: bool = False,
        switch_to: Kind | None = None,
    ) -> SelectionChange:
        """Start a change. `in_steps` allows `restore`, and `switch_to` names a select mode."""
