"""Write the extension's zip. Needs no Blender."""

import re
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def build(folder: Path = ROOT / "dist") -> Path:
    manifest = ROOT / "blender_manifest.toml"
    version = re.findall(r'(?m)^version = "(.+)"', manifest.read_text(encoding="utf-8"))[0]
    package = ROOT / "raypick_addon"
    # Blender wants the package's contents beside the manifest.
    files = {path.name: path for path in (manifest, ROOT / "LICENSE")}
    for path in sorted(package.rglob("*")):
        if path.suffix in (".py", ".dat", ".typed"):
            files[path.relative_to(package).as_posix()] = path

    folder.mkdir(parents=True, exist_ok=True)
    target = folder / f"raypick-{version}.zip"
    with zipfile.ZipFile(target, "w") as archive:
        for name, path in files.items():
            entry = zipfile.ZipInfo(name)  # With no date, the same source gives the same zip.
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED)
    return target
