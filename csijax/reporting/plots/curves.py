"""Training curves, and how well confidence matches accuracy."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from csijax.reporting.plots.canvas import BLUE, COLUMN, ORANGE, Canvas, Stamp
from csijax.scoring.summary import ConfidenceBin, FoldSummary

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEGEND = 2.45


def training_curves(folds: Sequence[FoldSummary], quantity: str, stamp: Stamp) -> Canvas:
    """Draws each fold's "loss" or "accuracy" in training and validation, and its test accuracy."""
    factor, label = (100, "Accuracy (%)") if quantity == "accuracy" else (1, "Loss")
    canvas, axes = _panel("Epoch", label, stamp)
    # An empty point after each fold breaks the line, so that all folds are one artist.
    points = [point for fold in folds for point in (*fold.history, {})]
    for name, key, color, line in (
        ("training", quantity, BLUE, ".-"),
        ("validation", f"validation_{quantity}", ORANGE, ".--"),
    ):
        shown = [point for point in points if key in point or not point]
        x, y = (np.array([point.get(k, np.nan) for point in shown]) for k in ("epoch", key))
        if any(shown):
            ends = np.isnan(np.roll(x, -1))
            axes.plot(x, factor * y, line, color=color, label=name, markevery=ends, linewidth=0.7)
    if quantity == "accuracy":
        tests = [(fold.history[-1]["epoch"], 100 * fold.accuracy) for fold in folds]
        axes.plot(*np.transpose(tests), "k.", label="test", clip_on=False)
    axes.set(xlim=(0, None), ylim=(0, 100 if quantity == "accuracy" else None))
    canvas.legend(axes, _LEGEND)
    return canvas


def reliability(bins: Sequence[ConfidenceBin], stamp: Stamp) -> Canvas:
    """Draws accuracy against confidence. A dot's area grows with its bin's count."""
    canvas, axes = _panel("Confidence (%)", "Accuracy (%)", stamp)
    x, y, counts = np.transpose([(one.confidence, one.accuracy, one.count) for one in bins])
    areas = np.maximum(4, 100 * counts / counts.max())
    axes.scatter(100 * x, 100 * y, areas, BLUE, label="recordings, binned", clip_on=False, zorder=3)
    axes.plot([0, 100], [0, 100], "k--", label="perfect match")
    axes.set(xlim=(0, 100), ylim=(0, 100))
    canvas.legend(axes, _LEGEND)
    return canvas


def _panel(x_label: str, y_label: str, stamp: Stamp) -> tuple[Canvas, "Axes"]:
    canvas = Canvas(COLUMN, _LEGEND + 0.12, stamp)
    axes = canvas.axes(0.55, 0.1, 2.8, 1.85)
    axes.locator_params(nbins=5)
    axes.grid()
    canvas.text(1.95, 2.25, x_label)
    canvas.text(0.1, 1.02, y_label, rotation=90)
    return canvas, axes
