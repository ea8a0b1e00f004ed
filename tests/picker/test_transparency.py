"""Cut-outs and glass, beside the alpha that Cycles renders."""

import json
import re
import struct
import warnings
import zlib

import bpy
import numpy as np
import pytest

from raypick_addon import api
from raypick_addon.scene.materials import nodes, settings, sources
from tests import materials, scenes, shapes
from tests.cycles import rendered
from tests.materials import Graph, noise, painted, with_alpha

DOWN = 0, 0, -1
NO_NODES = "ShaderNode", "ShaderNodeCustomGroup", "ShaderNodeTree"


def texture(graph, vector=None, **settings):
    settings.setdefault("image", noise())
    return graph("TexImage", {0: vector} if vector else None, **settings)


def mapped(kind="POINT", **settings):
    def alpha(graph):
        inputs = {0: graph("TexCoord")["UV"], 1: (0.2, -0.4, 0), 2: (0, 0.2, 0.6), 3: (2, 1.5, 1)}
        if kind == "VECTOR":
            del inputs[1]
        return texture(graph, graph("Mapping", inputs, vector_type=kind)[0], **settings)["Alpha"]

    return with_alpha(alpha)


def mixed_with_transparent(graph, factor):
    inputs = {0: factor, 1: graph("BsdfTransparent")[0], 2: graph("BsdfDiffuse")[0]}
    return graph("MixShader", inputs)[0]


def in_a_group(graph):
    group = bpy.data.node_groups.new("Leaf", "ShaderNodeTree")
    group.interface.new_socket("Mask", socket_type="NodeSocketFloat")
    group.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    inner = Graph(group)
    inner("NodeGroupOutput", {0: mixed_with_transparent(inner, inner("NodeGroupInput")[0])})
    rerouted = graph("NodeReroute", {0: texture(graph)["Alpha"]})[0]
    muted = graph("Math", {0: rerouted, 1: 5}, mute=True)[0]
    return graph("Group", {0: muted}, node_tree=group)[0]


def ramped(graph):
    ramp = graph("ValToRGB", {0: graph("Invert", {1: texture(graph)["Color"]})[0]})
    ramp[0].node.color_ramp.elements[0].position = 0.7
    return graph("MapRange", {0: ramp[0], 3: 0.1, 4: 0.9})[0]


def non_color(graph):
    made = noise()
    made.colorspace_settings.name = "Non-Color"
    return graph("SeparateColor", {0: texture(graph, image=made)["Color"]})[1]


def times_vertex_alpha(graph):
    factors = {0: graph("VertexColor")["Alpha"], 1: texture(graph)["Alpha"]}
    return graph("Math", factors, operation="MULTIPLY")[0]


def own_mapping(kind, **settings):
    def alpha(graph):
        outputs = texture(graph)
        placement = {"translation": (0.2, -0.4, 0), "rotation": (0, 0.2, 0.6), "scale": (2, 1.5, 1)}
        for name, value in {"vector_type": kind, **placement, **settings}.items():
            setattr(outputs[0].node.texture_mapping, name, value)
        return outputs["Alpha"]

    return with_alpha(alpha)


def at_attribute(name):
    return with_alpha(lambda g: texture(g, g("Attribute", attribute_name=name)["Vector"])["Alpha"])


def with_term(term):
    """A texture's alpha, raised by 0.3 times `term(graph)`."""

    def alpha(graph):
        inputs = {0: term(graph), 1: 0.3, 2: texture(graph)["Alpha"]}
        return graph("Math", inputs, operation="MULTIPLY_ADD")[0]

    return with_alpha(alpha)


def attribute_term(name, output):
    return lambda: with_term(lambda graph: graph("Attribute", attribute_name=name)[output])


CUT_OUTS = {
    "alpha": lambda: with_alpha(lambda graph: texture(graph)["Alpha"]),
    "colour": lambda: with_alpha(lambda graph: graph("Math", {0: texture(graph)[0], 1: 0.4})[0]),
    "non-colour": lambda: with_alpha(non_color),
    "float": lambda: with_alpha(lambda graph: texture(graph, image=noise(True))["Alpha"]),
    "second UV map": lambda: with_alpha(lambda g: texture(g, g("UVMap", uv_map="Other")[0])[1]),
    "mapped": mapped,
    "texture mapping": lambda: mapped("TEXTURE", interpolation="Closest", extension="EXTEND"),
    "vector mapping": lambda: mapped("VECTOR", interpolation="Cubic", extension="MIRROR"),
    "clipped": lambda: mapped(extension="CLIP"),
    "mix": lambda: materials.material(lambda g: mixed_with_transparent(g, texture(g)["Alpha"])),
    "group": lambda: materials.material(in_a_group),
    "ramp": lambda: with_alpha(ramped),
    "vertex alpha": lambda: with_alpha(times_vertex_alpha),
    "own mapping": lambda: own_mapping("POINT"),
    "own inverse mapping": lambda: own_mapping("TEXTURE", mapping_x="Y", mapping_y="X"),
    "attribute uv": lambda: at_attribute("uv"),
    "attribute normal": attribute_term("normal", 2),
    "factor of a UV map": attribute_term("Other", 2),
    "vertex group": attribute_term("Weight", 2),
    "alpha of a missing attribute": attribute_term("None", "Alpha"),
    "alpha of a missing colour": lambda: with_term(lambda g: g("VertexColor", layer_name="No")[1]),
}


def card(material):
    ob = painted(scenes.add_grid(3), material)
    points = np.array([ob.data.vertices[loop.vertex_index].co[:2] for loop in ob.data.loops])
    ob.data.uv_layers[0].data.foreach_set("uv", (points / 2 + 0.5).ravel())
    ob.data.uv_layers.new(name="Other").data.foreach_set("uv", points[:, ::-1].ravel())
    colors = ob.data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT")
    colors.data.foreach_set("color", np.random.default_rng(0).uniform(0.6, 1, 16 * 4))
    ob.data.color_attributes.default_color_name = "Paint"
    ob.vertex_groups.new(name="Weight").add(range(8), 1, "REPLACE")
    return ob


def assert_as_cycles(path):
    scenes.set_up_cycles(32, 32)
    scene, camera = bpy.context.scene, scenes.add_camera((0, 0, 5), type="ORTHO", ortho_scale=2)
    scene.cycles.samples, scene.cycles.use_adaptive_sampling = 256, False
    scene.render.film_transparent = True
    alpha = rendered(path, channels=4)[..., 3]
    assert 0.03 < (alpha > 0.5).mean() < 0.97
    for threshold in (0.3, 0.5, 0.7):
        taken = api.snapshot(render=True, alpha_threshold=threshold)
        ours = api.face_map(taken, api.view_from_camera(camera)).face >= 0
        is_clear = np.abs(alpha - threshold) > 0.03  # Beyond the noise of the render.
        assert taken.unreadable_materials == ()
        assert (ours == (alpha > threshold))[is_clear].mean() > 0.995


@pytest.mark.parametrize("name", CUT_OUTS)
def test_cut_outs_beside_cycles(name, tmp_path):
    card(CUT_OUTS[name]())
    assert_as_cycles(tmp_path / "alpha.exr")


def test_one_name_may_be_a_number_a_colour_and_missing(tmp_path):
    paint = with_term(lambda graph: graph("Attribute", attribute_name="Own")[2])
    for number, kind in enumerate(["FLOAT", "FLOAT_COLOR", None]):
        ob = card(paint)
        ob.scale.x, ob.location.x = 1 / 3, (number - 1) * 2 / 3
        if kind:
            field, width = ("value", 1) if kind == "FLOAT" else ("color", 4)
            ob.data.attributes.new("Own", kind, "POINT").data.foreach_set(field, [1] * 16 * width)
    assert_as_cycles(tmp_path / "alpha.exr")


def test_backfacing_beside_cycles(tmp_path):
    paint = with_term(lambda graph: graph("NewGeometry")["Backfacing"])
    for number, (turn, mirror) in enumerate([(0, 1), (np.pi, 1), (0, -1), (np.pi, -1)]):
        ob = card(paint)
        ob.scale.x, ob.location.x, ob.rotation_euler.x = mirror / 4, number / 2 - 0.75, turn
    assert_as_cycles(tmp_path / "alpha.exr")


def write_png(path, pixels, bits):
    """From (height, width, 4) values. Blender would convert them on the way."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    rows = (pixels * (2**bits - 1)).round().astype(f">u{bits // 8}")
    header = struct.pack(">IIBBBBB", *pixels.shape[1::-1], bits, 6, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    chunks = chunk(b"IHDR", header) + chunk(b"IDAT", data) + chunk(b"IEND", b"")
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + chunks)


@pytest.mark.parametrize("is_packed", [False, True], ids=["file", "packed"])
@pytest.mark.parametrize("bits", [8, 16])
def test_the_colour_of_an_image_that_has_alpha(bits, is_packed, tmp_path):
    """The Alpha is unlinked, linked to a dead end, and used for something else."""
    write_png(tmp_path / "a.png", np.random.default_rng(0).uniform(0.5, 1, (5, 3, 4)), bits)
    image = bpy.data.images.load(str(tmp_path / "a.png"))
    if is_packed:
        image.pack()
    for number in range(3):

        def build(graph, number=number):
            color, alpha = texture(graph, image=image)
            roughness = graph("Math", {0: alpha})[0] if number else 0.5
            inputs = {"Alpha": color, "Roughness": roughness if number == 2 else 0.5}
            return graph("BsdfPrincipled", inputs)[0]

        ob = card(materials.material(build))
        ob.scale.x, ob.location.x = 1 / 3, (number - 1) * 2 / 3
    assert_as_cycles(tmp_path / "alpha.exr")


def test_every_setting_of_the_nodes_that_are_read_is_known():
    common = set(bpy.types.ShaderNode.bl_rna.properties.keys())
    tree, seen = materials.material().node_tree, set()
    for name in dir(bpy.types):
        if name.startswith("ShaderNode") and name not in NO_NODES:
            node = tree.nodes.new(name)
            if node.type in (*nodes.READERS, *sources.READERS, "TEX_IMAGE"):
                own = set(node.bl_rna.properties.keys()) - common
                assert own == settings.UNDERSTOOD.get(node.type, set()), name
                seen.add(node.type)
    assert len(seen) == len(nodes.READERS) + len(sources.READERS) + 1


def test_a_setting_that_no_reader_knows_makes_a_material_unreadable(monkeypatch):
    monkeypatch.setitem(settings.UNDERSTOOD, "MATH", {"operation"})
    for name, use_clamp in (("Default", False), ("Changed", True)):
        card(with_alpha(lambda graph, on=use_clamp: graph("Math", use_clamp=on)[0], name))
    assert api.snapshot(alpha_threshold=0.5).unreadable_materials == ("Changed",)


@pytest.mark.parametrize(
    "build",
    [
        lambda: materials.material(lambda graph: graph("BsdfRayPortal")[0]),
        lambda: at_attribute("pointiness"),
        lambda: at_attribute("generated"),
        lambda: own_mapping("POINT", use_max=True),
        lambda: with_term(lambda graph: graph("NewGeometry")["Position"]),
    ],
)
def test_what_is_not_understood_is_unreadable(build):
    card(build())
    assert api.snapshot(alpha_threshold=0.5).unreadable_materials == ("Material",)


# Repeat, clamp and mirror, as glTF numbers them.
@pytest.mark.parametrize("wraps", [(10497, 10497), (10497, 33648), (33071, 10497)])
def test_the_clip_of_the_gltf_importer_beside_cycles(wraps, tmp_path):
    """The file is written here, since the 4.2 module crashes on exit once it has exported one."""
    noise().save(filepath=str(tmp_path / "leaf.png"))
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1)], np.float32)
    positions = np.insert(2 * corners - 1, 1, 0, axis=1)  # In glTF, y is up.
    (tmp_path / "leaf.bin").write_bytes(positions.tobytes() + corners.tobytes())
    floats = {"bufferView": 0, "componentType": 5126, "count": 6}
    moved = {"index": 0, "extensions": {"KHR_texture_transform": {"scale": [2.1, 1.7]}}}
    color = {"baseColorTexture": moved, "baseColorFactor": [1, 1, 1, 0.9]}
    content = {
        "asset": {"version": "2.0"},
        "extensionsUsed": ["KHR_texture_transform"],
        "buffers": [{"uri": "leaf.bin", "byteLength": 120}],
        "bufferViews": [{"buffer": 0, "byteLength": 120}],
        "accessors": [floats | {"type": "VEC3"}, floats | {"type": "VEC2", "byteOffset": 72}],
        "images": [{"uri": "leaf.png"}],
        "textures": [{"source": 0, "sampler": 0}],
        "samplers": [{"wrapS": wraps[0], "wrapT": wraps[1]}],
        "materials": [{"alphaMode": "MASK", "alphaCutoff": 0.4, "pbrMetallicRoughness": color}],
        "meshes": [
            {"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}
        ],
        "nodes": [{"mesh": 0}],
        "scenes": [{"nodes": [0]}],
    }
    (tmp_path / "leaf.gltf").write_text(json.dumps(content))
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "leaf.gltf"))
    assert_as_cycles(tmp_path / "alpha.exr")


@pytest.mark.filterwarnings("ignore:rays hit the material")
def test_constants_named_materials_and_those_that_cannot_be_read():
    def by_angle(graph):
        inputs = {0: graph("Fresnel")[0], 1: graph("BsdfDiffuse")[0], 2: graph("Emission")[0]}
        return graph("MixShader", inputs)[0]

    missing = bpy.data.images.new("Missing", 4, 4)
    missing.source, missing.filepath = "FILE", "//missing.png"
    layers = [
        with_alpha(lambda _: 0.3, "Faint"),
        materials.material(lambda graph: graph("BsdfGlass")[0], "Glass"),
        with_alpha(lambda graph: graph("TexNoise")[0], "Noise"),
        with_alpha(lambda graph: texture(graph, image=missing)[1], "Missing"),
        materials.material(by_angle, "Paint"),
    ]
    ob = painted(scenes.add_squares(4, 3, 2, 1, 0), *layers)
    ob.data.polygons.foreach_set("material_index", range(5))

    def met(**options):
        taken = api.snapshot(**options)
        return [hit.material for hit in api.cast_ray_all(taken, (0.1, 0.2, 9), DOWN)]

    assert met() == met(alpha_threshold=0.2) == ["Faint", "Glass", "Noise", "Missing", "Paint"]
    assert met(alpha_threshold=0.5, see_through=layers[1]) == ["Noise", "Missing", "Paint"]
    assert met(see_through=["Glass", "Noise"]) == ["Faint", "Missing", "Paint"]
    assert api.snapshot(alpha_threshold=0.5).unreadable_materials == ("Missing", "Noise")
    assert api.snapshot().unreadable_materials == ()
    layers[0].node_tree.nodes["Principled BSDF"].inputs["Alpha"].default_value = 0.6
    assert met(alpha_threshold=0.5)[0] == "Faint"
    with pytest.raises(ValueError, match="see_through holds 'Water'"):
        api.snapshot(see_through="Water")


CALLS = {
    "cast_ray": lambda taken, _view, x: api.cast_ray(taken, (x, 0, 9), DOWN),
    "face_map": lambda taken, view, x: api.face_map(
        taken, view, crop=(*view.project((x, 0, 0))[:2].astype(int), 2, 2)
    ),
    "cast_rays": lambda taken, _view, x: api.cast_rays(taken, (x, 0, 9), DOWN),
    "occluded": lambda taken, _view, x: api.occluded(taken, (x, 0, 9), DOWN, max_distance=9 - x),
    "points_visible": lambda taken, view, x: api.points_visible(taken, view, [(x, 0, -1)]),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_one_warning_when_a_ray_really_hits_an_unreadable_material(call):
    card(with_alpha(lambda graph: graph("Math", {0: graph("TexNoise")[0]})[0], "Moss"))
    scenes.add_squares(1, location=(1, 0, 0))
    taken, view = api.snapshot(alpha_threshold=0.5), shapes.from_above()
    with warnings.catch_warnings(record=True, action="always") as caught:
        call(taken, view, 0.5)  # Here the square hides it.
        assert not caught
        for _ in range(2):
            call(taken, view, -0.5)
    (warning,) = caught
    assert re.search("'Moss'.*'Noise Texture'", str(warning.message))
    assert warning.filename == __file__


def test_every_call_passes_through_a_cut_out_in_the_same_places():
    leaves = [card(CUT_OUTS["alpha"]()) for _ in range(12)]
    for number, leaf in enumerate(leaves):
        leaf.location, leaf.rotation_euler = (number / 9, 0, number / 7), (0, 0, number)
    taken, view = api.snapshot(alpha_threshold=0.6), shapes.from_above(shapes.perspective(zoom=4))
    scenes.clear()
    image = api.face_map(taken, view)
    points = np.stack(np.meshgrid(np.arange(100), np.arange(100)), axis=-1) + 0.5
    assert len(np.unique(image.instance)) == 13
    assert (api.cast_rays(taken, *view.rays(points)).instance == image.instance).all()
    assert (api.occluded(taken, *view.rays(points)) == (image.face >= 0)).all()
    assert (api.points_visible(taken, view, image.location) == (image.face >= 0)).all()
    for x, y in points[40:60:3, 40:60:3].reshape(-1, 2):
        hit = api.pick(taken, view, x, y)
        assert (hit.instance if hit else -1) == image.instance[int(y), int(x)]
    part = api.face_map(taken.only([11]), view)
    assert ((part.face >= 0) == (image.instance == 11)).all()


def glass():
    return materials.material(lambda g: g("BsdfPrincipled", {"Transmission Weight": 1})[0])


def car(window):
    """A closed body whose top is a window, and a seat inside."""
    body = painted(scenes.add_cube(size=4), materials.material(), window)
    next(face for face in body.data.polygons if face.normal.z > 0.9).material_index = 1
    scenes.add_camera((0.1, 0.2, 9)).select_set(True)
    bpy.context.scene.render.resolution_percentage = 10
    return body, scenes.add_squares(0, name="Seat")


@pytest.mark.parametrize("source", ["OUTSIDE", "ANIMATION"])
@pytest.mark.parametrize("window", [glass, CUT_OUTS["alpha"]], ids=["glass", "cut-out"])
@pytest.mark.parametrize("mode", ["objects", "faces", "occluder", "cage"])
def test_a_seat_behind_a_window_is_not_unseen(source, window, mode, viewport):
    body, seat = car(window())
    if mode == "cage":
        scenes.add_modifier(body, "TRIANGULATE")
    if mode != "objects":
        scenes.edit(*([seat] if mode == "occluder" else [seat, body]))
    for see_through in (False, True):
        settings = {"see_through": see_through, "use_occluders": True, "frame_end": 1}
        bpy.ops.raypick.select_unseen(source=source, **settings)
        is_selected = seat.select_get() if mode == "objects" else bool(scenes.selected(seat))
        assert is_selected != see_through
        if mode in ("faces", "cage"):
            faces = scenes.edit_mesh(body).faces
            assert not any(face.select for face in faces if face.material_index)


def test_select_visible_looks_through_the_holes_of_a_cut_out_only(viewport):
    pixels = np.ones((2, 2, 4))
    pixels[:, 0, 3] = 0
    half = materials.image(pixels)
    leaf = card(with_alpha(lambda graph: texture(graph, image=half, interpolation="Closest")[1]))
    left, right = (scenes.add_squares(-1, half=0.2, location=(x, 0, 0)) for x in (-0.5, 0.5))
    scenes.add_camera(type="ORTHO", ortho_scale=4)
    bpy.context.scene.render.resolution_percentage = 10
    scenes.edit(leaf, left, right)
    bpy.ops.raypick.select_visible(source="CAMERA", see_through=True)
    assert [len(scenes.selected(ob)) for ob in (leaf, left, right)] == [9, 1, 0]
