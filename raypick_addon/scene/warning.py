"""Warnings for scripts."""

import sys
import warnings
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def warn(message: str) -> None:
    """Issue a `UserWarning` that points at the script's own line, however deep this call is."""
    frame, level = sys._getframe(), 1
    while frame.f_back and Path(frame.f_code.co_filename).is_relative_to(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
