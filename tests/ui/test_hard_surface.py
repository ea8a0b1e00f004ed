"""Chains, similar surfaces, the readout, edge tags, and what a UV editor shows."""

import bpy  # isort: skip
import math

import bmesh
import numpy as np
import pytest
from mathutils import Euler, Matrix

from raypick_addon.picker import uv_highlight
from raypick_addon.ui import hover
from raypick_addon.ui.interface.bindings import KeymapAction
from raypick_addon.ui.overlay import labels
from raypick_addon.ui.state import STATE
from tests import parts, scenes
from tests.scene.helpers import pixel
from tests.ui.helpers import KINDS, click, corners_around, drag, elements, lit, options, selected

pytestmark = pytest.mark.usefixtures("viewport")


def edit(ob, kind, **settings):
    scenes.edit(ob)
    bpy.ops.mesh.select_mode(type=kind)
    options(**settings)
    return ob


def readout(*point, name="SELECT"):
    hover.move(bpy.context, pixel(*point), action=KeymapAction(name, "SET"))
    lit()
    return labels.readout(STATE.hover.lit.measures).split(labels.GAP)


def on_circle(ob, kind, x, y, radius, heights):
    """The elements whose vertices are all on some circles around one vertical axis."""

    def is_on(vertex):
        gap = math.hypot(vertex.co.x - x, vertex.co.y - y) - radius
        return -0.02 * radius < gap < 1e-4 and any(abs(vertex.co.z - z) < 1e-4 for z in heights)

    return [e.index for e in elements(ob, kind) if all(map(is_on, getattr(e, "verts", [e])))]


@pytest.mark.parametrize("kind", ["VERT", "EDGE"])
@pytest.mark.parametrize(("x", "y", "radius", "sides"), parts.BORES)
def test_a_chain_is_one_rim_of_a_bore_however_coarse(kind, x, y, radius, sides):
    ob = edit(parts.add_plate(), kind, extent="CHAIN")
    near = x - 0.8 * radius, y + 0.8 * radius, parts.TOP
    click(*near)
    assert selected(ob, kind) == lit(kind) == on_circle(ob, kind, x, y, radius, [parts.TOP])
    assert len(lit(kind)) >= sides
    assert readout(*near)[2] == f"Ø {2 * radius:g} m"
    click(*near, operation="XOR")
    assert selected(ob, kind) == []


def test_a_chain_ends_at_a_corner_and_at_a_fork_and_follows_marks():
    ob = edit(scenes.add_grid(6, half=3), "EDGE", extent="CHAIN")

    def span():
        points = [v.co[:2] for i in selected(ob, "EDGE") for v in elements(ob, "EDGE")[i].verts]
        return np.min(points, axis=0).tolist(), np.max(points, axis=0).tolist()

    click(-1.5, -2.9)
    assert span() == ([-3, -3], [3, -3])
    for edge in elements(ob, "EDGE"):
        edge.smooth = not all(vertex.co.x == 1 for vertex in edge.verts)
    bmesh.update_edit_mesh(ob.data)
    click(-1.5, -2.9)
    assert span() == ([-3, -3], [1, -3])
    click(0.9, 0.5)
    assert span() == ([1, -3], [1, 3])
    drag(*corners_around((2.5, -3), margin=3))
    assert span() == ([1, -3], [3, -3])


def test_a_flipped_face_in_a_flat_makes_no_chain():
    ob = scenes.add_grid(6, half=6)
    ob.data.polygons[14].flip()
    edit(ob, "EDGE", extent="CHAIN")
    click(-0.1, -1)
    assert selected(ob, "EDGE") == []


WALL = -2 - 0.35, -1 + 0.35, parts.TOP - 0.1


def test_similar_takes_the_matching_bores_and_not_a_wider_one_or_a_peg():
    ob = edit(parts.add_plate(), "FACE", extent="SIMILAR")
    heights = parts.TOP, parts.TOP - parts.COUNTERBORE_DEPTH
    walls = [on_circle(ob, "FACE", x, y, radius, heights) for x, y, radius, _ in parts.BORES[:3]]
    click(*WALL)
    assert selected(ob) == lit() == sorted(np.concatenate(walls))
    assert len(lit()) >= 2 * (32 + 32 + 48)
    click(9, 9)
    drag(*corners_around(WALL, margin=0), np.add(pixel(*WALL), 1).tolist())
    assert set(selected(ob)) >= set(np.concatenate(walls))


@pytest.mark.parametrize("seed", range(3))
def test_similar_does_not_depend_on_place_turn_or_triangulation(seed):
    """An L as one concave face, among copies, and shapes with the same area and perimeter."""
    rng = np.random.default_rng(seed)
    letter_l = [(0, 0), (3, 0), (3, 1), (1, 1), (1, 2), (0, 2)]
    letter_t = [(0, 0), (3, 0), (3, 1), (2, 1), (2, 2), (1, 2), (1, 1), (0, 1)]
    letter_s = [(0, 0), (2, 0), (2, 1), (3, 1), (3, 2), (1, 2), (1, 1), (0, 1)]

    def add(outline, size=1.0, scale=1.0):
        ob = scenes.add([(x * size, y * size, 0) for x, y in outline], [range(len(outline))])
        bm = bmesh.new()
        bm.from_mesh(ob.data)
        bmesh.ops.triangulate(bm, faces=bm.faces)
        bmesh.ops.poke(bm, faces=bm.faces[:][::2])
        turn = Euler(rng.uniform(0, 6, 3))
        bm.transform(Matrix.LocRotScale(rng.uniform(50, 200, 3), turn, None))
        bm.to_mesh(ob.data)
        ob.scale = [scale] * 3
        return ob

    first = scenes.add([(x, y, 0) for x, y in letter_l], [range(6)])
    same = [add(letter_l), add(letter_l, size=0.5, scale=2), add(letter_l, scale=-1)]
    other = [add(letter_t), add(letter_s), add(letter_l, size=1.03), add(letter_l, scale=2)]
    scenes.edit(first, *same, *other)
    options(extent="SIMILAR")
    click(0.5, 0.5)
    assert [len(selected(ob)) for ob in same] == [len(ob.data.polygons) for ob in same]
    assert [selected(ob) for ob in other] == [[]] * 4


def test_in_vertex_mode_an_extent_takes_all_the_vertices():
    ob = edit(parts.add_plate(), "VERT", extent="SURFACE")
    wall = on_circle(ob, "VERT", -2, -1, 0.5, (parts.TOP, parts.TOP - parts.COUNTERBORE_DEPTH))
    click(*WALL)
    assert selected(ob, "VERT") == lit("VERT") == wall
    options(extent="LINKED")
    drag(*corners_around(WALL))
    assert len(selected(ob, "VERT")) == len(elements(ob, "VERT"))


def test_uv_island_needs_a_uv_map_or_a_seam():
    ob = edit(scenes.add_grid(2, half=3), "FACE", extent="UV_ISLAND")
    click(1, 1)
    assert (selected(ob), labels.label(STATE.hover)) == ([], "No UV map and no seams")
    drag(*corners_around((1, 1)))
    assert selected(ob) == []
    for edge in elements(ob, "EDGE"):
        edge.seam = all(vertex.co.x == 0 for vertex in edge.verts)
    bmesh.update_edit_mesh(ob.data)
    click(1, 1)
    assert (selected(ob), labels.label(STATE.hover)) == ([1, 3], "")


def test_the_readout_is_in_world_space_and_the_scenes_units():
    edit(scenes.add_grid(4, half=1, scale=(2, 3, 1)), "EDGE")
    units = bpy.context.scene.unit_settings
    assert readout(0.5, 0) == [""]
    assert readout(0.5, 0, name="LOOP") == ["4 edges", "4 m"]
    click(-1.5, 0)
    assert readout(0.5, 0, name="PATH") == ["3 edges", "3 m"]
    units.scale_length, units.length_unit = 0.01, "MILLIMETERS"
    assert readout(0, 0.7, name="LOOP") == ["4 edges", "60 mm"]
    bpy.ops.mesh.select_mode(type="FACE")
    options(extent="SURFACE")
    assert readout(0.5, 0.5) == ["16 faces", "2400 mm²"]
    units.system = "NONE"
    assert readout(0.5, 0.5) == ["16 faces", "24"]
    options(show_readout=False)
    assert readout(0.5, 0.5) == [""]


@pytest.mark.parametrize(
    ("sides", "scale", "diameter"),
    [
        (32, (1, 1, 1), ["Ø 4 m"]),
        (8, (1, 1, 1), ["Ø 4 m"]),
        (6, (1, 1, 1), []),
        (32, (1, 1.1, 1), []),
    ],
)
def test_only_what_is_round_has_a_diameter(sides, scale, diameter):
    bpy.ops.mesh.primitive_circle_add(vertices=sides, radius=2, fill_type="TRIFAN")
    ob = bpy.context.view_layer.objects.active
    ob.scale, ob.rotation_euler = scale, (0.3, 0.2, 0.1)
    edit(ob, "FACE", extent="SURFACE")
    assert readout(0, 0)[2:] == diameter


@pytest.mark.parametrize(("name", "extent"), [("LOOP", "FACE"), ("SELECT", "CHAIN")])
def test_the_edge_tag_marks_and_clears_loops_and_chains_and_selects_nothing(name, extent):
    ob = edit(scenes.add_grid(4, half=2), "EDGE", extent=extent, edge_tag="SEAM", use_symmetry=True)
    for is_marked in (True, False):
        hover.move(bpy.context, pixel(2, 0.5), action=KeymapAction(name, "SET"))
        shown = lit("EDGE")
        assert (len(shown), STATE.hover.pick.removes) == (8, not is_marked)
        click(2, 0.5, name=name)
        assert [edge.index for edge in elements(ob, "EDGE") if edge.seam] == shown * is_marked
        assert selected(ob, "EDGE") == []


def test_the_edge_tag_of_the_header_applies_to_paths_but_not_to_a_plain_click():
    ob = edit(scenes.add_grid(4, half=2), "EDGE", edge_tag="SHARP")
    click(-1.5, 0)
    assert len(selected(ob, "EDGE")) == 1
    click(1.5, 0, name="PATH")
    assert sum(not edge.smooth for edge in elements(ob, "EDGE")) == 4


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_synced", [False, True])
def test_a_uv_editor_shows_what_is_lit_of_the_faces_that_it_has(kind, is_synced):
    ob = scenes.add_grid(2, half=3)
    uvs = ob.data.uv_layers.new().data
    for face in ob.data.polygons:  # The upper row is an island of its own.
        for corner in face.loop_indices:
            x, y, _ = ob.data.vertices[ob.data.loops[corner].vertex_index].co
            uvs[corner].uv = x, y + 10 * (face.index > 1)
    edit(ob, "FACE")
    click(1, 1)
    bpy.context.tool_settings.use_uv_select_sync = is_synced
    bpy.ops.mesh.select_mode(type=kind)
    options(extent="LINKED" if kind == "FACE" else "FACE")
    picked = hover.move(bpy.context, pixel(2.5, 0))
    [layer] = uv_highlight.layers(picked.mode, picked.picker.targets, picked.selections)
    if kind == "VERT":
        assert sorted(layer.points[1]) == [0, 10][not is_synced :]
    elif kind == "EDGE":
        assert sorted(layer.lines[1].mean(axis=0)) == [0, 10][not is_synced :]
    else:
        assert (layer.triangles.shape[2], layer.lines.shape[2]) == (
            (8, 12) if is_synced else (2, 4)
        )
