"""The shapes that a drag makes. They differ in nothing but the polygons that they hand over."""

import math
from abc import ABC, abstractmethod

import numpy as np

from ..numeric.arrays import Floats

Point = tuple[float, float]

# In pixels: how far a brush's polygon may fall short of its circle.
ROUNDNESS = 0.1


class Shape(ABC):
    """Polygons are (n, 2)."""

    selects_while_moving = False

    def __init__(self, start: Point) -> None:
        self.path = [start]

    def move_to(self, point: Point) -> None:
        if point != self.path[-1]:
            self.path.append(point)

    @abstractmethod
    def outline(self, radius: float) -> Floats: ...

    def polygons(self, radius: float) -> list[Floats]:
        """What has been covered since the last call."""
        return [self.outline(radius)]


class Box(Shape):
    def outline(self, radius: float) -> Floats:
        (x0, y0), (x1, y1) = self.path[0], self.path[-1]
        return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])


class Lasso(Shape):
    def outline(self, radius: float) -> Floats:
        return np.array(self.path)


class Brush(Shape):
    selects_while_moving = True

    def outline(self, radius: float) -> Floats:
        return capsule(self.path[-1], self.path[-1], radius)

    def polygons(self, radius: float) -> list[Floats]:
        """The whole way between positions, so that a fast stroke leaves no gap."""
        path, self.path = _without_straight_points(self.path), self.path[-1:]
        steps = zip(path, path[1:] or path, strict=False)
        return [capsule(start, end, radius) for start, end in steps]


def _without_straight_points(path: list[Point]) -> list[Point]:
    """Drop points within a pixel of the line through their neighbours (Douglas and Peucker)."""
    if len(path) < 3:
        return path
    points = np.array(path) - path[0]
    shares = (points @ points[-1] / max(points[-1] @ points[-1], 1e-12)).clip(0, 1)
    distances = np.linalg.norm(points - shares[:, None] * points[-1], axis=1)
    if distances.max() <= 1:
        return [path[0], path[-1]]
    bend = int(distances.argmax())
    return _without_straight_points(path[: bend + 1])[:-1] + _without_straight_points(path[bend:])


def capsule(start: Point, end: Point, radius: float) -> Floats:
    """The area that a circle sweeps from start to end."""
    steps = math.ceil(math.pi / 2 / math.acos(1 - ROUNDNESS / radius))
    heading = math.atan2(end[1] - start[1], end[0] - start[0])
    angles = heading + np.linspace(-math.pi / 2, math.pi / 2, steps + 1)
    half_circle = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.vstack([np.add(end, half_circle), np.subtract(start, half_circle)])


SHAPES: dict[str, type[Shape]] = {"BOX": Box, "LASSO": Lasso, "BRUSH": Brush}
