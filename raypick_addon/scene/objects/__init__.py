"""Whole scenes: every object and instance, as it is drawn or as it renders."""
