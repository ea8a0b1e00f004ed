"""The shapes that a drag makes. They differ in nothing but the polygons that they hand over."""

import math
from abc import ABC, abstractmethod

import numpy as np

from ..numeric.arrays import Floats

Point = tuple[float, float]

# In pixels: how far a brush's polygon may fall short of its circle.
ROUNDNESS = 0.1
# In pixels: a smaller step to the side may be a slip of the hand.
CLEAR_STEP = 8


class Shape(ABC):
    """The path of the cursor in pixels, and the (n, 2) polygons that it stands for."""

    selects_while_moving = False

    def __init__(self, start: Point) -> None:
        self.path = [start]

    def move_to(self, point: Point) -> None:
        """Add a position of the cursor to the path."""
        if point != self.path[-1]:
            self.path.append(point)

    def slide_to(self, point: Point) -> None:
        """Move the whole shape, so that its last point comes to lie there."""
        step_x, step_y = point[0] - self.path[-1][0], point[1] - self.path[-1][1]
        self.path = [(x + step_x, y + step_y) for x, y in self.path]

    @property
    def goes_right(self) -> bool:
        """Whether the shape was drawn from left to right."""
        return self.path[-1][0] >= self.path[0][0]

    @abstractmethod
    def outline(self, radius: float) -> Floats:
        """Return the (n, 2) polygon to draw now. Only a brush makes use of `radius`."""

    def polygons(self, radius: float) -> list[Floats]:
        """Return what has been covered. For a brush, that is what is new since the last call."""
        return [self.outline(radius)]


class Box(Shape):
    """The rectangle between the first and the last point of the path."""

    def outline(self, radius: float) -> Floats:
        """Return the (4, 2) corners. As in Blender, the pixels at both ends are wholly inside."""
        corners = np.array([self.path[0], self.path[-1]])
        x0, y0 = corners.min(axis=0) - 0.5
        x1, y1 = corners.max(axis=0) + 0.5
        return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])


class Lasso(Shape):
    """The path itself, closed by a line from its end to its start."""

    @property
    def goes_right(self) -> bool:
        """A lasso ends where it began, so its first clear step to either side decides."""
        steps = (x - self.path[0][0] for x, _ in self.path)
        return next((step > 0 for step in steps if abs(step) > CLEAR_STEP), True)

    def outline(self, radius: float) -> Floats:
        """Return the path as an (n, 2) polygon."""
        return np.array(self.path)


class Brush(Shape):
    """A circle that is swept along the path."""

    selects_while_moving = True

    def outline(self, radius: float) -> Floats:
        """Return the circle at the cursor, as an (n, 2) polygon."""
        return capsule(self.path[-1], self.path[-1], radius)

    def polygons(self, radius: float) -> list[Floats]:
        """Return a capsule for each step since the last call, so that no gap is left."""
        path = _without_straight_points(self.path)
        self.path = self.path[-1:]
        steps = zip(path, path[1:] or path, strict=False)
        return [capsule(start, end, radius) for start, end in steps]


def _without_straight_points(path: list[Point]) -> list[Point]:
    """Drop points within a pixel of the line through their neighbours (Douglas and Peucker)."""
    if len(path) < 3:
        return path
    points = np.array(path) - path[0]
    fractions = (points @ points[-1] / max(points[-1] @ points[-1], 1e-12)).clip(0, 1)
    distances = np.linalg.norm(points - fractions[:, None] * points[-1], axis=1)
    if distances.max() <= 1:
        return [path[0], path[-1]]
    bend = int(distances.argmax())
    return _without_straight_points(path[: bend + 1])[:-1] + _without_straight_points(path[bend:])


def capsule(start: Point, end: Point, radius: float) -> Floats:
    """Return the area that a circle sweeps from `start` to `end`, as an (n, 2) polygon."""
    steps = math.ceil(math.pi / 2 / math.acos(1 - ROUNDNESS / radius))
    heading = math.atan2(end[1] - start[1], end[0] - start[0])
    angles = heading + np.linspace(-math.pi / 2, math.pi / 2, steps + 1)
    half_circle = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.vstack([np.add(end, half_circle), np.subtract(start, half_circle)])


SHAPES: dict[str, type[Shape]] = {"BOX": Box, "LASSO": Lasso, "BRUSH": Brush}
