import csv
import html
import re
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from csijax.reporting import report
from csijax.reporting.comparison_plot import COMPARISON_FILES, write_comparison
from csijax.reporting.report import notebook_html, write_report
from csijax.reporting.scores import describe_run
from csijax.scoring.summary import Confusion
from tests.reporting.summaries import (
    AWKWARD_NAMES,
    CALIBRATED,
    CONFIDENCE,
    all_scores,
    made_up_comparison,
    made_up_samples,
    made_up_summary,
)


@pytest.fixture
def no_drawing(monkeypatch):
    """Saves most of a report's time, for tests of its text."""
    monkeypatch.setattr(report, "save_formats", lambda figure, stem: b"")


def plain(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", markup)).split())


def report_text(folder, summary, samples=None):
    return plain(write_report(folder, summary, samples or {}).read_text("utf-8").split("<body>")[1])


def figure_text(path):
    return [text.text for text in ElementTree.parse(path).findall(".//{*}text")]


def csv_rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_score_comes_first_and_each_figure_in_three_formats(tmp_path, caplog):
    summary = made_up_summary(baseline=all_scores(0.412), cautions=["Mind the gap."])
    text = report_text(tmp_path, summary, made_up_samples(summary.per_class))
    low, high = (f"{100 * end:.1f}" for end in summary.interval.macro_f1)
    top = text[: text.index("Table 1")]
    assert top.startswith("Recipe “mine” on kitchen")
    assert f"{100 * summary.macro_f1:.1f}% macro F1 per recording, split by subject" in top
    for words in (f"interval {low} to {high}", "too few people", "33.3%", "41.2%", "Mind the gap."):
        assert words in top
    assert "LEAKY" not in text and "SIMULATED" not in text and "no validation curve" in text
    for fact in ("f00d", "jax 0.10.2", "22,588", "MotionNet(", "1 p1 p2, p4, p10"):
        assert fact in text
    assert re.findall(r"Figure (\d)\.", text) == list("123456")
    names = ("per_person", "per_class", "confusion", "loss", "accuracy", "examples")
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {
        f"{name}.{suffix}" for name in names for suffix in ("svg", "pdf", "png")
    }
    people = figure_text(tmp_path / "figures/per_person.svg")
    assert [name for name in people if name in summary.per_person] == ["p1", "p2", "p4", "p10"]
    assert [row["fold"] for row in csv_rows(tmp_path / "tables/folds.csv")] == list("0123")
    assert not caplog.records


def test_a_users_picture_is_left_alone_and_an_old_svg_is_replaced(tmp_path, caplog):
    (tmp_path / "figures").mkdir()
    for name in ("confusion.pdf", "confusion.svg"):
        (tmp_path / "figures" / name).write_text("earlier")
    write_report(tmp_path, made_up_summary(points=0), {})
    assert (tmp_path / "figures/confusion.pdf").read_text() == "earlier"
    assert "confusion.pdf was not written by csijax" in caplog.text
    assert "True class" in figure_text(tmp_path / "figures/confusion.svg")


def test_the_confusion_matrix_is_sorted_and_has_true_classes_in_rows(tmp_path):
    confusion = Confusion(["a10", "a2"], [[3, 7], [9, 1]])
    write_report(tmp_path, made_up_summary(confusion=confusion, points=0), {})
    texts = figure_text(tmp_path / "figures/confusion.svg")
    assert [text for text in texts if text.isdigit()] == ["10", "90", "70", "30"]
    assert [text for text in texts if text in confusion.classes] == ["a2", "a2", "a10", "a10"]
    row = csv_rows(tmp_path / "tables/confusion.csv")[1]
    assert (row["true"], row["predicted"], row["count"]) == ("a10", "a2", "7")


def test_a_leak_simulation_and_missing_folds_are_marked_wherever_a_score_goes(tmp_path):
    summary = made_up_summary(split="random-recording", held_out=[], leaky=True, simulated=True)
    summary = replace(summary, people_on_both_sides=[*summary.per_person], planned_folds=5)
    text = report_text(tmp_path, summary)
    assert text.startswith("This score is LEAKY, 4 people were in both training and test")
    assert "do not measure performance on new people" in text
    files = [*tmp_path.glob("figures/*.svg"), *tmp_path.glob("tables/*")]
    texts = [path.read_text("utf-8") for path in files]
    for words in map(plain, (text, describe_run(summary), notebook_html(summary), *texts)):
        assert "LEAKY" in words and "SIMULATED" in words and "4 of 5 folds" in words


def test_a_split_by_room_is_reported_by_room(tmp_path):
    summary = made_up_summary(["hall", "lab"], group="room", people=["ann", "bob"], points=0)
    text = report_text(tmp_path, summary)
    assert "the same people in a new room" in text and "LEAKY" not in text
    assert text.index("Scores by room") < text.index("Scores by person")
    assert re.search("test room test training .* 1 hall .* 2 lab ", text)
    assert {"hall", "95% interval"} < set(figure_text(tmp_path / "figures/per_group.svg"))
    # The interval is over rooms, so it is not drawn behind the people.
    assert "95% interval" not in figure_text(tmp_path / "figures/per_person.svg")
    assert "has no curves" in text and not (tmp_path / "figures/loss.svg").exists()


def test_data_that_names_nobody_has_no_section_on_people(tmp_path, no_drawing):
    text = report_text(tmp_path, made_up_summary([f"{n}.dat" for n in range(130)], group="capture"))
    assert "Scores by capture" in text and "Only the 100 lowest" in text
    assert "by person" not in text and "0 people" not in text and "No person" not in text


def test_calibrated_scores_stay_apart_from_the_score(tmp_path, no_drawing):
    summary = made_up_summary(confidence=CONFIDENCE, calibrated=CALIBRATED, validated=True)
    before, after = report_text(tmp_path, summary).split("After calibrating to each person")
    assert "98.7" not in before and "98.7 98.7 45.6" in after
    assert "12.3 points as trained, 3.1 with" in before and "chose no weights" in before
    *others, last = describe_run(summary).split("\n\n")
    assert "98.7" not in "".join(others) and "after calibrating" in last and "98.7" in last
    unfitted = replace(CONFIDENCE, temperature=None, error_after=None)
    assert "12.3 points." in report_text(tmp_path, made_up_summary(confidence=unfitted))


def test_new_data_and_copies(tmp_path, no_drawing):
    summary = made_up_summary(points=0, left_out={"b.dat": "a.dat"}, model="runs/june")
    summary = replace(summary, split="new data", held_out=[], calibrated_on=4, throughput=None)
    text = report_text(tmp_path, summary)
    for words in (
        "on new data",
        "calibrated on 4 other recordings",
        "runs/june",
        "b.dat a.dat",
        "1 test recording with a copy",
    ):
        assert words in text
    assert "split by" not in text.lower() and "Training curves" not in text
    copies = {f"copy{n}.dat": "a.dat" for n in range(500)}
    text = report_text(tmp_path, replace(summary, left_out=copies))
    assert "The first 30 of 500" in text and text.count("a.dat") == 30


def test_names_stay_text_in_every_file(tmp_path, caplog):
    tag = "<script>{0}</script>"
    summary = made_up_summary(AWKWARD_NAMES, AWKWARD_NAMES, points=0, recipe=tag, processor=tag)
    summary = replace(summary, data=replace(summary.data, name=tag), select={tag: [tag]})
    summary = replace(summary, cautions=[tag], left_out={tag: tag}, target=tag)
    page = write_report(tmp_path, summary, made_up_samples(AWKWARD_NAMES)).read_text("utf-8")
    for markup in (page, notebook_html(summary)):
        assert "<script" not in markup and "<img src=x" not in markup
        assert all(name in plain(markup) for name in AWKWARD_NAMES)
    for figure in ("per_person", "per_class", "confusion", "examples"):
        assert {"=1+1", "走路", "سقوط"} < set(figure_text(tmp_path / f"figures/{figure}.svg"))
    assert len(caplog.records) == 1 and "font lacks some letters" in caplog.text
    assert r"\$x\$ \& 50\%" in (tmp_path / "tables/per_class.tex").read_text("utf-8")
    assert "'=1+1" in [row["person"] for row in csv_rows(tmp_path / "tables/per_person.csv")]


def test_the_notebook_view_brings_no_style_sheet():
    fragment = notebook_html(made_up_summary())
    assert fragment.startswith("<div>") and "<style" not in fragment
    assert "Macro F1" in fragment and 'alt="Confusion matrix"' in fragment


def test_a_comparison_by_room_speaks_of_rooms(tmp_path):
    write_comparison(tmp_path, made_up_comparison(["a", "<b>"], group="room"))
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(COMPARISON_FILES)
    text = plain((tmp_path / "comparison.html").read_text("utf-8"))
    assert "<b> 69.0 59.0 to 79.0 −11.0" in text
    assert "mean over 3 rooms" in text and "needs more rooms" in text and "people" not in text
    assert {"<b>", "one room", "Split by room."} < set(figure_text(tmp_path / "comparison.svg"))


def test_slow_libraries_load_only_when_asked_for():
    script = (
        "import sys, csijax.reporting.comparison_plot, csijax.reporting.scores\n"
        "from csijax.reporting.report import preload\n"
        "assert not {'jax', 'jinja2', 'matplotlib', 'scipy.stats'} & set(sys.modules)\n"
        "preload()\n"
        "assert 'matplotlib.figure' in sys.modules and 'matplotlib.pyplot' not in sys.modules\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
