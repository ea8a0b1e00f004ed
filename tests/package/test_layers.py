import ast
import re
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[2] / "raypick_addon"
SOURCES = sorted(PACKAGE.rglob("*.py"))
LAYERS = ["core", "scene", "api", "ui", "__init__"]
BLENDER = {"bpy", "bmesh", "mathutils", "gpu", "gpu_extras", "blf", "bl_ui", "rna_keymap_ui"}
each_source = pytest.mark.parametrize("path", SOURCES, ids=lambda p: str(p.relative_to(PACKAGE)))


def layer_of(parts):
    return parts[0].removesuffix(".py")


def imports(path):
    """(is relative, dotted name from the package or from the top)"""
    folder = path.relative_to(PACKAGE).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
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
    if layer not in ("core", "__init__"):
        outside |= BLENDER
    for is_relative, parts in imports(path):
        if is_relative:
            assert LAYERS.index(layer_of(parts)) <= LAYERS.index(layer), parts
        else:
            assert parts[0] in outside, parts


@each_source
def test_blenders_picking_and_what_extensions_forbid_are_not_used(path):
    forbidden = (
        r"\bray_cast\b|BVHTree|view3d_utils|intersect_ray_tri|view3d\.select"
        r"|bl_info|sys\.path|sys\.modules|\beval\(|\bexec\(|\bbgl\b|GPUShader\("
    )
    assert not re.findall(forbidden, path.read_text(encoding="utf-8"))
