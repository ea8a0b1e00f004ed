"""The caller's mistakes, as classes of our own, so that a bug is never taken for one."""


class InputError(Exception):
    """Its message names the cause, and is fit to show to a user."""


class BadValueError(InputError, ValueError):
    """An argument has the right type, but a value that cannot be used."""


class BadTypeError(InputError, TypeError):
    """An argument has the wrong type."""


class UnavailableError(InputError, RuntimeError):
    """Blender cannot give the geometry at this moment."""
