"""Blender data in and out."""

# The bpy module only provides bmesh and mathutils once it has been imported itself.
import bpy as bpy
