"""Operators, tools, overlay, panel, menus, keys and preferences."""
