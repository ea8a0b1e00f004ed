"""What differs between Blender's modes. `scene/modes.py` says which adapter serves which."""
