"""Figures of a run's scores: bars by person or class, and the confusion matrix."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from csijax.reporting.plots.canvas import COLUMN, Canvas, Stamp, shortened, text_width

MOST_NAMES = 100  # in one figure

_MOST_BARS_IN_ONE_PANEL = 50
_MOST_CLASSES_WITH_NUMBERS = 30


def score_bars(
    scores: Mapping[str, float],
    axis: str,
    overall: float,
    interval: Sequence[float] | None,
    chance: float,
    stamp: Stamp,
) -> Canvas:
    """Draws a bar for each name, against the `overall` score and chance. All are fractions."""
    bars = [(shortened(name), 100 * score) for name, score in scores.items()]
    panels = math.ceil(len(bars) / _MOST_BARS_IN_ONE_PANEL)
    rows = math.ceil(len(bars) / panels)
    pitch = 0.22 if rows <= 20 else 0.145
    left, bottom = max(text_width(name) for name, _ in bars) + 0.15, 0.05 + rows * pitch
    width = COLUMN - left - 0.15
    canvas = Canvas(panels * COLUMN, bottom + 0.63, stamp)
    for panel in range(panels):
        names, lengths = zip(*bars[panel * rows : (panel + 1) * rows], strict=True)
        x = panel * COLUMN + left
        axes = canvas.axes(x, 0.05, width, rows * pitch, xlim=(0, 100), ylim=(rows, 0), yticks=[])
        axes.set_xticks(range(0, 101, 25))
        axes.grid(axis="x")
        axes.hlines(np.arange(len(names)) + 0.5, 0, lengths, "#6aa3d8", linewidth=40 * pitch)
        axes.axvline(100 * overall, color="black", label="overall")
        if interval:
            low, high = interval
            axes.axvspan(100 * low, 100 * high, color="#dce8f5", zorder=0, label="95% interval")
        axes.axvline(100 * chance, color="black", linestyle="dashed", label="chance")
        for row, name in enumerate(names):
            canvas.text(x - 0.06, 0.05 + (row + 0.5) * pitch, name, "right")
        canvas.text(x + width / 2, bottom + 0.3, axis)
    canvas.legend(axes, bottom + 0.5)
    return canvas


def confusion_matrix(classes: Sequence[str], counts: np.ndarray, unit: str, stamp: Stamp) -> Canvas:
    """Draws (true, predicted) counts as percentages of each true class.

    The percentages are written in the cells if they fit, and read from a colour bar otherwise.
    """
    size = len(classes)
    has_numbers = size <= _MOST_CLASSES_WITH_NUMBERS
    names = [shortened(name) for name in classes] if size <= MOST_NAMES else []
    longest = max(map(text_width, names), default=0)
    cell = np.clip(2.4 / size, 0.2, 0.6) if has_numbers else 0.125 if names else 6 / size
    side, left, top = size * cell, longest + 0.35, 0.25
    turn = 0 if longest < cell else 45 if has_numbers else 90
    bottom = top + side + longest * math.sin(math.radians(turn)) + 0.28
    width = left + side + (0.1 if has_numbers else 0.55)
    left += max(0, COLUMN - width) / 2
    canvas = Canvas(max(width, COLUMN), bottom + 0.12, stamp)
    axes = canvas.axes(left, top, side, side, xticks=[], yticks=[])
    percents = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shaded = np.ma.masked_equal(percents, 0)[::-1]
    cells = axes.pcolor(shaded, cmap="Blues", vmin=0, vmax=100, rasterized=not has_numbers)
    if has_numbers:
        for row, column in np.argwhere(counts).tolist():
            percent = percents[row, column]
            text = "<1" if percent < 0.5 else ">99" if 99.5 <= percent < 100 else f"{percent:.0f}"
            x, y = left + (column + 0.5) * cell, top + (row + 0.5) * cell
            color = "white" if percent >= 60 else "black"
            canvas.text(x, y, text, color=color, size=7 if cell < 0.25 else 8)
    else:
        canvas.figure.colorbar(cells, canvas.axes(left + side + 0.1, top, 0.1, side))
    for number, name in enumerate(names):
        middle = (number + 0.5) * cell
        canvas.text(left - 0.06, top + middle, name, "right")
        canvas.text(
            left + middle, top + side + 0.08, name, "right" if turn else "center", rotation=turn
        )
    canvas.text(left + side / 2, 0.12, f"% of each true class's {unit}s")
    canvas.text(left - longest - 0.22, top + side / 2, "True class", rotation=90)
    canvas.text(left + side / 2, bottom, "Predicted class")
    return canvas
