"""Small pictures of what a model sees of each class."""

import io
import math
from collections.abc import Mapping

import numpy as np
from PIL import Image

from csijax.reporting.plots.canvas import COLUMN, Canvas, Stamp, shortened

EXAMPLES_PER_CLASS = 3
COLOR_RANGE = 2.5  # standard deviations from a channel's mean to either end of the colours

_CLASSES_PER_ROW = 4


def example_strips(samples: Mapping[str, np.ndarray]) -> dict[str, Image.Image]:
    """Draws the first few examples of each class side by side.

    Images (example, height, width, colour) in [0, 1] keep their colours. Signals (example, time,
    channel) are drawn with time across, each channel standardised over all that are shown.
    """
    from matplotlib import colormaps

    shown = {name: np.nan_to_num(some[:EXAMPLES_PER_CLASS]) for name, some in samples.items()}
    together = np.concatenate(list(shown.values()))
    mean, scale = together.mean(axis=(0, 1)), 2 * COLOR_RANGE * together.std(axis=(0, 1))
    side = 128 if together.ndim == 4 else 64
    strips = {}
    for name, examples in shown.items():
        strips[name] = Image.new("RGB", (EXAMPLES_PER_CLASS * (side + 2), side), "white")
        for place, example in enumerate(examples):
            if example.ndim == 2:
                levels = (example - mean) / np.where(scale > 0, scale, 1) + 0.5
                example = colormaps["viridis"](levels.T[::-1])[..., :3]
            planes = example if example.shape[-1] == 3 else example.mean(axis=-1)
            tile = Image.fromarray(np.round(255 * np.clip(planes, 0, 1)).astype(np.uint8))
            tile = tile.resize((side, side), Image.Resampling.BOX)
            strips[name].paste(tile, (place * (side + 2), 0))
    return strips


def example_grid(strips: Mapping[str, Image.Image], stamp: Stamp) -> Canvas:
    """Draws the `example_strips` of all classes in one figure."""
    columns = min(_CLASSES_PER_ROW, len(strips))
    rows = math.ceil(len(strips) / columns)
    across, side = next(iter(strips.values())).size
    across, down = across + side // 8, side * 7 // 5
    inches = COLUMN / 2 / across
    canvas = Canvas(columns * across * inches, rows * down * inches, stamp)
    sheet = Image.new("RGB", (columns * across, rows * down), "white")
    for number, (name, strip) in enumerate(strips.items()):
        x, y = number % columns * across + side // 16, (number // columns + 1) * down - side
        sheet.paste(strip, (x, y))
        canvas.text(x * inches, y * inches - 0.08, shortened(name), "left")
    axes = canvas.axes(0, 0, sheet.width * inches, sheet.height * inches)
    axes.imshow(sheet, interpolation="none")
    axes.set_axis_off()
    return canvas


def as_jpeg(picture: Image.Image) -> bytes:
    file = io.BytesIO()
    picture.save(file, "jpeg", quality=90, subsampling=0)
    return file.getvalue()
