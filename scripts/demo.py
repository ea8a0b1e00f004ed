"""What `make run` shows: picking in a window, or without one, printed picks."""

import sys
from pathlib import Path
from typing import Any

import bpy

context: Any = bpy.context


def add_demo_mesh() -> Any:
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    bpy.ops.mesh.primitive_monkey_add(size=3)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_mode(type="FACE")
    bpy.ops.mesh.select_all(action="DESELECT")
    return context.view_layer.objects.active


def start_picking() -> None:
    window = context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    region = next(region for region in area.regions if region.type == "WINDOW")
    with context.temp_override(window=window, area=area, region=region):
        add_demo_mesh()
        region.data.view_distance = 7
        bpy.ops.ed.undo_push(message="Demo")
        operators: Any = bpy.ops
        operators.raypick.pick("INVOKE_DEFAULT")


def print_picks() -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
    from raypick_addon import api

    monkey = add_demo_mesh()
    view = api.view_from_camera(context.scene.camera, context.scene)
    print(f"\nPicking {monkey.name} through the camera, {view.width}x{view.height}:")
    for x, y in ((960, 540), (860, 640), (1060, 700), (100, 100)):
        hits = api.pick_all(monkey, view, x + 0.5, y + 0.5)
        found = ", then ".join(f"face {hit.face} at {hit.distance:.3f}" for hit in hits)
        print(f"  pixel ({x}, {y}): {found or 'nothing'}")
    seen = set(api.face_map(monkey, view).face.ravel().tolist()) - {-1}
    print(f"  the camera sees {len(seen)} of {len(monkey.data.polygons)} faces")
    print(
        "\nFor the viewport, run `make run` on a desktop with Blender 4.2 or later."
        "\nIf Blender is not found, set BLENDER to its path. On Debian-like Linux,"
        "\n`make blender` sets one up."
    )


if bpy.app.background:
    print_picks()
else:
    bpy.app.timers.register(start_picking, first_interval=0.3)
