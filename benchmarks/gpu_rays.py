"""Batches of rays with and without the compute shader. This needs the bpy module 5.2."""

import time
import warnings
from functools import partial

import bpy  # noqa: F401  isort: skip
import gpu
import numpy as np

from benchmarks import free_rays, report, subjects
from benchmarks.embree import Embree
from raypick_addon import api
from raypick_addon.picker.gpu.device import DEVICE
from raypick_addon.picker.gpu.program import Program
from tests import production, scenes

COUNT = 400_000


def with_and_without(name, work, repeats=2):
    """Print a row, and return the least time that was not spent waiting for the driver."""
    run, on_processor = Program.run, []

    def timed_run(*arguments):
        start = time.perf_counter()
        result = run(*arguments)
        on_processor[-1] -= time.perf_counter() - start
        return result

    def with_shader():
        DEVICE.is_enabled = True
        on_processor.append(-time.perf_counter())
        work()
        on_processor[-1] += time.perf_counter()

    def without():
        DEVICE.is_enabled = False
        work()

    Program.run, before = timed_run, DEVICE.rays_resolved
    try:
        report.share(
            f"{name} : without the shader", *report.best(with_shader, without, repeats=repeats), 0.5
        )
    finally:
        Program.run, DEVICE.is_enabled = run, True
    assert DEVICE.rays_resolved > before, DEVICE.failure
    return min(on_processor)


def run(path):
    if not hasattr(gpu, "init"):
        print("\nThe shader is not measured: that needs BPY=5.2.")
        return
    gpu.init()
    report.heading(f"The shader, on {gpu.platform.renderer_get()}")
    for times in (0.1, 1):
        scenes.clear()
        ob = subjects.model(path, 1.1e6 * times) if path else production.scan(times)
        vertices, faces = subjects.arrays(ob)
        embree = Embree(vertices, faces)
        for job, (call, *rays) in free_rays.jobs(vertices, faces, COUNT).items():
            ours = with_and_without(f"{len(faces):,} triangles, {job}", partial(call, ob, *rays))
            [theirs] = report.best(embree.caster(*rays, any_hit=call is api.occluded), repeats=2)
            report.share("Left on the processor, a ray : Embree", ours / COUNT, theirs / COUNT)
    scenes.clear()
    production.trees()
    around, up = np.mgrid[0 : 2 * np.pi : 2000j, -0.4:0.3:64j].reshape(2, -1)
    beams = np.column_stack([np.cos(around), np.sin(around), up])
    with_and_without(
        "Lidar in the forest, 128,000 rays",
        partial(api.cast_rays, api.snapshot(), (0, 0, 2), beams),
    )
    scenes.clear()
    with warnings.catch_warnings(action="ignore"):
        with_and_without(
            "Select Unseen on the gearbox", partial(api.unseen_faces, production.assembly())
        )
