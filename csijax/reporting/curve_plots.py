"""Training curves, and how well confidence matches accuracy."""

import math
from collections.abc import Mapping, Sequence

from csijax.reporting.drawing import BLUE, COLUMN, DASHED, INK, ORANGE, Drawing, Scale
from csijax.scoring.summary import ConfidenceBin, FoldSummary

Points = Sequence[Mapping[str, float]]

_LEFT, _RIGHT, _TOP, _BOTTOM = 48, COLUMN - 12, 8, 188


def training_curves(folds: Sequence[FoldSummary], quantity: str) -> Drawing:
    """The "loss" or "accuracy" of each fold: in training, any validation, and at last the test."""
    histories = [fold.history for fold in folds]
    factor, label = (100, "Accuracy (%)") if quantity == "accuracy" else (1, "Loss")
    kinds = {
        ("training", BLUE, "line"): _curves(histories, quantity, factor),
        ("validation", ORANGE, "dashed"): _curves(histories, f"validation_{quantity}", factor),
    }
    points = [point for curves in kinds.values() for curve in curves for point in curve]
    x = Scale(0, max(point["epoch"] for own in histories for point in own), _LEFT, _RIGHT)
    heights = [100] if quantity == "accuracy" else [value for _, value in points]
    y = Scale.around(heights, _BOTTOM, _TOP)
    drawing = _axes(f"{label} by epoch", x, "Epoch", y, label)
    opacity = max(0.3, len(histories) ** -0.3)
    for (_, color, mark), curves in kinds.items():
        style = {"stroke_dasharray": DASHED if mark == "dashed" else "none"}
        for curve in curves:
            placed = [(x(epoch), y(value)) for epoch, value in curve]
            drawing.line(placed, color, stroke_width=1.3 * opacity**0.5, opacity=opacity, **style)
            # A curve of one point would not show otherwise.
            drawing.dot(*placed[-1], color, 2, opacity)
    entries = [entry for entry, curves in kinds.items() if curves]
    if quantity == "accuracy":
        for fold in folds:
            drawing.dot(x(fold.history[-1]["epoch"]), y(100 * fold.accuracy), INK, 2.6, 0.7)
        entries.append(("test", INK, "dot"))
    drawing.legend(entries)
    return drawing


def reliability(bins: Sequence[ConfidenceBin]) -> Drawing:
    """Accuracy against confidence. A dot's area grows with its bin's count."""
    x, y = Scale(0, 100, _LEFT, _RIGHT), Scale(0, 100, _BOTTOM, _TOP)
    drawing = _axes("Accuracy against confidence", x, "Confidence (%)", y, "Accuracy (%)")
    drawing.line([(x.start, y.start), (x.end, y.end)], INK, stroke_dasharray=DASHED)
    largest = max(own.count for own in bins)
    for own in bins:
        radius = max(1.5, 7 * math.sqrt(own.count / largest))
        drawing.dot(x(100 * own.confidence), y(100 * own.accuracy), BLUE, radius, 0.85)
    drawing.legend([("recordings, binned", BLUE, "dot"), ("perfect match", INK, "dashed")])
    return drawing


def _curves(histories: Sequence[Points], key: str, factor: int) -> list[list[tuple[float, float]]]:
    curves = (
        [(at["epoch"], factor * at[key]) for at in history if math.isfinite(at.get(key, math.nan))]
        for history in histories
    )
    return [curve for curve in curves if curve]


def _axes(title: str, x: Scale, x_label: str, y: Scale, y_label: str) -> Drawing:
    drawing = Drawing(title, COLUMN, _BOTTOM + 32)
    drawing.y_axis(y, _LEFT, _RIGHT, y_label)
    drawing.x_axis(x, _TOP, _BOTTOM, x_label)
    return drawing
