"""What `pick_element` tells a snapping tool, beside Blender's own mesh."""

import bpy
import numpy as np
import pytest

from raypick_addon import api
from tests import hair, scenes, shapes


def world_normal(ob, normal):
    return (ob.matrix_world.to_3x3().inverted().transposed() @ normal).normalized()[:]


@pytest.mark.parametrize("as_snapshot", [False, True])
@pytest.mark.parametrize("kind", ["VERT", "EDGE", "FACE"])
def test_corners_and_normals(kind, as_snapshot):
    ob = scenes.add_monkey(rotation=(0.4, 0.3, 0.5), location=(0.1, 0.2, 0))
    ob.scale = -1.3, 0.7, 1
    objects, mesh = api.snapshot() if as_snapshot else ob, ob.data
    view = shapes.from_above(shapes.perspective(zoom=4))
    points = np.random.default_rng(0).uniform(35, 65, (25, 2))
    found = [api.pick_element(objects, view, *point, kinds=kind) for point in points]
    assert sum(map(bool, found)) > 15
    for element in filter(None, found):
        if kind == "FACE":
            own = mesh.polygons[element.index]
            vertices, normal = own.vertices[:], own.normal
        else:
            vertices = (
                [element.index] if kind == "VERT" else sorted(mesh.edges[element.index].vertices)
            )
            normal = mesh.vertices[vertices[0]].normal + mesh.vertices[vertices[-1]].normal
        expected = [ob.matrix_world @ mesh.vertices[vertex].co for vertex in vertices]
        assert np.allclose(element.corners, expected, atol=1e-5)
        assert element.normal == pytest.approx(world_normal(ob, normal), abs=1e-3)


def test_the_corners_of_a_concave_polygon_run_around_it():
    outline = [(0, 0, 0), (2, 0, 0), (2, 2, 0), (1, 0.5, 0), (0, 2, 0), (-1, 1, 0)]
    ob, view = scenes.add(outline, [range(6)]), shapes.from_above()
    corners = list(
        api.pick_element(ob, view, *view.project((0.5, 0.3, 0))[:2], kinds="FACE").corners
    )
    start = corners.index(outline[0])
    assert corners[start:] + corners[:start] == outline


def test_a_cage_has_the_corners_of_the_copy_under_the_cursor():
    ob, view = scenes.add_squares(0, half=0.5), shapes.from_above()
    scenes.add_modifier(ob, "ARRAY", relative_offset_displace=(1.5, 0, 0))
    scenes.add_modifier(ob, "SUBSURF", subdivision_type="SIMPLE", levels=2)
    scenes.edit(ob)
    x, y, _ = view.project((1.6, -0.45, 0))
    face, edge = (api.pick_element(ob, view, x, y, kinds=kind) for kind in ("FACE", "EDGE"))
    assert np.allclose(sorted(face.corners), [(x, y, 0) for x in (1, 2) for y in (-0.5, 0.5)])
    assert np.allclose(sorted(edge.corners), [(1, -0.5, 0), (2, -0.5, 0)])
    assert edge.location == pytest.approx((1.6, -0.5, 0))


@pytest.mark.parametrize("fraction", [0.002, 0.3, 0.8, 1.02])
def test_the_location_on_an_edge_is_nearest_to_the_cursor(fraction):
    ends = np.array([(-1, -1, -3), (1, 0.5, 3)])
    ob, view = scenes.add(ends, []), shapes.from_above(shapes.perspective(zoom=4))
    ob.data.edges.add(1)
    ob.data.edges[0].vertices = 0, 1
    ob.data.update()
    along = ends[0] + np.linspace(0, 1, 20_001)[:, None] * (ends[1] - ends[0])
    first, last = view.project(ends)[:, :2]
    across = (last - first)[::-1] * (0.05, -0.05)
    cursor = first + fraction * (last - first) + across
    nearest = along[np.linalg.norm(view.project(along)[:, :2] - cursor, axis=1).argmin()]
    element = api.pick_element(ob, view, *cursor, kinds="EDGE")
    assert element.location == pytest.approx(nearest, abs=1e-3)
    assert element.normal == (0, 0, 0)


def test_a_point_of_a_cloud_has_the_corners_of_the_facet_under_the_cursor():
    hair.add_points([(5, 0, 0), (0, 0, 0)], 0.5)
    element = api.pick_element(api.snapshot(), shapes.from_above(), 50.2, 50.3)
    assert (element.kind, element.index, len(element.corners)) == ("FACE", 1, 3)
    assert np.allclose(element.corners, (0, 0, 0.5), atol=0.1)


def test_the_radius_is_a_manhattan_distance():
    ob, view = scenes.add([(0, 0, 0)], []), shapes.from_above()
    bpy.context.view_layer.update()
    assert api.pick_element(ob, view, 59, 50, kinds="VERT", radius=10)
    assert not api.pick_element(ob, view, 56, 56, kinds="VERT", radius=10)
