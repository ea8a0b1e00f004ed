"""The tool, its keys and options, menus, status bar, panel and preferences."""
