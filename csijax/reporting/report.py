"""A run's report.html, with its figures and tables also as files for a paper."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import numpy as np

from csijax.files import PathLike, write_text
from csijax.reporting import curve_plots, example_plots, run_facts, score_plots, scores, statements
from csijax.reporting.drawing import GREY, RED, Drawing
from csijax.reporting.markup import element
from csijax.reporting.methods import methods_paragraph
from csijax.reporting.page import Page
from csijax.reporting.statements import in_order, percent
from csijax.reporting.tables import Table, write_tables
from csijax.scoring.summary import NEW_DATA, Summary


def write_report(folder: PathLike, summary: Summary, samples: Mapping[str, np.ndarray]) -> Path:
    """Writes `report.html`, `figures/` and `tables/` in `folder`, and returns the first.

    Args:
        summary: The run's scores.
        samples: A few of the model's inputs for each class: (example, time, channel), or
            (example, height, width, 3) in [0, 1]. May be empty.
    """
    report = _Report(Path(folder), summary)
    report.headline()
    report.breakdowns()
    report.confusion()
    report.curves()
    report.folds()
    report.confidence()
    report.calibrated()
    report.examples(samples)
    report.provenance()
    path = Path(folder, "report.html")
    write_text(path, report.page.html())
    return path


def notebook_html(summary: Summary) -> str:
    """The headline, cautions and tables, as a fragment of HTML without styles."""
    page = Page("")
    lines = [scores.headline(summary), statements.interval_words(summary)]
    parts = [element("p", line) for line in (*lines, *statements.cautions(summary))]
    for table in (scores.overall_table, scores.person_table, scores.class_table):
        parts.append(page.table(table(summary)))
    return tostring(element("div", *parts), encoding="unicode", method="html")


class _Report:
    """Each public method adds a section, if the run has anything for it."""

    def __init__(self, folder: Path, summary: Summary) -> None:
        self._folder, self._summary = folder, summary
        self._stamp = statements.stamp(summary)
        self._title = f"Recipe “{summary.config['name']}” on {summary.data.name}"
        self.page = Page(self._title)

    def headline(self) -> None:
        page, summary = self.page, self._summary
        verdict = statements.verdict(summary)
        if summary.people_on_both_sides:
            page.paragraph(f"This score is {verdict}.", "leak")
            verdict = "LEAKY"
        page.add(element("h1", self._title))
        page.paragraph(run_facts.data_size(summary), "quiet")
        score = element("b", f"{percent(summary.macro_f1)}%")
        basis = f" macro F1 per {summary.unit}, {statements.split_words(summary)}: {verdict}."
        page.add(element("p", score, basis, class_="score"))
        is_few = summary.interval.too_few
        page.paragraph(statements.interval_words(summary), "caution" if is_few else None)
        page.paragraph(statements.chance_words(summary))
        for caution in statements.cautions(summary):
            page.paragraph(caution, "caution")
        page.add(self._table("overall", scores.overall_table(summary)))
        page.heading("Methods")
        page.paragraph(methods_paragraph(summary), "methods")

    def breakdowns(self) -> None:
        summary = self._summary
        pooled, chance = summary.macro_f1, summary.chance
        for group, key, name, table, interval in (
            (
                "person",
                "macro_f1",
                "Macro F1",
                scores.person_table,
                summary.interval.macro_f1,
            ),
            ("class", "f1", "F1", scores.class_table, None),
        ):
            own = {
                who: getattr(row, key)
                for who, row in in_order(getattr(summary, f"per_{group}")).items()
            }
            title, axis = f"{name} of each {group}", f"{name} per {summary.unit} (%)"
            bars = score_plots.score_bars(title, own, axis, pooled, interval, chance)
            self.page.heading(f"Scores by {group}")
            self.page.pair(
                self._figure(f"per_{group}", bars, f"{title}, against the overall macro F1."),
                self._table(f"per_{group}", table(summary)),
            )

    def confusion(self) -> None:
        confusion, unit = self._summary.confusion, self._summary.unit
        places = in_order({name: place for place, name in enumerate(confusion.classes)})
        order = list(places.values())
        counts = np.array(confusion.counts)[np.ix_(order, order)]
        matrix = score_plots.confusion_matrix(list(places), counts, unit)
        caption = f"Test {unit}s by their true and predicted class."
        self.page.heading("Confusion matrix")
        self.page.add(self._figure("confusion", matrix, caption))

    def curves(self) -> None:
        folds = [fold for fold in self._summary.folds if fold.history]
        if self._summary.split == NEW_DATA:
            return
        self.page.heading("Training curves")
        if not folds:
            self.page.paragraph("This model is not trained in steps, so it has no curves.")
            return
        lines = ", one line for each fold" if len(folds) > 1 else ""
        captions = {
            "loss": f"Loss per example{lines}.",
            "accuracy": f"Accuracy per example{lines}, and on the test {self._summary.unit}s "
            "with the final weights.",
        }
        self.page.pair(
            *(
                self._figure(name, curve_plots.training_curves(folds, name), caption)
                for name, caption in captions.items()
            )
        )
        note = (
            "A training value is the mean over the batches since the last point, with any "
            "augmentation, dropout and label smoothing. "
        )
        if any("validation_accuracy" in point for fold in folds for point in fold.history):
            note += "The validation data chose no weights: the final ones were tested."
        else:
            note += "There is no validation curve: only a 60/20/20 split sets data aside for one."
        self.page.paragraph(note, "quiet")

    def folds(self) -> None:
        self.page.heading("Who was in which fold")
        self.page.add(self._table("folds", run_facts.fold_table(self._summary)))
        if self._summary.left_out:
            self.page.add(self.page.table(run_facts.copy_table(self._summary)))

    def confidence(self) -> None:
        if not (confidence := self._summary.confidence):
            return
        self.page.heading("Confidence")
        self.page.paragraph(f"{statements.confidence_words(confidence)} {confidence.method}")
        if bins := [own for own in confidence.bins if own.count]:
            when = "as trained" if confidence.error_after is None else "with the temperature"
            caption = f"Accuracy against confidence, {when}. A larger dot has more recordings."
            self.page.add(self._figure("confidence", curve_plots.reliability(bins), caption))

    def calibrated(self) -> None:
        if not self._summary.calibrated:
            return
        self.page.heading("After calibrating to each person")
        self.page.paragraph(
            "These scores use labelled recordings of the test people, and no other score here "
            "does. Recordings from one sitting are alike, which flatters them.",
            "caution",
        )
        self.page.add(self._table("calibrated", scores.calibrated_table(self._summary)))

    def examples(self, samples: Mapping[str, np.ndarray]) -> None:
        samples = {name: own for name, own in in_order(samples).items() if len(own)}
        if not samples:
            return
        pictures = example_plots.thumbnails(samples)
        grid = example_plots.example_grid(pictures)
        if self._summary.simulated:
            grid.footnote("SIMULATED data.", RED)
        grid.save(self._folder / "figures" / "examples.svg")
        tiles = []
        for name, own in pictures.items():
            images = (element("img", src=uri, alt=f"An example of {name}") for uri in own)
            tiles.append(element("div", name, element("div", *images)))
        caption = "Examples of each class, as the model receives them."
        if next(iter(samples.values())).ndim == 3:
            caption += (
                " Time runs across and channels up. Purple to yellow spans "
                f"±{example_plots.COLOR_RANGE} standard deviations of each channel."
            )
        self.page.heading("What the model sees")
        self.page.add(self.page.figure(element("div", *tiles, class_="examples"), caption))

    def provenance(self) -> None:
        for heading, facts in (
            ("Hardware and throughput", run_facts.speed_facts),
            ("Data and software", run_facts.data_facts),
            ("Config", run_facts.config_facts),
        ):
            self.page.heading(heading)
            self.page.facts(facts(self._summary))

    def _figure(self, name: str, drawing: Drawing, caption: str) -> Element:
        is_marked = self._summary.people_on_both_sides or self._summary.simulated
        drawing.footnote(self._stamp, RED if is_marked else GREY)
        drawing.save(self._folder / "figures" / f"{name}.svg")
        return self.page.drawing(drawing, caption)

    def _table(self, name: str, table: Table) -> Element:
        records = [
            {**dict(zip(table.header, row, strict=True)), "split": self._stamp}
            for row in table.rows
        ]
        stamped = dataclasses.replace(table, notes=[self._stamp])
        write_tables(self._folder / "tables" / name, [stamped], records)
        return self.page.table(table)
