"""The files of a comparison of runs: its table, its figure, and a page with both."""

from pathlib import Path

import numpy as np

from csijax.files import write_text
from csijax.reporting.figures import plot_style, save_formats
from csijax.reporting.plots.canvas import BLUE, GREY, Canvas, Stamp, shortened, text_width
from csijax.reporting.statements import capitalized, group_noun, plural
from csijax.reporting.tables import write_tables
from csijax.reporting.tables.comparison import (
    Comparison,
    against_reference,
    comparison_records,
    comparison_table,
)
from csijax.reporting.templating import render
from csijax.scoring.metrics import METRICS

COMPARISON_FILES = tuple(
    f"comparison.{suffix}" for suffix in ("html", "md", "tex", "csv", "svg", "pdf", "png")
)

_WIDTH, _PITCH = 4.4, 0.3


def write_comparison(folder: Path, comparison: Comparison) -> None:
    """Writes `COMPARISON_FILES` in `folder`."""
    table = comparison_table(comparison)
    write_tables(folder / "comparison", [table], comparison_records(comparison))
    stamp = Stamp(comparison["basis"], comparison["leaky"] or comparison["simulated"])
    with plot_style(folder):
        canvas = comparison_plot(comparison, stamp)
        figure = save_formats(canvas.figure, folder / "comparison"), canvas.size[0]
    page = render("comparison.html", **comparison, table=table, figure=figure, stamp=stamp)
    write_text(folder / "comparison.html", page)


def comparison_plot(comparison: Comparison, stamp: Stamp) -> Canvas:
    """Draws each run's score, and below that its paired difference from the reference run."""
    runs = {run["name"]: run for run in comparison["runs"]}
    pairs, noun = against_reference(comparison), group_noun(comparison["group"])
    reference = runs[comparison["reference"]]
    groups = {
        name: np.array([run["per_person"][group] for group in reference["per_person"]])
        for name, run in runs.items()
    }
    # Each row has a name, an estimate, its interval, and the value of each group.
    scores = [(name, run["score"], run["interval"], groups[name]) for name, run in runs.items()]
    differences = [
        (name, pair["difference"], pair["interval"], groups[name] - groups[reference["name"]])
        for name, pair in pairs.items()
    ]
    left = max(text_width(shortened(name)) for name in runs) + 0.15
    width, top = _WIDTH - left - 0.15, 0.05
    canvas = Canvas(_WIDTH, _PITCH * (len(runs) + len(pairs)) + 1.2, stamp)
    for rows, label in (
        (scores, f"{capitalized(METRICS[comparison['metric']])} per {comparison['unit']} (%)"),
        (differences, f"Difference from {shortened(reference['name'], 1.2)} (points)"),
    ):
        height = _PITCH * len(rows)
        axes = canvas.axes(left, top, width, height, ylim=(len(rows), 0), yticks=[])
        axes.grid(axis="x")
        names, estimates, intervals, values = zip(*rows, strict=True)
        y = np.arange(len(rows)) + 0.4
        low, high = 100 * np.transpose([ends or (np.nan, np.nan) for ends in intervals])
        axes.plot(100 * np.array(estimates), y, "o", color=BLUE, ms=4, label=f"all {plural(noun)}")
        axes.hlines(y, low, high, BLUE, label="95% interval")
        ring_rows = np.repeat(y + 0.3, len(values[0]))
        axes.plot(100 * np.ravel(values), ring_rows, ".", c=GREY, mfc="none", label=f"one {noun}")
        for row, name in enumerate(names):
            canvas.text(left - 0.06, top + (row + 0.5) * _PITCH, shortened(name), "right")
        canvas.text(left + width / 2, top + height + 0.3, label)
        top += height + 0.48
    axes.axvline(0, color="black")
    upper = canvas.figure.axes[0]
    upper.axvline(100 * comparison["chance"], color="black", linestyle="dashed", label="chance")
    upper.set_xlim(-2, 102)
    canvas.legend(upper, top + 0.05)
    return canvas
