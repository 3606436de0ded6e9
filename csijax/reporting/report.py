"""A run's report.html, with its figures and tables also as files for a paper."""

import dataclasses
import importlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from csijax.files import PathLike, write_csv, write_text
from csijax.reporting import example_plots, recipe_words, statements
from csijax.reporting.figures import figure_bytes, plot_style, save_formats
from csijax.reporting.plots.canvas import Canvas, Stamp
from csijax.reporting.plots.curves import reliability, training_curves
from csijax.reporting.plots.scores import MOST_NAMES, confusion_matrix, score_bars
from csijax.reporting.scores import table_records
from csijax.reporting.statements import capitalized, in_order
from csijax.reporting.tables import write_tables
from csijax.reporting.tables.run import breakdowns, run_tables
from csijax.reporting.templating import environment, render
from csijax.scoring.metrics import METRICS
from csijax.scoring.summary import Summary


def write_report(folder: PathLike, summary: Summary, samples: Mapping[str, np.ndarray]) -> Path:
    """Writes `report.html`, `figures/` and `tables/` in `folder`, and returns the first.

    Args:
        samples: A few of the model's inputs for each class: (example, time, channel), or
            (example, height, width, 3) in [0, 1]. May be empty.
    """
    folder, tables, stamp = Path(folder), run_tables(summary), statements.stamp(summary)
    for name, table in tables.items():
        records: list[dict[str, Any]] = [
            dict(zip(table.header, row, strict=True), split=stamp) for row in table.rows
        ]
        if name == "folds":  # numbered from 0, as in predictions.csv and the folds' folders
            records = [record | {"fold": int(record["fold"]) - 1} for record in records]
        write_tables(folder / "tables" / name, [dataclasses.replace(table, notes=[stamp])], records)
    counts = [record | {"split": stamp} for record in table_records(summary)["confusion"]]
    write_csv(folder / "tables/confusion.csv", counts)
    samples = {name: examples for name, examples in in_order(samples).items() if len(examples)}
    strips = example_plots.example_strips(samples) if samples else {}
    with plot_style(folder / "figures"):
        figures = {
            name: (save_formats(canvas.figure, folder / "figures" / name), canvas.size[0])
            for name, canvas in _figures(summary)
        }
        if strips:
            mark = Stamp("SIMULATED data." if summary.simulated else "", is_warning=True)
            save_formats(
                example_plots.example_grid(strips, mark).figure, folder / "figures/examples"
            )
    page = render(
        "report.html",
        summary=summary,
        methods=methods_paragraph(summary),
        breakdowns=breakdowns(summary),
        tables=tables,
        figures=figures,
        most_names=MOST_NAMES,
        examples={name: example_plots.as_jpeg(strip) for name, strip in strips.items()},
        color_range=any(some.ndim == 3 for some in samples.values()) and example_plots.COLOR_RANGE,
        setting=recipe_words.setting,
    )
    write_text(folder / "report.html", page)
    return folder / "report.html"


def notebook_html(summary: Summary) -> str:
    """Renders the score, its tables and the confusion matrix as HTML without a style sheet."""
    with plot_style(Path("confusion.svg")):
        canvas = _confusion(summary)
        figure = figure_bytes(canvas.figure, ".svg"), canvas.size[0]
    return render("notebook.html", summary=summary, tables=run_tables(summary), figure=figure)


def methods_paragraph(summary: Summary) -> str:
    """Describes the run for a paper. Every sentence states something that the run recorded."""
    return " ".join(render("methods.txt", summary=summary, recipe=recipe_words).split())


def preload() -> None:
    """Loads what `write_report` needs. It changes no setting, so another thread may call it."""
    for module in ("figure", *(f"backends.backend_{name}" for name in ("agg", "pdf", "svg"))):
        importlib.import_module(f"matplotlib.{module}")
    for name in environment().list_templates():
        environment().get_template(name)


def _figures(summary: Summary) -> Iterator[tuple[str, Canvas]]:
    stamp = _stamp(summary)
    for name, (_, metric, by_name) in breakdowns(summary).items():
        scores = {key: getattr(row, metric) for key, row in by_name.items()}
        if len(scores) > MOST_NAMES:
            scores = dict(sorted(scores.items(), key=lambda item: item[1])[:MOST_NAMES])
        axis = f"{capitalized(METRICS.get(metric, 'F1'))} per {summary.unit} (%)"
        overall = getattr(summary, metric, summary.macro_f1)
        is_grouped = by_name == summary.per_group
        interval = summary.interval.metric(metric) if is_grouped else None
        yield name, score_bars(scores, axis, overall, interval, summary.chance, stamp)
    yield "confusion", _confusion(summary)
    if folds := [fold for fold in summary.folds if fold.history]:
        for quantity in ("loss", "accuracy"):
            yield quantity, training_curves(folds, quantity, stamp)
    if summary.confidence and (bins := [one for one in summary.confidence.bins if one.count]):
        yield "confidence", reliability(bins, stamp)


def _confusion(summary: Summary) -> Canvas:
    places = in_order({name: place for place, name in enumerate(summary.confusion.classes)})
    order = list(places.values())
    counts = np.array(summary.confusion.counts)[np.ix_(order, order)]
    return confusion_matrix(list(places), counts, summary.unit, _stamp(summary))


def _stamp(summary: Summary) -> Stamp:
    return Stamp(statements.stamp(summary), summary.leaky or summary.simulated)
