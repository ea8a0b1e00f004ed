"""Only `scene/modes.py` knows Blender's modes. All else asks the adapter what it can do."""

import ast
from pathlib import Path

import raypick_addon

PACKAGE = Path(raypick_addon.__file__).parent
# "OBJECT" is also a kind of element, and the mode of one object in a script's scene.
MODE_NAMES = {"EDIT_MESH", "EDIT_ARMATURE", "PAINT_WEIGHT", "PAINT_VERTEX", "PAINT_TEXTURE"}


def questions_in(source):
    """Yield the lines that read the context's mode, name a mode, or tell adapters apart."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Attribute) and node.attr == "mode":
            is_question = ast.unparse(node.value).endswith("context")
        elif isinstance(node, ast.Compare):
            text = ast.unparse(node)
            is_question = "modes.name_of(" in text and "'" in text
        elif isinstance(node, ast.ImportFrom):
            is_question = "adapters" in (node.module or "") and not node.module.endswith("base")
        else:
            is_question = isinstance(node, ast.Constant) and node.value in MODE_NAMES
        if is_question:
            yield node.lineno


def test_no_other_file_asks_which_mode_it_is():
    found = {
        path.relative_to(PACKAGE).as_posix()
        for path in PACKAGE.rglob("*.py")
        if list(questions_in(path.read_text("utf-8")))
    }
    assert found == {"scene/modes.py"}


def test_each_way_of_asking_is_noticed():
    for source in (
        "bpy.context.mode",
        "modes.name_of(context) == 'OBJECT'",
        "from ..scene.adapters.objects import ObjectMode",
        "poll(('EDIT_MESH',))",
    ):
        assert list(questions_in(source)) == [1], source
