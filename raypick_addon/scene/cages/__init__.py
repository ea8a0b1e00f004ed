"""The surfaces on which Blender draws edit meshes."""
