import numpy as np
import pytest

from raypick_addon.core.geometry.view import View
from raypick_addon.core.regions.polygon import Polygon
from raypick_addon.core.select.region import RegionQuery
from tests import reference, shapes
from tests.core.helpers import caster, instances_of, random_scene, region
from tests.shapes import box


def grid_mesh(count, half=2.0, z=0.0):
    vertices, quads = shapes.grid(count, half)
    mesh = shapes.mesh_of(vertices + np.array([0, 0, z]), shapes.split(quads))
    mesh.faces //= 2
    return mesh


def faces(taken, instance=0):
    return sorted(face for number, face in taken if number == instance)


@pytest.mark.parametrize("corners", [3, 7, 40, 2000])
def test_points_in_random_polygons(corners):
    rng = np.random.default_rng(corners)
    outline, points = rng.uniform(0, 9, (corners, 2)), rng.uniform(-1, 10, (400, 2))
    expected = [reference.is_inside(outline, point) for point in points]
    assert Polygon(outline).contains(*points.T).tolist() == expected


@pytest.mark.parametrize("seed", range(10))
def test_rules_agree_with_plane_geometry(seed):
    rng = np.random.default_rng(seed)
    instances, soup = random_scene(rng, 100)
    projection = shapes.perspective(1, 1e4, 100) if seed % 2 else shapes.orthographic(1, 1e4, 3)
    view = View(shapes.look_at((200, 100, 200)), projection, 100, 100)
    outline = rng.uniform(5, 95, (rng.integers(3, 12), 2))
    expected = {"TOUCH": set(), "CENTER": set(), "ENCLOSE": set()}
    front = set()
    for label, corners in zip(soup.labels, soup.corners, strict=True):
        flat = reference.project(view, corners)[:, :2]
        touches, encloses = reference.touches_and_encloses(outline, flat)
        center = reference.is_inside(outline, reference.project(view, corners.mean(axis=0))[:2])
        for rule, holds in zip(expected, (touches, center, encloses), strict=True):
            expected[rule] |= {label} if holds else set()
        front |= {label} if np.linalg.det(flat[1:] - flat[0]) > 0 else set()
    assert expected["TOUCH"]
    for rule, labels in expected.items():
        assert region(instances, view, outline, rule, through=True) == labels
        assert (
            region(instances, view, outline, rule, through=True, backfaces=False) == labels & front
        )
        assert region(instances, view, outline, rule) <= labels


@pytest.mark.parametrize("seed", range(10))
def test_visible_only_takes_each_face_that_a_pixel_shows(seed):
    rng = np.random.default_rng(seed)
    (instances, _), view = random_scene(rng), shapes.random_view(rng)
    outline = rng.uniform(-5, 45, (7, 2))
    face, instance = np.reshape(caster(instances, view).image()[:2], (2, view.height, -1))
    shown = {
        (instance[y, x], face[y, x])
        for y, x in np.argwhere(face >= 0)
        if reference.is_inside(outline, (x + 0.5, y + 0.5))
    }
    assert (
        shown <= region(instances, view, outline) <= region(instances, view, outline, through=True)
    )


@pytest.mark.parametrize("seed", range(6))
def test_tiny_faces_are_taken_exactly_when_the_reference_sees_them(seed):
    rng = np.random.default_rng(seed)
    specks = rng.uniform(-1, 1, (300, 1, 3)) + rng.normal(size=(300, 3, 3)) * 2e-6
    corners = np.concatenate([specks, rng.normal(size=(12, 3, 3))]).astype(np.float32)
    soup = reference.Soup(corners.astype(float), list(range(len(corners))))
    view = shapes.random_view(rng, distance=(2, 4))
    expected = []
    for face in range(300):
        x, y, _ = reference.project(view, soup.corners[face].mean(axis=0))
        if 0 < x < view.width and 0 < y < view.height:
            hits, _ = reference.pick_all(soup, view, x, y)
            expected += [face] if hits and hits[0][0] == face else []
    taken = region(instances_of(shapes.mesh_of_corners(corners)), view, box(-9, -9, 99, 99))
    assert [face for face in faces(taken) if face < 300] == expected
    assert 0 < len(expected) < 300


@pytest.mark.parametrize("projection", [shapes.orthographic(), shapes.perspective(zoom=5)])
def test_a_grid_finer_than_the_pixels_behind_a_plate(projection):
    view, everything = shapes.from_above(projection, size=40), box(0, 0, 40, 40)
    fine, plate = grid_mesh(100), grid_mesh(1, half=1, z=1e-4)
    assert len(region(instances_of(fine), view, everything)) == 100 * 100
    row, column = np.divmod(faces(region(instances_of(fine, plate), view, everything)), 100)
    assert len(row) == 100 * 100 - 50 * 50
    assert not ((row >= 25) & (row < 75) & (column >= 25) & (column < 75)).any()
    assert len(region(instances_of(fine, plate), view, everything, through=True)) == 100 * 100 + 1


@pytest.mark.parametrize("through", [False, True])
def test_a_region_within_one_face_and_between_pixel_centres(through):
    instances, view = instances_of(grid_mesh(1), grid_mesh(1, z=-1)), shapes.from_above()
    speck = box(20.1, 70.1, 20.2, 70.2)
    assert region(instances, view, speck, through=through) == {(0, 0), (int(through), 0)}
    assert not region(instances, view, speck, "CENTER", through)
    assert not region(instances, view, speck, "ENCLOSE", through)


@pytest.mark.parametrize("rule", ["TOUCH", "CENTER", "ENCLOSE"])
def test_a_box_along_grid_lines_takes_no_neighbour(rule):
    taken = region(instances_of(grid_mesh(4)), shapes.from_above(), box(25, 25, 75, 50), rule)
    assert faces(taken) == [5, 6]


def test_a_notch_into_a_face_stops_it_being_enclosed():
    notched = [(-9, -9), (109, -9), (109, 109), (51, 109), (50, 80), (49, 109), (-9, 109)]
    assert not region(instances_of(grid_mesh(1)), shapes.from_above(), notched, "ENCLOSE")
    assert region(instances_of(grid_mesh(1)), shapes.from_above(), box(-9, -9, 109, 109), "ENCLOSE")


def test_a_bow_tie_has_area():
    bow_tie = [(10, 10), (90, 90), (90, 10), (10, 90)]
    taken = region(
        instances_of(grid_mesh(3)), shapes.from_above(), bow_tie, "ENCLOSE", through=True
    )
    assert not taken
    assert {3, 5} <= set(faces(region(instances_of(grid_mesh(3)), shapes.from_above(), bow_tie)))


@pytest.mark.parametrize("through", [False, True])
@pytest.mark.parametrize(
    "outline",
    [
        [],
        [(50.5, 50.5)] * 4,
        box(10, 50.5, 90, 50.5),
        box(50.5, 10, 50.5, 90),
        [(0.5, 0.5), (30.5, 30.5), (90.5, 90.5)],
        [(0.1, 0.1), (30.7, 30.7), (99.3, 99.3), (71.9, 71.9)],
        [(5, 5), (60, 20), (70, 90), (60, 20)],
    ],
)
def test_a_region_with_no_area_takes_nothing(outline, through):
    assert not region(instances_of(grid_mesh(20)), shapes.from_above(), outline, through=through)


def test_a_face_seen_edge_on_is_taken_only_through():
    wall = shapes.mesh_of_corners([[(-1, 0, 0), (1, 0, 0), (1, 1e-7, -2)]])
    instances, view = instances_of(wall), shapes.from_above()
    assert not region(instances, view, box(0, 0, 100, 100))
    assert region(instances, view, box(26, 40, 30, 60), through=True) == {(0, 0)}


def test_what_is_clipped_away_is_not_taken_and_hides_nothing():
    view = shapes.from_above(shapes.orthographic(near=9.5), clip_planes=[(1, 0, 0, -0.1)])
    instances = instances_of(grid_mesh(2), grid_mesh(2, z=1))
    for through in (False, True):
        assert region(instances, view, box(0, 0, 100, 100), through=through) == {(0, 1), (0, 3)}
        assert not region(instances, view, box(0, 0, 52, 100), through=through)


def test_a_vast_floor_under_the_viewer_is_not_edge_on():
    floor = instances_of(grid_mesh(1, half=1e6))
    view = View(shapes.look_at((0, -5, 1)), shapes.perspective(1e-3, 1e7), 100, 100)
    for through in (False, True):
        assert region(floor, view, box(20.1, 20.1, 20.2, 20.2), through=through, backfaces=False)


@pytest.mark.parametrize("through", [False, True])
def test_progress_rises_to_near_the_end(through):
    engine = caster(instances_of(grid_mesh(300), grid_mesh(300, z=-1)), shapes.from_above())
    query = RegionQuery(engine, through=through)
    shares = list(query.touching(Polygon(np.array(box(0, 0, 100, 100.0)))))
    assert len(set(shares)) >= 10
    assert shares == sorted(shares)
    assert 0 <= shares[0] < 0.1 < 0.7 < shares[-1] <= 1


@pytest.mark.parametrize(("edge", "columns"), [(0.07, 26), (0.08, 26), (0.085, 27), (0.1, 27)])
def test_a_tiny_face_that_only_peeks_out_is_taken(edge, columns):
    """Faces 0.08 wide, in pixels of 0.4. The plate covers all that is right of its edge."""
    plate = shapes.mesh_of(shapes.square(1, 5, x=5 + edge), shapes.split([range(4)]))
    taken = region(
        instances_of(grid_mesh(50), plate), shapes.from_above(size=10), box(0, 0, 10, 10)
    )
    assert faces(taken) == [row * 50 + column for row in range(50) for column in range(columns)]


def test_a_centre_that_is_clipped_away_is_not_inside():
    view = shapes.from_above(clip_planes=[(1, 0, 0, -0.5)])
    assert region(instances_of(grid_mesh(1)), view, box(0, 0, 100, 100))
    assert not region(instances_of(grid_mesh(1)), view, box(0, 0, 100, 100), "CENTER")
