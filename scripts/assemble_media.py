"""Turn recorded frames, named frame-NUMBER-MILLISECONDS.png, into the images of the docs."""

import sys
from pathlib import Path
from typing import Any

from PIL import Image


def _palette(sheet: Image.Image) -> Image.Image:
    """Greys, the commonest colours exactly, and a spread of the rest."""
    counts: Any = sorted(sheet.getcolors(1 << 24) or [], reverse=True)
    common = [color for _, color in counts if max(color) - min(color) > 8][:130]
    greys = [(level,) * 3 for level in range(0, 256, 4)]
    spread = sheet.quantize(60, Image.Quantize.MAXCOVERAGE).getpalette() or []
    palette = Image.new("P", (1, 1))
    palette.putpalette([value for color in greys + common for value in color] + spread[:180])
    return palette


def assemble(source: Path, target: Path) -> None:
    target.mkdir(parents=True, exist_ok=True)
    paths = sorted(source.glob("frame-*.png"))
    frames = [Image.open(path).convert("RGB") for path in paths]
    # One palette for all frames, so that what stands still is stored once.
    width, height = frames[0].size
    sheet = Image.new("RGB", (width, height * len(frames)))
    for number, frame in enumerate(frames):
        sheet.paste(frame, (0, height * number))
    palette = _palette(sheet)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [int(path.stem.rpartition("-")[2]) for path in paths]
    first.save(
        target / "raypick.gif", save_all=True, append_images=rest, duration=durations, loop=0
    )
    for still in set(source.glob("*.png")) - set(paths):
        Image.open(still).save(target / still.name, optimize=True)


if __name__ == "__main__":
    assemble(Path(sys.argv[1]), Path(sys.argv[2]))
