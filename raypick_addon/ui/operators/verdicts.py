"""Putting into words what Select Unseen has spared, and why."""

from bpy.app.translations import pgettext_rpt

from ...picker.surveys import Verdict
from ...scene.finished.influence import Spared
from ...scene.owners import Owner

# A report names this many objects or materials, and counts the rest.
MAX_NAMED = 3
_REASONS = {
    "MODIFIER": "Spared {0}: its faces cannot be followed through {1}",
    "USED": "Spared {0}: {1} depends on its faces",
    "ELSEWHERE": "Spared {0}: its mesh also serves {1}, which is hidden or in another scene",
    "MATERIAL": "Spared {0}: {1} is a volume or displaces it",
    "COPIES": "Spared {0}: it has too many copies to search",
    "NO_SURFACE": "Spared {0}: it has hair, points, volumes or lights",
}


def count_of(verdict: Verdict, of_objects: bool) -> str:
    text = "Unseen objects: {:,}" if of_objects else "Unseen faces: {:,}"
    return pgettext_rpt(text).format(verdict.size)


def notes_on(verdict: Verdict) -> list[str]:
    """Return a sentence for each kind of thing that may be unseen and is not selected."""
    notes = _spared_objects(verdict.spared)
    if verdict.needed:
        text = pgettext_rpt("Spared, since what is seen depends on them: {:,}")
        notes.append(text.format(verdict.needed))
    if verdict.in_doubt:
        notes.append(pgettext_rpt("In doubt, and not selected: {:,}").format(verdict.in_doubt))
    return notes


def _spared_objects(spared: dict[Owner, Spared]) -> list[str]:
    listed = sorted(spared.items(), key=lambda item: item[0].name)
    notes = [
        pgettext_rpt(_REASONS[why.reason]).format(f'"{owner.name}"', f'"{why.cause}"')
        for owner, why in listed[:MAX_NAMED]
    ]
    if len(listed) > MAX_NAMED:
        notes.append(pgettext_rpt("More objects spared: {:,}").format(len(listed) - MAX_NAMED))
    return notes


def not_judged(spared: dict[Owner, Spared]) -> list[str]:
    """Return a warning for Select Visible, which selects what it is sure of in such objects."""
    if not spared:
        return []
    text = pgettext_rpt("More may show than is selected, of {}")
    return [text.format(_listed({owner.name for owner in spared}))]


def _listed(names: set[str]) -> str:
    listed = ", ".join(f'"{name}"' for name in sorted(names)[:MAX_NAMED])
    return f"{listed}, …" if len(names) > MAX_NAMED else listed


def unreadable_materials(names: set[str]) -> list[str]:
    if not names:
        return []
    return [pgettext_rpt("Materials that cannot be read hide nothing: {}").format(_listed(names))]
