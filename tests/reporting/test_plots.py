from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from csijax.errors import InputError
from csijax.files import SIGNATURE
from csijax.reporting.example_plots import example_strips
from csijax.reporting.figures import figure_bytes, plot_style, save_formats, saved_figure
from csijax.reporting.plots.canvas import Canvas, Stamp, shortened, text_width
from csijax.reporting.plots.curves import training_curves
from csijax.reporting.plots.scores import confusion_matrix, score_bars
from tests.reporting.summaries import made_up_summary

STAMP = Stamp("Split by subject.", False)


@pytest.fixture(autouse=True)
def style(tmp_path):
    with plot_style(tmp_path):
        yield


def lines(canvas):
    return {line.get_label(): line for line in canvas.figure.axes[0].lines}


def test_each_bar_has_its_score_and_lies_beside_its_name():
    scores = {"a": 0.25, "b": 0.9, "c": 0.5}
    canvas = score_bars(scores, "F1", 0.55, [0.4, 0.7], 0.1, STAMP)
    axes = canvas.figure.axes[0]
    heights = {text.get_text(): text.get_unitless_position()[1] for text in canvas.figure.texts}
    for (name, score), bar in zip(scores.items(), axes.collections[0].get_segments(), strict=True):
        assert bar[:, 0] == pytest.approx([0, 100 * score])
        place = (axes.transData - canvas.figure.transFigure).transform(bar[0])
        assert place[1] == pytest.approx(heights[name])
    marks = [lines(canvas)[name].get_xdata()[0] for name in ("overall", "chance")]
    assert marks == pytest.approx([55, 10])
    assert (axes.patches[0].get_x(), axes.patches[0].get_width()) == pytest.approx((40, 30))


def test_the_confusion_matrix_prints_the_percentages_that_it_shades():
    canvas = confusion_matrix(["a", "b"], np.array([[77, 3], [999, 1]]), "recording", STAMP)
    cells = [text for text in canvas.figure.texts if text.get_text()[-1].isdigit()]
    cells.sort(key=lambda text: (-text.get_position()[1], text.get_position()[0]))
    assert [cell.get_text() for cell in cells] == ["96", "4", ">99", "<1"]
    # The mesh's first row is at the bottom.
    shades = canvas.figure.axes[0].collections[0].get_array().tolist()
    assert shades == [pytest.approx([99.9, 0.1]), pytest.approx([96.25, 3.75])]


@pytest.mark.parametrize("classes", [40, 150])
def test_a_large_confusion_matrix_has_a_colour_bar_and_fits_a_page(classes):
    names = [f"sign {number}" for number in range(classes)]
    canvas = confusion_matrix(names, np.eye(classes, dtype=int), "recording", STAMP)
    assert canvas.figure.axes[1].get_ylim() == (0, 100) and canvas.size[0] < 7


def test_curves_show_what_was_measured():
    folds = made_up_summary().folds
    assert lines(training_curves(folds, "loss", STAMP)).keys() == {"training"}
    fold = made_up_summary(validated=True).folds[0]
    first, *_, last = fold.history
    unvalidated = {name: value for name, value in first.items() if "validation" not in name}
    fold = replace(fold, history=[first, unvalidated | {"epoch": 2}, last])
    drawn = lines(training_curves([fold], "accuracy", STAMP))
    assert drawn["training"].get_ydata()[2] == pytest.approx(100 * last["accuracy"])
    assert drawn["validation"].get_xdata()[:2].tolist() == [1, 5]
    assert drawn["test"].get_xydata().tolist() == [[5, 100 * fold.accuracy]]


def test_a_diverged_run_still_gets_its_curves():
    fold = made_up_summary().folds[0]
    history = [{"step": 1, "epoch": 1, "loss": np.nan}, {"step": 2, "epoch": 2, "loss": np.inf}]
    canvas = training_curves([replace(fold, history=history)], "loss", STAMP)
    assert b"Loss" in figure_bytes(canvas.figure, ".svg")


def test_examples_keep_their_colours_and_have_time_across():
    red = np.broadcast_to([1.0, 0, 0], (1, 224, 224, 3))
    assert example_strips({"a": red})["a"].getpixel((0, 0)) == (255, 0, 0)
    signal = np.zeros((1, 6, 4))
    signal[0, 5, 0] = 1
    brightness = np.array(example_strips({"a": signal})["a"]).sum(axis=2)[:, :64]
    assert brightness[-1, -1] == brightness.max() > brightness[0, -1]


@settings(max_examples=20, deadline=None)
@given(st.text(st.characters(), max_size=60))
def test_any_name_gives_a_well_formed_figure(name):
    canvas = Canvas(2, 1, Stamp(name, False))
    canvas.text(0, 0, shortened(name, 1))
    assert ElementTree.fromstring(figure_bytes(canvas.figure, ".svg")).tag.endswith("svg")
    assert text_width(shortened(name, 1)) <= 1


def test_a_pdf_embeds_a_font_only_for_letters_that_helvetica_lacks(tmp_path):
    for name, is_embedded in (("Hände", False), ("Ходьба", True)):
        save_formats(Canvas(2, 1, Stamp(name, False)).figure, tmp_path / "name")
        assert (b"DejaVuSans" in (tmp_path / "name.pdf").read_bytes()) == is_embedded


@pytest.mark.parametrize("name", ["plot.png", "plot.PDF", "plot.svg"])
def test_a_plot_replaces_only_an_earlier_plot(tmp_path, name):
    path = tmp_path / name
    for _ in range(2):
        with saved_figure(path, 1, 1):
            pass
    assert SIGNATURE.encode() in path.read_bytes()
    Image.new("L", (1, 1)).save(path, "png")
    mine = path.read_bytes()
    with pytest.raises(InputError, match="not written by csijax"), saved_figure(path, 1, 1):
        pass
    assert path.read_bytes() == mine


def test_the_users_matplotlib_settings_neither_apply_nor_change(tmp_path):
    def drawn():
        with plot_style(tmp_path):
            save_formats(score_bars({"a": 0.5}, "F1", 0.5, None, 0.1, STAMP).figure, tmp_path / "a")
        return [path.read_bytes() for path in sorted(tmp_path.iterdir())]

    plain = drawn()
    with matplotlib.rc_context({"text.usetex": True, "savefig.bbox": "tight", "font.size": 20}):
        before = matplotlib.rcParams.copy()
        assert drawn() == plain and dict.__eq__(matplotlib.rcParams, before)
