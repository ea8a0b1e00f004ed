"""Temporary data-blocks in the user's file, tracked so that an interrupt cannot leave any behind.

Whoever makes them calls `remove_all` when done. If that call is itself interrupted, the next pick
or save finishes the job.
"""

from collections.abc import Callable
from itertools import starmap
from typing import Any, TypeVar, cast

import bpy
from bpy.types import ID

T = TypeVar("T")

_blocks: list[ID] = []


def make(create: Callable[..., T], *arguments: object) -> T:
    """Return the data-block that `create(*arguments)` makes, and record it for removal."""
    # No Python code runs between making and recording it, so no interrupt can come between.
    _blocks.extend(starmap(cast(Callable[..., ID], create), [arguments]))
    return cast(T, _blocks[-1])


def holds(block: ID) -> bool:
    """Return whether a data-block is one of the temporary ones."""
    return block in _blocks


def is_file_in_use() -> bool:
    """Return whether a job reads the file from its own thread. It crashes if data comes or goes."""
    jobs: Any = "RENDER", "OBJECT_BAKE"
    return any(map(bpy.app.is_job_running, jobs))


def remove_all() -> None:
    """Remove the temporary data-blocks that still exist."""
    if _blocks and not is_file_in_use():
        bpy.data.batch_remove([block for block in _blocks if _exists(block)])
        _blocks.clear()


def _exists(block: ID) -> bool:
    try:
        return bool(block.name)
    except ReferenceError:
        return False
