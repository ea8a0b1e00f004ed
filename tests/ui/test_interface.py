"""What scripts and stored settings rely on, tooltips, and keys that clash with nothing."""

import inspect
import math
import re

import bpy
import pytest

import raypick_addon
from raypick_addon import api
from raypick_addon.ui import registration
from raypick_addon.ui.interface import default_keys, preferences


@pytest.fixture(autouse=True)
def _registered():
    raypick_addon.register()
    yield
    raypick_addon.unregister()


def own_properties(cls):
    names = {name for base in cls.__mro__ for name in vars(base).get("__annotations__", ())}
    is_operator = issubclass(cls, bpy.types.Operator)
    rna = getattr(bpy.ops.raypick, cls.bl_idname[8:]).get_rna_type() if is_operator else cls.bl_rna
    return rna, [prop for prop in rna.properties if prop.identifier in names]


def test_released_names_are_still_there():
    functions = {
        "View": "view_matrix projection_matrix width height clip_planes",
        "view_from_region": "region region_data",
        "view_from_camera": "camera_object scene",
        "pick": "objects view x y backfaces",
        "pick_all": "objects view x y backfaces",
        "cast_ray": "objects origin direction backfaces",
        "pick_many": "objects view points backfaces",
        "face_map": "objects view backfaces",
        "faces_in_region": "objects view polygon through rule backfaces",
        "pick_element": "objects view x y kinds radius through",
        "elements_in_region": "objects view polygon kind through rule backfaces",
        "points_visible": "objects view points",
        "cast_ray_all": "objects origin direction backfaces min_distance max_distance",
        "cast_rays": "objects origins directions backfaces min_distance max_distance",
        "occluded": "objects origins directions backfaces min_distance max_distance",
        "snapshot": "source render exclude attributes",
        "Snapshot": "",
        "view_from_intrinsics": "K world_to_camera width height near far",
        "surface_around": "object face crease spread delimit",
        "unseen_faces": "objects views quality margin",
        "Element": "object kind index location",
        "Hit": "object face distance location normal triangle barycentric",
        "FaceMap": "face object distance",
    }
    assert set(api.__all__) >= set(functions)
    for name, arguments in functions.items():
        assert " ".join(inspect.signature(getattr(api, name)).parameters).startswith(arguments)

    stored = {
        "RAYPICK_OT_pick": "location mode depth through ignore_backfaces element",
        "RAYPICK_OT_select_visible": "source mode ignore_backfaces",
        "RAYPICK_OT_select": "click_mode drag_mode",
        "RAYPICK_OT_step": "delta",
        "RayPickOptions": "mode shape rule radius through ignore_backfaces show_rays",
        "RayPickPreferences": "use_theme_colors highlight_color covered_color ray_color line_width",
    }
    classes = {cls.__name__: cls for cls in registration.CLASSES}
    for name, properties in stored.items():
        found = {prop.identifier for prop in own_properties(classes[name])[1]}
        assert set(properties.split()) <= found


def test_every_tooltip_is_in_blenders_style():
    texts = []
    for cls in registration.CLASSES:
        rna, properties = own_properties(cls)
        texts += [rna.description] if issubclass(cls, bpy.types.Operator) else []
        for prop in properties:
            texts += [prop.description, *(i.description for i in getattr(prop, "enum_items", ()))]
    assert len(texts) > 50
    assert [text for text in texts if not text[:1].isupper() or text.endswith(".")] == []


VIEWPORT_KEYMAPS = {
    *("Window", "Screen", "Screen Editing", "Frames", "User Interface", "Grease Pencil"),
    *("3D View", "3D View Generic", "Mesh", "Object Mode", "Object Non-modal"),
}
SAME_KEY = {"WHEELINMOUSE": "WHEELUPMOUSE", "WHEELOUTMOUSE": "WHEELDOWNMOUSE"}


@pytest.mark.parametrize(
    ("preset", "settings"),
    [
        ("blender_default", {"select_mouse": "LEFT"}),
        ("blender_default", {"select_mouse": "RIGHT"}),
        ("industry_compatible_data", {}),
    ],
)
def test_keys_take_nothing_from_blenders_keymaps(preset, settings):
    folder = bpy.utils.system_resource("SCRIPTS", path="presets/keyconfig/keymap_data")
    data = bpy.utils.execfile(f"{folder}/{preset}.py")
    taken = {}
    for name, _, content in data.generate_keymaps(data.Params(**settings)):
        for operator, event, _ in content["items"] if name in VIEWPORT_KEYMAPS else ():
            held = frozenset(key for key in ("shift", "ctrl", "alt", "any") if event.get(key))
            key = SAME_KEY.get(event["type"], event["type"]), held
            taken.setdefault(key, set()).add(operator)
    assert len(taken) > 100

    navigation = {f"view3d.{name}" for name in ("rotate", "move", "zoom", "dolly", "view_pan")}
    for binding in [binding for bindings in default_keys.BINDINGS.values() for binding in bindings]:
        if binding.value == "CLICK":  # That comes only if nobody has taken the press.
            continue
        held = frozenset(binding.modifiers.split())
        clashes = taken.get((binding.key, held), set()) | taken.get(
            (binding.key, frozenset({"any"})), set()
        )
        assert not clashes & navigation, binding
        # A select tool does take the mouse buttons, and a modal its keys to end with.
        if not re.search(
            "select|finish|cancel|hover|leave|click|gizmo|annotating", binding.operator
        ):
            assert not clashes, binding


def test_no_overlay_of_the_theme_has_the_color_of_the_highlight():
    theme = bpy.context.preferences.themes[0].view_3d
    colors = [
        getattr(theme, prop.identifier)[:3]
        for prop in theme.bl_rna.properties
        if getattr(prop, "subtype", "").startswith("COLOR")
    ]
    assert len(colors) > 40
    assert min(math.dist(color, preferences.DEFAULT_STYLE.highlight) for color in colors) > 0.25


def test_nothing_of_ours_answers_the_button_that_opens_the_context_menu():
    """The status bar names the first operator that could."""
    area = next(area for area in bpy.context.screen.areas if area.type == "VIEW_3D")
    bpy.ops.mesh.primitive_cube_add(enter_editmode=True)
    names = {
        each.operator
        for each in default_keys.BINDINGS[default_keys.TOOL_KEYMAP]
        if each.key == "RIGHTMOUSE"
    }
    with bpy.context.temp_override(area=area):
        assert bpy.ops.raypick.click.poll()
        assert [name for name in names if getattr(bpy.ops.raypick, name[8:]).poll()] == []


def test_no_binding_goes_into_the_default_keyconfig_and_nothing_stays_there():
    def contents():
        keymaps = bpy.context.window_manager.keyconfigs.default.keymaps
        return {keymap.name: len(keymap.keymap_items) for keymap in keymaps}

    enabled = contents()
    raypick_addon.unregister()
    disabled = contents()
    raypick_addon.register()
    assert enabled == disabled | {default_keys.TOOL_KEYMAP: 0, default_keys.FALLBACK_KEYMAP: 0}
    assert not [name for name in disabled if "Ray Pick" in name]
