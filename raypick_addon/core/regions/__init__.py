"""Shapes on the screen, and the rules for what is inside them."""
