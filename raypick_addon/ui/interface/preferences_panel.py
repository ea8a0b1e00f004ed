"""The add-on's preferences. Blender stores them under these names, so those must not change."""

from bpy.props import BoolProperty, EnumProperty, FloatProperty, FloatVectorProperty, StringProperty
from bpy.types import AddonPreferences, Context

from ...picker.gpu.device import DEVICE
from . import key_list
from .preferences import ADDON, DEFAULT_STYLE, Color

_GPU_STATUS = {
    "OFF": "Rays are cast on the processor",
    "UNTRIED": "The GPU will be tried at the first large batch",
    "IN_USE": "Large batches of rays are cast on the GPU",
    "FAILED": "The GPU failed its check, so rays are cast on the processor",
}


def _color(name: str, description: str, default: Color) -> object:
    return FloatVectorProperty(
        name=name, description=description, default=default, subtype="COLOR_GAMMA", min=0, max=1
    )


class RayPickPreferences(AddonPreferences):
    bl_idname = ADDON

    keep_tool: BoolProperty(
        name="Keep the Tool On",
        description="Once chosen, Ray Pick stays the select tool in every mode, workspace and file",
        default=True,
    )
    use_theme_colors: BoolProperty(
        name="Theme Colors", description="Take the colors from the gizmos of the theme"
    )
    highlight_color: _color(
        "Highlight", "Color of what is under the cursor", DEFAULT_STYLE.highlight
    )
    covered_color: _color(
        "Covered", "Color of a highlight behind other faces", DEFAULT_STYLE.covered
    )
    subtract_color: _color(
        "Subtract", "Color of what a click or a drag will remove", DEFAULT_STYLE.subtract
    )
    ray_color: _color("Kept Rays", "Color of the rays that Show Rays keeps", DEFAULT_STYLE.ray)
    line_width: FloatProperty(
        name="Line Width",
        description="Width of outlines and rays, before the interface scale",
        default=DEFAULT_STYLE.line_width,
        min=1,
        max=10,
        subtype="PIXEL",
    )
    ctrl_click: EnumProperty(
        name="Ctrl Click",
        description="What a click with Ctrl does",
        items=(
            (
                "PATH",
                "As in Blender",
                "Pick the shortest path, or in Object Mode an object by its origin",
            ),
            ("REMOVE", "Remove and Add", "Deselect, or with Shift select"),
        ),
    )

    use_gpu: BoolProperty(
        name="Use GPU for Large Batches",
        description="Cast large batches of rays on the graphics card, with the same results",
        default=True,
    )

    tool_options: StringProperty(
        name="Tool Options", description="The options of the tool, as JSON", options={"HIDDEN"}
    )
    is_tool_chosen: BoolProperty(
        name="Tool Is Chosen",
        description="Ray Pick is the select tool that was chosen last",
        options={"HIDDEN"},
    )

    def draw(self, context: Context) -> None:
        column = self.layout.column()
        column.use_property_split = True
        for name in ("keep_tool", "ctrl_click", "use_theme_colors"):
            column.prop(self, name)
        if not self.use_theme_colors:
            for name in ("highlight_color", "covered_color", "subtract_color", "ray_color"):
                column.prop(self, name)
        column.prop(self, "line_width")
        column.prop(self, "use_gpu")
        note = column.split(factor=0.4)
        note.separator()
        note = note.column()
        note.active = False
        note.label(text=_GPU_STATUS[DEVICE.status])
        if DEVICE.status == "FAILED":
            note.label(text=DEVICE.failure, translate=False)
        key_list.draw(self.layout, context)
