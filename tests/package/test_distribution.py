import re
import sys
import tomllib
import zipfile

import bpy
import gpu
import pytest

from scripts import make_icon
from scripts.build import build
from tests.processes import ROOT, run, run_script

MANIFEST = tomllib.loads((ROOT / "blender_manifest.toml").read_text())


def test_the_zip_holds_the_add_on_alone(tmp_path):
    path = build(tmp_path)
    names = zipfile.ZipFile(path).namelist()
    assert path.name == f"raypick-{MANIFEST['version']}.zip"
    assert {"__init__.py", "blender_manifest.toml", "LICENSE", "ui/tool_icon.dat"} <= set(names)
    assert not [name for name in names if re.search(r"(^|/)(tests?[_/]|conftest)|pyc", name)]
    assert make_icon.ICON.read_bytes() == make_icon.icon_bytes()


@pytest.mark.skipif(not bpy.app.binary_path, reason="needs the blender program")
def test_blender_validates_the_zip(tmp_path):
    output = run(bpy.app.binary_path, "--command", "extension", "validate", build(tmp_path))
    assert "Success" in output


def by_blender(folder):
    path = folder / "built.zip"
    options = "--source-dir", ROOT, "--output-filepath", path
    run(bpy.app.binary_path, "--command", "extension", "build", *options)
    tops = {name.split("/")[0] for name in zipfile.ZipFile(path).namelist()}
    assert tops - {"README.md", "CHANGELOG.md"} == {
        *("LICENSE", "__init__.py", "blender_manifest.toml", "raypick_addon")
    }
    return path


def source_archive(folder):
    """As a code host makes it: all of the repository, in one folder."""
    with zipfile.ZipFile(folder / "source.zip", "w") as archive:
        for path in [*ROOT.glob("*.*"), *ROOT.glob("[rst]*/**/*.*")]:
            if path.is_file() and path.suffix != ".pyc":
                archive.write(path, "raypick-main" / path.relative_to(ROOT))
    return folder / "source.zip"


def test_each_kind_of_zip_picks_and_keeps_the_preferences_of_the_one_before(tmp_path):
    ways = [build, source_archive, *([by_blender] if bpy.app.binary_path else [])]
    reads_preferences = bool(bpy.app.binary_path) or bpy.app.version >= (4, 3)  # Or it crashes.
    for make_zip in ways:
        source = f"""
import bpy
if {reads_preferences}:
    bpy.ops.wm.read_userpref()
bpy.ops.extensions.package_install_files(
    filepath={str(make_zip(tmp_path))!r}, repo="user_default", enable_on_install=True)
from bl_ext.user_default.raypick import api
print("distance", api.cast_ray(bpy.data.objects["Cube"], (0, 0, 5), (0, 0, -1)).distance)
print("version", api.__version__)
print("label", bpy.ops.raypick.pick.get_rna_type().name)
preferences = bpy.context.preferences.addons["bl_ext.user_default.raypick"].preferences
print("use_gpu", preferences.use_gpu)
preferences.use_gpu = False
bpy.ops.wm.save_userpref()
"""
        output = run_script(tmp_path, source)
        assert "distance 4.0" in output
        assert f"version {MANIFEST['version']}" in output
        assert "label Ray Pick" in output
        assert f"use_gpu {make_zip is build or not reads_preferences}" in output


@pytest.mark.parametrize("set_up", ["", "raypick_addon.register()"])
def test_a_script_ends_without_cleaning_up(tmp_path, set_up):
    source = f"""
import re
import sys
sys.path.insert(0, {str(ROOT)!r})
import raypick_addon
from raypick_addon import api
import bpy
{set_up}
bpy.ops.object.mode_set(mode="EDIT")
print("distance", api.cast_ray(bpy.data.objects["Cube"], (0, 0, 5), (0, 0, -1)).distance)
"""
    assert "distance 4.0" in run_script(tmp_path, source)


@pytest.mark.skipif(bool(bpy.app.binary_path), reason="pip is for users of the bpy module")
def test_pip_installs_the_package_with_the_manifests_version(tmp_path):
    run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path, ROOT)
    assert (tmp_path / f"raypick-{MANIFEST['version']}.dist-info").is_dir()
    for name in ("ui/tool_icon.dat", "py.typed"):
        assert (tmp_path / "raypick_addon" / name).is_file()
    source = "import sys, raypick_addon.core.select.region; print('bpy' in sys.modules)"
    assert run(sys.executable, "-c", source, cwd=tmp_path).strip() == "False"


@pytest.mark.skipif(not hasattr(gpu, "init"), reason="needs gpu.init(), from 5.2")
def test_the_overlay_draws_with_no_window(tmp_path):
    source = f"import sys; sys.path.insert(0, {str(ROOT)!r}); import tests.package.offscreen"
    assert "drawn as expected" in run_script(tmp_path, source)
