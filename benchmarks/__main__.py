import argparse
import os
import platform
from pathlib import Path

import bpy
import numpy as np

from benchmarks import (
    bones,
    cages,
    clean_up,
    distances,
    elements,
    free_rays,
    from_outside,
    gpu_rays,
    hovering,
    labels,
    many_rays,
    previews,
    production,
    report,
    single_picks,
    subjects,
)
from tests import scenes


def triangles(path):
    scenes.clear()
    ob = subjects.model(path) if path else subjects.ring(1e6)
    small = subjects.model(path, 1e5) if path else subjects.ring(1e5)
    report.heading(f"{path.name if path else 'Ring'}, {len(ob.data.polygons):,} triangles")
    scenes.edit(ob, small)
    single_picks.warm(ob, small)
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.data.objects.remove(small)
    scenes.edit(ob)
    single_picks.after_an_edit(ob, 0.5, 0.8)
    hovering.one_mesh(ob)
    many_rays.image(ob)
    many_rays.regions(ob)


def quads():
    scenes.clear()
    report.heading("Ring, 500k quads with UVs")
    single_picks.after_an_edit(scenes.edit(subjects.ring(1e6, as_quads=True)), 0.65, 1.0)


def main():
    sections = {
        "triangles": lambda: triangles(arguments.model),
        "quads": quads,
        "elements": elements.run,
        "cages": cages.run,
        "objects": hovering.many_objects,
        "rays": lambda: free_rays.run(arguments.model),
        "clean-up": clean_up.run,
        "labels": lambda: labels.run(arguments.model),
        "bones": bones.run,
        "previews": previews.run,
        "hard": single_picks.hard_shapes,
        "scaling": single_picks.scaling,
        "instances": lambda: [production.instances(times) for times in arguments.times],
        "meshes": production.different_meshes,
        "drags": lambda: [production.drags(times, arguments.model) for times in arguments.times],
        "unseen": lambda: [production.unseen(times) for times in arguments.times],
        "cad": lambda: [production.free_rays(times) for times in arguments.times],
        "distances": lambda: distances.run(arguments.model),
        "outside": from_outside.run,
        # Last, since the other sections would use the shader too once there is a GPU context.
        "gpu": lambda: gpu_rays.run(arguments.model),
    }
    parser = argparse.ArgumentParser(prog="make bench")
    parser.add_argument("--model", type=Path, help="an OBJ, PLY or STL file in place of the ring")
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    parser.add_argument(
        "--times", nargs="+", type=int, default=[1, 10], help="sizes of production scenes"
    )
    arguments = parser.parse_args()
    print(f"Blender {bpy.app.version_string}, numpy {np.__version__}, ", end="")
    print(f"{os.cpu_count()} cores, {platform.machine()}")
    for name in arguments.only:
        sections[name]()


main()
