"""RayPick: exact face picking for Blender. Scripts start at `api`.

Nothing of Blender is imported until `register`, so `core` also works without it.
"""


def register() -> None:
    from .ui import registration

    registration.register()


def unregister() -> None:
    from .ui import registration

    registration.unregister()
