"""Chosen from the menu, Select Unseen and Select Visible look through glass."""

import bpy

from tests import materials, scenes
from tests.window import driver as ui
from tests.window.test_clean_up import finish, from_the_menu, redo


def test_seats_behind_windows_are_seen():
    glass = materials.material(lambda graph: graph("BsdfGlass")[0])
    with ui.in_viewport():
        body = materials.painted(scenes.add_cube(size=4), materials.material(), glass)
        seat, sealed = scenes.add_cube(size=1), scenes.add_cube(size=0.5)
    next(face for face in body.data.polygons if face.normal.z > 0.9).material_index = 1
    yield from ui.edit(body, seat, sealed)
    yield from ui.look((0.2, 0, 0.1), 13, "PERSP")
    yield from ui.move(ui.center())

    def counts():
        return [len(scenes.selected(ob)) for ob in (body, seat, sealed)]

    yield from from_the_menu("select unseen from outside")
    yield from finish()
    assert bpy.context.window_manager.operators[-1].see_through
    assert counts() in ([0, 0, 6], [0, 1, 6]), counts()  # The underside may stay in doubt.
    yield from ui.screenshot("see-through")
    names = [ob.name for ob in (body, seat, sealed)]
    yield from redo(see_through=False)
    body, seat, sealed = (bpy.data.objects[name] for name in names)
    assert counts() == [0, 6, 6], counts()

    yield from from_the_menu("select visible from view")
    yield from finish()
    assert counts()[1] >= 1
    assert counts()[2] == 0
