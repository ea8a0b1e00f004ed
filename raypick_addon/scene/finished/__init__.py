"""The scene with all its modifiers and instances, which is what clean-up judges."""
