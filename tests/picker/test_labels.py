"""What was hit: materials, ids, attributes, flow, and the parts of a snapshot."""

import warnings

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from raypick_addon import api
from tests import materials, scenes, shapes
from tests.cycles import cycles_pass, rendered
from tests.materials import painted
from tests.picker.test_snapshots import instanced

DOWN = 0, 0, -1


def scatter(instance, name="Scatter", finish=lambda _new, geometry: geometry, **properties):
    """Nine instances of what `instance(new)` returns, on a grid."""

    def build(new, points):
        return finish(new, new("GeometryNodeInstanceOnPoints", points, Instance=instance(new)))

    return scenes.add_nodes(scenes.add_grid(2, name=name, **properties), build).id_data


def object_info(ob, as_instance=False):
    def instance(new):
        outputs = new("GeometryNodeObjectInfo", ob, **{"As Instance": as_instance}).node.outputs
        return outputs["Geometry"]

    return instance


def camera_above(size=(64, 48), **settings):
    scenes.set_up_cycles(*size)
    return api.view_from_camera(scenes.add_camera((0.03, 0.02, 12), **settings))


def test_materials_beside_cycles(tmp_path):
    paints = [materials.material(name=name) for name in "EDCBA"]
    for number, paint in enumerate(paints, 1):
        paint.pass_index = number
    striped = painted(scenes.add_grid(4, location=(-2.5, 1.5, 0)), paints[0], None, paints[1])
    striped.data.polygons.foreach_set("material_index", np.arange(16) % 4)
    twin = scenes.link("Twin", striped.data, location=(0, 1.5, 0))
    twin.material_slots[0].link, twin.material_slots[0].material = "OBJECT", paints[2]
    instanced(painted(scenes.add_squares(0), paints[3]), location=(2.5, 1.5, 0))

    def painted_cube(new):
        cube = new("GeometryNodeMeshCube", (0.7, 0.7, 0.7))
        return new("GeometryNodeSetMaterial", cube, Material=paints[4])

    scatter(painted_cube, location=(0, -1.5, 0))
    bpy.context.view_layer.use_pass_material_index = True
    view, taken = camera_above(), api.snapshot(render=True)
    found = api.face_map(taken, view)
    assert taken.materials == found.materials == tuple("ABCDE")
    indices = np.array([*(bpy.data.materials[name].pass_index for name in taken.materials), 0])
    theirs = cycles_pass(tmp_path / "index.exr", "IndexMA", "Material Index")[..., 0]
    assert set(indices[found.material].ravel()) == set(range(6))
    assert (indices[found.material] == theirs).mean() > 0.995
    for y, x in np.argwhere(found.face >= 0)[::23]:
        expected = [*taken.materials, None][found.material[y, x]]
        assert api.pick(taken, view, x + 0.5, y + 0.5).material == expected


@pytest.mark.parametrize("state", ["object", "edited", "unlinked", "snapshot"])
def test_the_material_follows_changes(state):
    ob = painted(scenes.add_squares(0), *(materials.material(name=name) for name in "AB"))

    def names():
        objects = api.snapshot() if state == "snapshot" else ob
        found = api.cast_rays(objects, (0.1, 0.2, 5), DOWN)
        return {
            api.cast_ray(objects, (0.1, 0.2, 5), DOWN).material,
            found.materials[found.material[0]],
        }

    if state == "unlinked":
        bpy.context.scene.collection.objects.unlink(ob)
    assert names() == {"A"}
    ob.data.polygons[0].material_index = 1
    if state == "edited":
        scenes.edit(ob)
    assert names() == {"B"}
    ob.material_slots[1].material = materials.material(name="C")
    assert names() == {"C"}
    bpy.data.materials["C"].name = "D"
    assert names() == {"D"}


def test_attributes_that_blender_does_not_store_vertex_groups_and_single_hits():
    ob = painted(scenes.add_squares(0), materials.material())
    ob.vertex_groups.new(name="Weight").add([1, 2], 0.8, "REPLACE")
    names = "material_index", "sharp_edge", "Weight", "UVMap"
    for objects in (ob, api.snapshot(attributes=names)):
        found, hit = (call(objects, (0.5, 0, 5), DOWN) for call in (api.cast_rays, api.cast_ray))
        for name, expected in zip(names, (0, 0, 0.6, (0.75, 0.5)), strict=True):
            assert found.attribute(name)[0] == pytest.approx(expected)
            assert hit.attribute(name) == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"take it with attributes="):
        api.cast_ray(api.snapshot(), (0.5, 0, 5), DOWN).attribute("UVMap")
    bpy.context.scene.collection.objects.unlink(ob)
    assert api.cast_rays(ob, (0.5, 0, 5), DOWN).attribute("UVMap").tolist() == [[0.75, 0.5]]
    hit = api.cast_ray(ob, (0.5, 0, 5), DOWN)
    ob.data = scenes.add_grid(3).data
    with pytest.raises(ValueError, match="may have changed"):
        hit.attribute("UVMap")


@pytest.mark.parametrize("ids", ["none", "distinct", "repeated"])
@pytest.mark.parametrize("with_a_curve", [False, True])
def test_attributes_of_instances(ids, with_a_curve):
    def stored(new, geometry, name):
        result = new("GeometryNodeStoreNamedAttribute", geometry, Name=name)
        result.node.domain, result.node.data_type = "INSTANCE", "FLOAT_VECTOR"
        result.id_data.links.new(new("GeometryNodeInputPosition"), result.node.inputs["Value"])
        return result

    def pair(new):
        cube = new("GeometryNodeMeshCube", (0.2, 0.2, 0.2))
        line = new("GeometryNodeMeshLine", 2, Offset=(0.3, 0, 0))
        return stored(new, new("GeometryNodeInstanceOnPoints", line, Instance=cube), "Inner")

    def finish(new, geometry):
        if ids != "none":
            number = new("ShaderNodeMath", new("GeometryNodeInputIndex"))
            number.node.operation, number.node.inputs[1].default_value = "MULTIPLY", -7
            geometry = new(
                "GeometryNodeSetID",
                geometry,
                ID=number if ids == "distinct" else new("FunctionNodeInputInt"),
            )
        geometry = stored(new, geometry, "Outer")
        others = [new("GeometryNodeCurvePrimitiveLine")] if with_a_curve else []
        floor = new("GeometryNodeTransform", new("GeometryNodeMeshGrid"), Translation=(5, 0, 0))
        return new("GeometryNodeJoinGeometry", geometry, floor, *others)

    scatter(pair, finish=finish)
    if not hasattr(bpy.types.Object, "evaluated_geometry"):
        with pytest.raises(ValueError, match="on instances it needs Blender"):
            api.snapshot(attributes="Outer")
        return
    places = [((x, y, 0), (d, 0, 0)) for x in (-1, 0, 1) for y in (-1, 0, 1) for d in (0, 0.3)]
    outer, inner = np.array(places).transpose(1, 0, 2)
    for render in (False, True):
        taken = api.snapshot(attributes=["Outer", "Inner"], render=render).without([1])
        found = api.cast_rays(taken, outer + inner + (0, 0, 5), DOWN)
        is_hit = found.face >= 0
        assert is_hit.sum() >= 17
        assert np.allclose(found.attribute("Outer")[is_hit], outer[is_hit])
        assert np.allclose(found.attribute("Inner")[is_hit], inner[is_hit])
        assert np.isnan(api.cast_ray(taken, (5, 0.1, 5), DOWN).attribute("Outer")).all()


def test_the_triangle_pass_gives_the_location():
    ob, view = scenes.add_monkey(), shapes.from_above(shapes.perspective(zoom=4))
    found = api.face_map(ob, view)
    is_hit, positions = found.face >= 0, np.array([vertex.co for vertex in ob.data.vertices])
    located = (positions[found.triangle] * found.barycentric[..., None]).sum(axis=-2)
    assert np.allclose(located[is_hit], found.location[is_hit])
    assert (found.triangle[~is_hit] == -1).all()
    assert tuple(found.triangle[50, 50]) == api.pick(ob, view, 50.5, 50.5).triangle
    assert found.instance is found.object


def test_ids_stay_when_other_instances_come_and_go():
    first, tree = scenes.add_squares(0), scenes.add_cube(size=0.3, location=(9, 0, 0))
    scatter(object_info(tree, as_instance=True), location=(0, 0, 1))
    instanced(scenes.add_squares(3))

    def ids(**options):
        return {each.id: each.matrix_world.freeze() for each in api.snapshot(**options).instances}

    before = ids()
    assert len(before) == 12
    assert ids(render=True) == before
    first.hide_set(True)
    bpy.context.scene.frame_set(5)
    assert len(ids()) == 11
    assert ids().items() < before.items()


def test_flow_beside_cycles(tmp_path):
    monkey, scene = scenes.add_monkey(location=(-2, 0, 0)), bpy.context.scene
    key = scenes.add_shape_key(monkey, (0, 0, 0), 0)
    for point in key.data:
        point.co.y += point.co.x**2 / 2
    forest = scatter(object_info(scenes.add_cube(size=0.7, location=(99, 0, 0)), True))
    view = camera_above()
    for frame in (1, 2):
        key.value, forest.rotation_euler.z, forest.location.x = frame - 1, frame / 5, 1.5
        scene.camera.location.y = frame / 4
        key.keyframe_insert("value", frame=frame)
        forest.keyframe_insert("rotation_euler", frame=frame)
        scene.camera.keyframe_insert("location", frame=frame)
    scene.frame_set(1)
    earlier, earlier_view = api.snapshot(render=True), api.view_from_camera(scene.camera)
    scene.frame_set(2)
    view = api.view_from_camera(scene.camera)
    found = api.face_map(api.snapshot(render=True), view)
    flow = (earlier_view.project(found.location_in(earlier)) - view.project(found.location))[
        ..., :2
    ]
    bpy.context.view_layer.use_pass_vector = True
    theirs = cycles_pass(tmp_path / "vector.exr", "Vector")[..., :2]
    is_hit = found.face >= 0
    assert is_hit.sum() > 300
    assert np.abs(flow[is_hit]).max() > 2
    assert (np.abs(flow - theirs).max(axis=2)[is_hit] < 0.02).mean() > 0.98
    assert np.isnan(flow[~is_hit]).all()


def test_a_point_is_nowhere_once_its_instance_or_its_vertices_are_gone():
    objects = [scenes.add_squares(0, location=(3 * number, 0, 0)) for number in range(3)]
    origins = [(3 * number, 0.5, 5) for number in range(3)]
    maps = [api.cast_rays(each, origins, DOWN) for each in (api.snapshot(), objects)]
    objects[0].hide_set(True)
    scenes.add_modifier(objects[1], "SUBSURF")
    objects[2].location.z = 1
    for found in maps:
        with pytest.warns(UserWarning, match="^'Mesh.001' got no flow"):
            moved = found.location_in(api.snapshot())
        assert np.isnan(moved[:2]).all()
        assert moved[2] == pytest.approx((6, 0.5, 1))
        assert np.isnan(found.location_in(api.snapshot([]))).all()


def test_flow_needs_the_same_vertices_and_not_the_same_diagonals():
    ob = scenes.add_grid(8)
    scenes.add_modifier(ob, "TRIANGULATE")
    origins = np.insert(np.random.default_rng(0).uniform(-0.7, 0.7, (50, 2)), 2, 5, axis=1)
    maps, diagonals = [], []
    for shear in (0.2, -0.4):
        ob.data.transform(Matrix.Shear("XZ", 4, (shear, 0)))
        taken = api.snapshot()
        maps.append(api.cast_rays(taken, origins, DOWN))
        diagonals.append(set(ob.evaluated_get(bpy.context.view_layer.depsgraph).data.edge_keys))
    assert diagonals[0] != diagonals[1]
    expected = maps[0].location - 0.4 * maps[0].location[:, [1]] * (1, 0, 0)
    with warnings.catch_warnings(action="error"):
        assert np.allclose(maps[0].location_in(taken), expected, atol=1e-6)

    vertices, faces = shapes.grid(8, 1)
    order = np.random.default_rng(0).permutation(len(vertices))
    ob.data = scenes.add(vertices[order], order.argsort()[faces]).data
    with pytest.warns(UserWarning, match="got no flow"):
        assert np.isnan(maps[0].location_in(api.snapshot())).all()


def test_boxes():
    scenes.add_monkey(location=(3.5, 2, -1.5))
    scatter(lambda new: new("GeometryNodeMeshCube", (0.7, 0.7, 0.7)), rotation_euler=(0, 0, 1))
    scenes.add_squares(20)
    view, taken = camera_above(), api.snapshot()
    for crop in (None, (30, 20, 9, 25)):
        image = api.face_map(taken, view, crop=crop)
        assert image.boxes.shape == (11, 4)
        for number, box in enumerate(image.boxes.tolist()):
            rows, columns = np.nonzero(image.instance == number)
            if len(rows):
                assert box == [columns.min(), rows.min(), columns.max(), rows.max()]
            else:
                assert box == [-1] * 4
    assert api.face_map([], view).boxes.shape == (0, 4)
    with pytest.raises(ValueError, match="only an image has boxes"):
        _ = api.cast_rays(taken, (0, 0, 5), DOWN).boxes


@pytest.mark.parametrize("kind", ["PERSP", "PANO"])
def test_parts_and_pixel_counts(kind):
    monkey = scenes.add_monkey(location=(0.3, 0, -1.5))
    forest = scatter(lambda new: new("GeometryNodeMeshCube", (0.7, 0.7, 0.7)))
    scenes.add_squares(20)
    view, taken = camera_above(type=kind, fisheye_lens=40), api.snapshot()
    visible, whole = api.pixel_counts(taken, view)
    image = api.face_map(taken, view).instance
    for number, instance in enumerate(taken.instances):
        alone = taken.only(instance)
        assert alone.instances == (instance,)
        assert whole[number] == (api.face_map(alone, view).face >= 0).sum()
        assert visible[number] == (image == number).sum()
    assert 0 < visible[0] < whole[0]
    assert len(taken.only(forest).instances) == 9
    assert taken.without(whole == 0).without([forest]).instances[0].object == monkey
    assert taken.only([]).instances == ()
    assert api.pixel_counts(taken.only([]), view)[1].tolist() == []
    for bad in ([99], ["Cube"], [True], api.snapshot().instances):
        with pytest.raises((ValueError, TypeError), match="instances"):
            taken.only(bad)


def in_collection(ob, **settings):
    group = bpy.data.collections.new("Special")
    bpy.context.scene.collection.children.link(group)
    ob.users_collection[0].objects.unlink(ob)
    group.objects.link(ob)
    layer_collection = bpy.context.view_layer.layer_collection.children[group.name]
    for name, value in settings.items():
        setattr(layer_collection, name, value)
    return layer_collection


def test_indirect_only_and_holdouts_beside_cycles(tmp_path):
    scenes.add_squares(-1, half=9)
    in_collection(scenes.add_squares(1, half=9), indirect_only=True)
    in_collection(scenes.add_squares(0, location=(-2.5, 1, 0)), holdout=True)
    in_collection(scenes.add_squares(0, location=(0, 1, 0)), holdout=True, indirect_only=True)
    scenes.add_squares(0, location=(2.5, 1, 0), is_holdout=True)
    instanced(scenes.add_squares(0), location=(-2.5, -1.5, 0), is_holdout=True)
    instanced(scenes.add_squares(0, is_holdout=True), location=(0, -1.5, 0))
    view, taken = camera_above(), api.snapshot(render=True)
    ours = np.array([each.is_holdout for each in taken.instances])[
        api.face_map(taken, view).instance
    ]
    bpy.context.scene.render.film_transparent = True
    theirs = rendered(tmp_path / "image.exr", channels=4)[..., 3] < 0.5
    assert 0.2 < theirs.mean() < 0.6
    assert (ours == theirs).mean() > 0.995


def test_a_holdout_is_followed_in_the_viewport():
    ob = scenes.add_squares(0)
    layer_collection = in_collection(ob)
    for owner, name in ((ob, "is_holdout"), (layer_collection, "holdout")):
        for value in (False, True, False):
            setattr(owner, name, value)
            assert api.snapshot().instances[0].is_holdout == value


@pytest.mark.parametrize("change", ["none", "modifier", "moved", "as instance"])
def test_the_source_of_object_info(change):
    tree = scenes.add_cube(size=0.3, location=(9, 0, 0))
    if change == "modifier":
        scenes.add_modifier(tree, "SUBSURF")
    take = object_info(tree, change == "as instance")
    if change == "moved":
        forest = scatter(lambda new: new("GeometryNodeTransform", take(new), Scale=(1, 1, 2)))
    else:
        forest = scatter(take)
    with warnings.catch_warnings(action="error"):
        for render in (False, True):
            taken = api.snapshot(forest, render=render)
            assert {(each.object, each.source) for each in taken.instances} == {(forest, tree)}
            assert api.snapshot(exclude=[tree], render=render).instances == ()


def test_exclude_warns_of_a_source_that_was_realized():
    tree = scenes.add_cube(size=0.3, location=(9, 0, 0))
    scatter(object_info(tree), finish=lambda new, each: new("GeometryNodeRealizeInstances", each))
    for _ in range(2):
        with pytest.warns(UserWarning, match="exclude holds 'Cube'.*'Scatter'"):
            assert len(api.snapshot(exclude=[tree]).instances) == 1


@pytest.mark.parametrize("render", [False, True])
def test_scenes_layers_collections_and_viewports_as_sources(render):
    scene, other = bpy.context.scene, bpy.data.scenes.new("Other")
    group = in_collection(scenes.add_squares(0, name="Grouped")).collection
    scenes.add_squares(1, name="Wire", display_type="WIRE")
    other.collection.objects.link(bpy.data.objects.new("Away", bpy.data.meshes["Wire"]))
    layer = scene.view_layers.new("Second")
    layer.layer_collection.children[group.name].exclude = True
    area = next(area for area in bpy.context.screen.areas if area.type == "VIEW_3D")

    def names(source, **options):
        return {
            each.object_name for each in api.snapshot(source, render=render, **options).instances
        }

    assert names(scene) == names(bpy.context.view_layer) == {"Grouped", "Wire"}
    assert (names(other), names(layer), names(group)) == ({"Away"}, {"Wire"}, {"Grouped"})
    assert names(None, exclude=group) == {"Wire"}
    assert names(area) == names(area.spaces.active) == {"Grouped"}
    area.spaces.active.show_object_viewport_mesh = False
    assert names(area) == set()
    with pytest.raises(ValueError, match="not in the view layer"):
        api.snapshot(other.collection)
