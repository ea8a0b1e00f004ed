"""The entry point when this whole repository is the extension, as Blender's own build makes it.

Blender wants this file beside the manifest. The package's modules are found in `raypick_addon`, so
they have the same names as in the zip of `make build`, and stored preferences serve both.
"""

from pathlib import Path

__path__ = [str(Path(__file__).with_name("raypick_addon"))]


def register() -> None:
    from .ui import registration

    registration.register()


def unregister() -> None:
    from .ui import registration

    registration.unregister()
