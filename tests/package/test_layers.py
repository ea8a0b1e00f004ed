import ast
import re
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "raypick_addon"
SOURCES = sorted(PACKAGE.rglob("*.py"))
# From the bottom. Those that share a line do not import each other.
LAYERS = [
    "core/__init__ core/numeric",
    "core/geometry",
    "core/mesh",
    "core/raster core/trace",
    "core/regions core/inside",
    "core/visibility",
    "core/select",
    "scene",
    "picker",
    "api ui/__init__ ui/viewport",
    "ui/list_layout",
    "ui/state",
    "ui/guard ui/history",
    "ui/background",
    "ui/picking",
    "ui/interface",
    "ui/hover",
    "ui/overlay",
    "ui/operators",
    "ui/registration",
    "__init__",
]
RANKS = {name: rank for rank, names in enumerate(LAYERS) for name in names.split()}
BLENDER = {"bpy", "bmesh", "mathutils", "gpu", "gpu_extras", "blf", "bl_ui", "rna_keymap_ui"}
each_source = pytest.mark.parametrize("path", SOURCES, ids=lambda p: str(p.relative_to(PACKAGE)))


def layer_of(parts):
    return "/".join(parts[: 2 if parts[0] in ("core", "ui") else 1]).removesuffix(".py")


def imports(path):
    """(is relative, dotted name from the package or from the top)"""
    folder = path.relative_to(PACKAGE).parts[:-1]
    source = path.read_text(encoding="utf-8")
    if "ui" not in folder:
        source = re.sub(r"if TYPE_CHECKING:\n(    .*\n)+", "", source)
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((False, alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            start = folder[: len(folder) - node.level + 1] if node.level else ()
            module = node.module.split(".") if node.module else []
            yield from ((node.level > 0, [*start, *module, alias.name]) for alias in node.names)


@each_source
def test_imports_go_one_way_and_need_only_what_blender_ships(path):
    layer = layer_of(path.relative_to(PACKAGE).parts)
    outside = {"numpy", *sys.stdlib_module_names} - {"threading"}
    if not layer.startswith(("core", "__init__")):
        outside |= BLENDER
    for is_relative, parts in imports(path):
        if is_relative:
            used = layer_of(parts)
            assert used != "api"
            assert used == layer or RANKS[used] < RANKS[layer], parts
            if layer.startswith("ui") and used.startswith("core"):
                assert parts[1] in ("numeric", "geometry") or parts[2] in ("shapes", "elements"), (
                    parts
                )
        else:
            assert parts[0] in outside, parts


@each_source
def test_blenders_picking_and_what_extensions_forbid_are_not_used(path):
    forbidden = (
        r"\bray_cast\b|BVHTree|KDTree|view3d_utils|intersect_ray_tri|ops\.view3d\.select"
        r"|bl_info|sys\.path|sys\.modules|\beval\(|\bexec\(|\bbgl\b|GPUShader\("
    )
    assert not re.findall(forbidden, path.read_text(encoding="utf-8"))


def test_the_files_of_the_interface_import_each_other_in_no_circle():
    modules = {path.relative_to(PACKAGE).with_suffix("").parts: path for path in SOURCES}
    graph = {
        name: {
            used
            for is_relative, parts in imports(path)
            for used in (tuple(parts), tuple(parts[:-1]))
            if is_relative and used in modules
        }
        for name, path in modules.items()
        if name[0] == "ui"
    }
    order = list(TopologicalSorter(graph).static_order())  # It raises on a circle.
    assert order.index(("ui", "state")) < order.index(("ui", "hover"))
