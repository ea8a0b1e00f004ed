"""X-ray, wireframe and what is not drawn, beside Select Box."""

from itertools import product

import bpy  # isort: skip
import bmesh
import numpy as np
from mathutils import Vector

from tests import scenes
from tests.window import driver as ui, test_objects
from tests.window.test_habits import select_mode
from tests.window.test_staying_on import choose

KINDS = ["VERT", "EDGE", "FACE"]


def cylinder():
    """Sixteen sides and three loop cuts."""
    with ui.in_viewport():
        bpy.ops.mesh.primitive_cylinder_add(vertices=16)
    ob, bm = bpy.context.view_layer.objects.active, bmesh.new()
    bm.from_mesh(ob.data)
    bmesh.ops.subdivide_edges(bm, edges=[e for e in bm.edges if e.calc_length() > 1.9], cuts=3)
    bm.to_mesh(ob.data)
    yield from ui.edit(ob)
    return ob


def chosen(ob, kind, test=lambda each: each.select):
    bm = scenes.edit_mesh(ob)
    return {e.index for e in (bm.verts, bm.edges, bm.faces)[KINDS.index(kind)] if test(e)}


def deselect():
    with ui.in_viewport():
        bpy.ops.mesh.select_all(action="DESELECT")


def test_blocking_out_a_cylinder_from_the_front():
    ob = yield from cylinder()
    yield from ui.look((np.pi / 2, 0, 0), 5)
    ui.space().shading.show_xray = True
    yield from ui.use_tool()
    for low, high, count in ((0.9, 1.2, 1), (0.42, 1.08, 17), (-0.05, 0.55, 16)):
        yield from ui.drag(
            [ui.pixel_of((x, 0, z)) for x, z in ((-1.2, low), (0, low), (1.2, high))]
        )
        assert len(scenes.selected(ob)) == count
    yield from ui.click(ui.pixel_of((0, 0, 1.01)))
    assert [len(scenes.edit_mesh(ob).faces[i].verts) for i in scenes.selected(ob)] == [16]
    yield from ui.look((1.3, 0, 0.1), 5)
    behind = max(scenes.edit_mesh(ob).faces, key=lambda face: face.calc_center_median().y)
    index, center = behind.index, behind.calc_center_median()
    yield from ui.move(ui.pixel_of(center))
    yield from ui.screenshot("x-ray-dot")
    yield from ui.tap("LEFTMOUSE")
    assert scenes.selected(ob) == [index]


def blenders(ob, kind, pixels, shift):
    """What Blender takes with its click moved, or its box grown, by a few pixels."""
    deselect()
    with ui.in_viewport():
        if len(pixels) == 1:
            bpy.ops.view3d.select(location=np.add(pixels[0], shift).tolist())
        else:
            (x0, y0), (x1, y1) = np.min(pixels, axis=0) - shift, np.max(pixels, axis=0) + shift
            bpy.ops.view3d.select_box(xmin=int(x0), xmax=int(x1), ymin=int(y0), ymax=int(y1))
    return chosen(ob, kind)


def gap(ob, kind, index, pixel):
    """In pixels, to the nearest point of a vertex or an edge, along the axes."""
    bm = scenes.edit_mesh(ob)
    ends = [
        ui.pixel_of(v.co) for v in ([bm.verts[index]] if kind == "VERT" else bm.edges[index].verts)
    ]
    points = np.linspace(ends[0], ends[-1], 200) - pixel
    return np.abs(points[np.hypot(*points.T).argmin()]).sum()


def is_explained(ob, kind, pixels, ours, theirs, x_ray):
    """By rounding to pixels, or by a row of the guide's table of differences."""
    if len(pixels) == 1:
        if kind == "FACE" and x_ray and not theirs:  # Far from any dot, we take the face.
            return True
        if kind != "FACE" and len(ours) == len(theirs) == 1 and not x_ray:
            return gap(ob, kind, *ours, pixels[0]) <= gap(ob, kind, *theirs, pixels[0]) + 2
        return any(blenders(ob, kind, pixels, by) == ours for by in product((-2, 0, 2), repeat=2))
    data = ui.region().data
    eye = data.view_matrix.inverted()

    def is_grazed(face):
        towards = eye.translation - face.calc_center_median() if data.is_perspective else eye.col[2]
        return face.normal.dot(Vector(towards[:3]).normalized()) < 0.1

    def is_at_silhouette(element):
        verts = getattr(element, "verts", [element])
        return any(is_grazed(face) for vertex in verts for face in vertex.link_faces)

    def is_on_outline(element):
        ends = np.array([ui.pixel_of(v.co) for v in getattr(element, "verts", [element])])
        return np.abs(ends[:, None] - pixels).min() <= 1

    doubtful = set() if x_ray else chosen(ob, kind, is_at_silhouette)
    if ours ^ theirs <= doubtful | chosen(ob, kind, is_on_outline):
        return True
    least, most = blenders(ob, kind, pixels, -2), blenders(ob, kind, pixels, 2)
    return least - doubtful <= ours <= most | doubtful


def test_random_gestures_in_each_mode_shading_and_projection():
    ob, rng, shading = (yield from cylinder()), np.random.default_rng(18), ui.space().shading
    equal = total = 0
    for kind, style, x_ray, projection in product(
        KINDS, ("SOLID", "WIREFRAME"), (False, True), ("ORTHO", "PERSP")
    ):
        select_mode(kind)
        shading.type, shading.show_xray, shading.show_xray_wireframe = style, x_ray, x_ray
        yield from ui.look(rng.uniform((0.7, 0, 0), (1.4, 0, 6)), 5.5, projection)
        spots = (ui.center() + rng.integers(-130, 130, (6, 2))).tolist()
        gestures, results = [spots[:1], spots[1:2], spots[2:4], spots[4:]], []
        for tool in ("builtin.select_box", "raypick.tool"):
            yield from choose(tool)
            for pixels in gestures:
                deselect()
                if len(pixels) == 1:
                    yield from ui.quick_click(pixels[0])
                else:
                    yield from ui.drag([pixels[0], np.mean(pixels, axis=0), pixels[1]])
                results.append(chosen(ob, kind))
        for pixels, theirs, ours in zip(gestures, results[:4], results[4:], strict=True):
            context = kind, style, x_ray, projection, pixels, ours, theirs
            assert ours == theirs or is_explained(ob, kind, pixels, ours, theirs, x_ray), context
            equal, total = equal + (ours == theirs), total + 1
    print(f"       {equal} of {total} gestures are equal")
    assert equal > 0.8 * total


def test_objects_in_wireframe():
    with ui.in_viewport():
        scenes.add_cube(size=3)
        bpy.ops.mesh.primitive_uv_sphere_add(segments=6, ring_count=4, radius=0.8)
    scenes.add_squares(-1.6, half=4, name="Floor")
    ui.space().shading.type = "WIREFRAME"
    yield from ui.look((0.05, 0, 0), 9)
    click, box = test_objects.click, test_objects.box
    gestures = [click((0, 0, 0.8)), click((1.15, 1.15, 0)), click((1.5, 0.5, 1.5))]
    taken = yield from test_objects.under_each_tool([*gestures, box((-1, -1, 0), (1, 1, 0))])
    assert [names for names, _ in taken] == [["Sphere"], [], ["Cube"], ["Sphere"]]


def test_a_spot_light_and_blueprints_are_picked_only_where_they_are_drawn():
    light = scenes.link("Spot", bpy.data.lights.new("Spot", "SPOT"), location=(0, 0, 2))
    light.data.spot_size = 1
    yield from ui.look((1.4, 0, 0.3), 14, "PERSP", at=(0, 0, -1))
    x, y = ui.pixel_of((0, 0, -3))
    clicks = [lambda step=step: ui.quick_click((x + step, y)) for step in range(-240, 241, 20)]
    taken = yield from test_objects.under_each_tool(clicks)
    assert 3 <= sum(len(names) for names, _ in taken) <= 7

    bpy.data.objects.remove(light)
    scenes.add_squares(-1, half=3, name="Floor")
    image = scenes.link("Image", None, empty_display_type="IMAGE", empty_display_size=4)
    image.data, results = bpy.data.images.new("Blueprint", 4, 4), []
    for number, (projection, name, value) in enumerate(
        [
            ("PERSP", "empty_image_side", "FRONT"),
            ("PERSP", "empty_image_side", "BACK"),
            ("PERSP", "show_empty_image_perspective", False),
            ("ORTHO", "show_empty_image_perspective", False),
            ("ORTHO", "show_empty_image_only_axis_aligned", True),
            ("ORTHO", "empty_image_depth", "BACK"),
        ]
    ):
        before = getattr(image, name)
        setattr(image, name, value)
        yield from ui.look((0.3, 0, 0), 9, projection)
        gestures = [test_objects.click((-1.5, 0, -1)), test_objects.click((0.2 * number, 0.5, 0))]
        results.append((yield from test_objects.under_each_tool(gestures))[1][1])
        setattr(image, name, before)
    assert results == ["Image", "Floor", "Floor", "Image", "Floor", "Floor"]
