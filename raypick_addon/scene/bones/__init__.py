"""Armatures: what is drawn of their bones, and selecting those."""
