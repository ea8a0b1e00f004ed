"""Every text of the interface has a translation, with the same fields to fill in."""

import ast
import re
from pathlib import Path

from raypick_addon.ui.interface import translations

FOLDER = Path(translations.__file__).parents[1]
# Names of keymaps, translation contexts, keys and types, and text for the log.
NOT_SHOWN = {
    *("3D View", "3D View Tool: Ray Pick", "Gesture Box", "Mesh", "Object Mode", "Screen"),
    *(" Drag", " Click Drag", " Maybe Drag", " Select", "Operator", "RayPick", "Names", "Pane"),
    *("Shift", "Ctrl", "Alt", "Cmd", "PgUp", "PgDn", "RayPick failed", "RayPick skipped a pick"),
}


def texts_in(path):
    """Yield the strings that look like English and are not documentation."""
    tree = ast.parse(path.read_text("utf-8"))
    nodes = list(ast.walk(tree))
    skipped = {id(node.value) for node in nodes if isinstance(node, ast.Expr)}
    skipped |= {
        id(part) for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values
    }
    messages = {
        id(node.exc.args[0])
        for node in nodes
        if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call) and node.exc.args
    }
    for node in nodes:
        if (
            isinstance(node, ast.Constant)
            and isinstance(node.value, str)
            and id(node) not in skipped
        ):
            is_english = re.search(r"^[A-Z][a-z]|[A-Z] [A-Z][a-z]|\} [a-z]|[a-z,] \{", node.value)
            if is_english or id(node) in messages:
                yield node.value


def shown_texts():
    paths = [path for path in FOLDER.rglob("*.py") if path.stem != "translations"]
    return {text for path in paths for text in texts_in(path)} - NOT_SHOWN


def test_nothing_lacks_a_translation_and_none_is_left_over():
    texts = shown_texts()
    assert len(texts) > 200
    assert sorted(texts - translations.CHINESE.keys()) == []
    assert sorted(translations.CHINESE.keys() - texts) == []


def test_a_translation_has_the_fields_of_its_original():
    for english, chinese in translations.CHINESE.items():
        assert sorted(re.findall(r"\{.*?\}", english)) == sorted(re.findall(r"\{.*?\}", chinese))
