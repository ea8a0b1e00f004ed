"""Draw the toolbar icon: a ray that lands on the first of two faces."""

import math
from itertools import pairwise
from pathlib import Path

Point = tuple[float, float]
Color = tuple[int, int, int, int]

ICON = Path(__file__).resolve().parent.parent / "raypick_addon" / "ui" / "tool_icon.dat"
WHITE, GREY, ORANGE = (229, 229, 229, 255), (125, 125, 125, 255), (255, 175, 60, 255)


def _disc(x: float, y: float, radius: float) -> list[Point]:
    angles = (step * math.tau / 16 for step in range(16))
    return [(x + radius * math.cos(angle), y + radius * math.sin(angle)) for angle in angles]


SHAPES: list[tuple[list[Point], Color]] = [
    ([(34, 62), (138, 22), (228, 68), (124, 108)], GREY),
    ([(34, 112), (138, 72), (228, 118), (124, 158)], ORANGE),
    ([(196, 232), (150, 168), (162, 159), (208, 223)], WHITE),
    ([(128, 124), (181, 155), (140, 184)], WHITE),
    (_disc(204, 229, 13), WHITE),
]


def icon_bytes() -> bytes:
    """Blender's format: a header, every triangle's corners, then every corner's colour."""
    corners, colors = bytearray(), bytearray()
    for points, color in SHAPES:
        for second, third in pairwise(points[1:]):
            corners += bytes(round(value) for value in (*points[0], *second, *third))
            colors += bytes(color) * 3
    return b"VCO\x00" + bytes((255, 255, 0, 0)) + corners + colors


if __name__ == "__main__":
    ICON.write_bytes(icon_bytes())
