"""A comparison of runs as one figure, and as a page with that figure and the table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from csijax.files import write_text
from csijax.reporting.comparison_table import (
    against_reference,
    comparison_records,
    comparison_table,
)
from csijax.reporting.drawing import (
    BLUE,
    DASHED,
    GREY,
    INK,
    PAGE,
    RED,
    Drawing,
    Scale,
    shortened,
    text_width,
)
from csijax.reporting.markup import element
from csijax.reporting.page import Page
from csijax.reporting.tables import Table, write_tables
from csijax.scoring.metrics import METRICS

COMPARISON_FILES = tuple(f"comparison.{suffix}" for suffix in ("html", "md", "tex", "csv", "svg"))

_PITCH, _TOP = 30, 4


def write_comparison(folder: Path, comparison: Mapping[str, Any]) -> None:
    """Writes `COMPARISON_FILES` in `folder`."""
    table, plot = comparison_table(comparison), comparison_plot(comparison)
    write_tables(folder / "comparison", [table], comparison_records(comparison))
    plot.save(folder / "comparison.svg")
    write_text(folder / "comparison.html", comparison_page(comparison, table, plot))


def comparison_plot(comparison: Mapping[str, Any]) -> Drawing:
    runs, pairs = comparison["runs"], against_reference(comparison)
    reference = next(run for run in runs if run["name"] == comparison["reference"])
    gaps = {
        run["name"]: [own - reference["per_person"][who] for who, own in run["per_person"].items()]
        for run in runs
    }
    labels = [shortened(run["name"], 170) for run in runs]
    left, bottom = max(map(text_width, labels)) + 12, _TOP + _PITCH * len(runs)
    middle = (left + PAGE - 14) / 2
    scores = Scale(0, 100, left, middle - 22)
    spread = [100 * gap for own in gaps.values() for gap in own]
    differences = Scale.around(spread, middle + 22, PAGE - 14)

    drawing = Drawing("Comparison of runs", PAGE, bottom + 32)
    metric = METRICS[comparison["metric"]]
    axis = f"{metric[0].upper()}{metric[1:]} per {comparison['unit']} (%)"
    drawing.x_axis(scores, _TOP, bottom, axis)
    axis = f"Difference from {shortened(reference['name'], 100)} (points)"
    drawing.x_axis(differences, _TOP, bottom, axis)
    for x, dashes in ((scores(100 * comparison["chance"]), DASHED), (differences(0), "none")):
        drawing.line([(x, _TOP), (x, bottom)], INK, stroke_dasharray=dashes, stroke_width=0.8)
    for row, (run, label) in enumerate(zip(runs, labels, strict=True)):
        y = _TOP + (row + 0.5) * _PITCH
        drawing.text(left - 8, y, label, "end")
        _estimate(drawing, scores, y, run["score"], run["interval"], [*run["per_person"].values()])
        if pair := pairs.get(run["name"]):
            own = gaps[run["name"]]
            _estimate(drawing, differences, y, pair["difference"], pair["interval"], own)
    drawing.legend(
        [
            ("all people", BLUE, "dot"),
            ("95% interval", BLUE, "line"),
            ("one person", GREY, "ring"),
            ("chance", INK, "dashed"),
        ]
    )
    drawing.footnote(comparison["basis"], RED if _is_marked(comparison) else GREY)
    return drawing


def comparison_page(comparison: Mapping[str, Any], table: Table, plot: Drawing) -> str:
    title = f"Runs on {comparison['dataset']}"
    page = Page(title)
    basis, *notes = table.notes
    page.add(element("h1", title))
    page.paragraph(basis, "leak" if _is_marked(comparison) else "quiet")
    page.add(page.table(table))
    for note in notes:
        page.paragraph(note)
    page.add(page.drawing(plot, "Each run's score, and its difference on the same people."))
    return page.html()


def _is_marked(comparison: Mapping[str, Any]) -> bool:
    return bool(comparison["people_on_both_sides"] or comparison["simulated"])


def _estimate(
    drawing: Drawing,
    x: Scale,
    y: float,
    value: float,
    interval: Sequence[float] | None,
    people: Sequence[float],
) -> None:
    for own in people:
        drawing.ring(x(100 * own), y + 5, GREY)
    if interval:
        drawing.line([(x(100 * end), y - 3) for end in interval], BLUE, stroke_width=1.6)
    drawing.dot(x(100 * value), y - 3, BLUE, 3.4)
