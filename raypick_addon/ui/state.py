"""All that the interface remembers. It lasts until a file is loaded or the add-on is disabled."""

from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from .history import Record
    from .hover import Hover
    from .operators.gesture import Drag
    from .operators.modal_run import ModalRun
    from .overlay.menu import Menu

MAX_RAYS = 32


class TaskProgress(NamedTuple):
    title: str
    share: float


@dataclass
class State:
    hover: "Hover | None" = None
    drag: "Drag | None" = None
    menu: "Menu | None" = None
    run: "ModalRun | None" = None
    progress: TaskProgress | None = None
    records: "deque[Record]" = field(default_factory=lambda: deque(maxlen=MAX_RAYS))
    logged_errors: set[str] = field(default_factory=set)

    def reset(self) -> None:
        vars(self).update(vars(State()))


STATE = State()
