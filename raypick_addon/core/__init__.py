"""Geometry in numpy alone. Coordinates come first: n points have the shape (3, n)."""
