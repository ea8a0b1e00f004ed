"""Lengths and areas as text, in the units that the scene has chosen."""

import math

import bpy
from bpy.types import Scene

DIGITS = 4
# By the scene's length unit: its symbol, and its size in metres.
_UNITS = {
    "KILOMETERS": ("km", 1e3),
    "METERS": ("m", 1.0),
    "CENTIMETERS": ("cm", 1e-2),
    "MILLIMETERS": ("mm", 1e-3),
    "MICROMETERS": ("µm", 1e-6),
    "MILES": ("mi", 1609.344),
    "FEET": ("ft", 0.3048),
    "INCHES": ("in", 0.0254),
    "THOU": ("thou", 0.0000254),
}


def length(scene: Scene, value: float) -> str:
    return _quantity(scene, value, power=1)


def area(scene: Scene, value: float) -> str:
    return _quantity(scene, value, power=2)


def _quantity(scene: Scene, value: float, power: int) -> str:
    settings = scene.unit_settings
    if settings.system == "NONE":
        return _number(value)
    value *= settings.scale_length**power
    if settings.length_unit not in _UNITS:  # Adaptive: Blender chooses one that suits the value.
        category = "LENGTH" if power == 1 else "AREA"
        return bpy.utils.units.to_string(settings.system, category, value, precision=DIGITS)
    symbol, size = _UNITS[settings.length_unit]
    return f"{_number(value / size**power)} {symbol}{'²' if power == 2 else ''}"


def _number(value: float) -> str:
    """Round to `DIGITS` digits, but never before the point, and never to a power of ten."""
    whole_digits = math.floor(math.log10(abs(value))) + 1 if 0 < abs(value) < math.inf else 1
    text = f"{value:.{max(0, DIGITS - whole_digits)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text
