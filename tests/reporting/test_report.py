import base64
import csv
import html
import io
import re
import string
import subprocess
import sys
from pkgutil import iter_modules
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageFont

from csijax import configs
from csijax.config import describe, load_config
from csijax.reporting.drawing import Drawing, Scale, shortened, text_width
from csijax.reporting.example_plots import thumbnails
from csijax.reporting.methods import methods_paragraph
from csijax.reporting.report import write_report
from csijax.reporting.scores import describe_run
from csijax.reporting.statements import chance_words, percent
from tests.reporting.made_up import (
    AWKWARD_NAMES,
    CALIBRATED,
    CONFIDENCE,
    CONFIG,
    made_up_run,
    made_up_samples,
)


def report_text(folder, results, samples=None):
    source = write_report(folder, results, samples or {}).read_text("utf-8")
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", source.split("<body>")[1])).split())


def shapes(path, tag):
    return ElementTree.parse(path).findall(f".//{{*}}{tag}")


def figure_text(path):
    return [text.text for text in shapes(path, "text")]


def test_the_score_its_split_and_its_interval_come_first(tmp_path):
    results = made_up_run()
    text = report_text(tmp_path, results, made_up_samples(results["per_class"]))
    low, high = (f"{100 * end:.1f}" for end in results["interval"]["macro_f1"])
    for top in (text[: text.index("Table 1")], describe_run(results)):
        assert f"{100 * results['macro_f1']:.1f}" in top and "split by subject" in top
        assert f"95% interval {low} to {high}" in top and "too few people" in top
        assert "33.3" in top
    assert "LEAKY" not in text and "SIMULATED" not in text
    for fact in ("f00d", "jax 0.10.2", "22,588", "MotionNet(kernels=(3, 5))", "p1 p2, p4, p10"):
        assert fact in text
    assert {path.stem for path in (tmp_path / "figures").iterdir()} == {
        *("per_person", "per_class", "confusion", "loss", "accuracy", "examples")
    }


def test_bars_have_the_lengths_of_the_scores(tmp_path):
    results = made_up_run()
    write_report(tmp_path, results, {})
    figure = tmp_path / "figures/per_person.svg"
    ticks = {text.text: float(text.get("x")) for text in shapes(figure, "text")}
    _, band, *bars = shapes(figure, "rect")
    whole = ticks["100"] - ticks["0"]
    people = [name for name in figure_text(figure) if name in results["per_person"]]
    assert people == ["p1", "p2", "p4", "p10"]
    assert [float(bar.get("width")) / whole for bar in bars] == pytest.approx(
        [results["per_person"][name]["macro_f1"] for name in people], abs=1e-3
    )
    low = (float(band.get("x")) - ticks["0"]) / whole
    assert low == pytest.approx(results["interval"]["macro_f1"][0], abs=1e-3)


def test_the_confusion_matrix_has_true_classes_in_rows(tmp_path):
    confusion = {"classes": ["a10", "a2"], "counts": [[11, 12], [13, 14]]}
    write_report(tmp_path, made_up_run(confusion=confusion), {})
    texts = shapes(tmp_path / "figures/confusion.svg", "text")
    cells = [text for text in texts if text.text in ("11", "12", "13", "14")]
    cells.sort(key=lambda text: (float(text.get("y")), float(text.get("x"))))
    assert [cell.text for cell in cells] == ["14", "13", "12", "11"]
    assert [text.text for text in texts if text.text[0] == "a"] == ["a2", "a2", "a10", "a10"]


def test_a_leak_simulation_and_missing_folds_are_marked_wherever_a_score_goes(tmp_path):
    results = made_up_run(split="random-recording", finished=[0, 3], simulated=True)
    text = report_text(tmp_path, results)
    assert text.startswith("This score is LEAKY, 4 people were in both training and test")
    assert "do not measure performance on new people" in methods_paragraph(results)
    copied_out = [*(tmp_path / "figures").iterdir(), *(tmp_path / "tables").iterdir()]
    for words in (text, describe_run(results), *(path.read_text("utf-8") for path in copied_out)):
        words = " ".join(re.sub("<[^>]*>", " ", words).split())
        assert "LEAKY" in words and "SIMULATED" in words and "2 of 5 folds" in words


def test_curves_show_what_was_measured(tmp_path):
    assert "no validation curve" in report_text(tmp_path / "a", made_up_run())
    assert "validation" not in figure_text(tmp_path / "a/figures/loss.svg")
    results = made_up_run(holdout=True, points=1)
    assert "No interval: one test person" in report_text(tmp_path / "b", results)
    assert "validation" in figure_text(tmp_path / "b/figures/loss.svg")
    test_dot = shapes(tmp_path / "b/figures/accuracy.svg", "circle")[-2]
    lines = shapes(tmp_path / "b/figures/accuracy.svg", "polyline")
    zero, hundred = (float(lines[n].get("points").rpartition(",")[2]) for n in (0, 5))
    height = (float(test_dot.get("cy")) - zero) / (hundred - zero)
    assert height == pytest.approx(results["accuracy"], abs=1e-3)
    assert "has no curves" in report_text(tmp_path / "c", made_up_run(points=0))
    assert not (tmp_path / "c/figures/loss.svg").exists()


def test_calibrated_scores_stay_apart_from_the_score(tmp_path):
    results = made_up_run(confidence=CONFIDENCE, calibrated=CALIBRATED)
    before, after = report_text(tmp_path, results).split("After calibrating to each person")
    assert "98.7" not in before and "98.7 98.6 45.6" in after
    assert "12.3 points as trained, 3.1 with" in before
    *blocks, conclusion = describe_run(results).split("\n\n")
    assert "98.7" not in conclusion and "after calibrating" in blocks[-2] and "98.7" in blocks[-2]
    unfitted = CONFIDENCE | {"temperature": None, "error_after": None}
    assert "12.3 points." in report_text(tmp_path, made_up_run(confidence=unfitted))


def test_new_data_and_copies(tmp_path):
    results = made_up_run(holdout=True, points=0, left_out={"b.dat": "a.dat"}, model="runs/june")
    results |= {"split": "new data", "calibrated_on": 4}
    del results["throughput"]
    text = report_text(tmp_path, results)
    for words in (
        "on new data",
        "calibrated on 4 other recordings",
        "runs/june",
        "b.dat a.dat",
        "1 test recording with a copy",
    ):
        assert words in text
    assert "split by" not in text.lower() and "Training curves" not in text
    results["left_out"] = {f"copy{n}.dat": "a.dat" for n in range(500)}
    text = report_text(tmp_path, results)
    assert "The first 30 of 500" in text and text.count("a.dat") == 30


def test_a_split_by_room_names_each_folds_room(tmp_path):
    results = made_up_run(folds=2) | {"split": "room"}
    for fold, room in zip(results["folds"], ("hall", "lab"), strict=True):
        fold["test_values"] = {"room": [room]}
    assert re.search("test room test training .* 0 hall .* 1 lab ", report_text(tmp_path, results))


def test_methods_follow_the_run():
    text = methods_paragraph(made_up_run())
    for words in (
        "60 recordings of 3 classes by 4 people",
        "leave-one-subject-out cross-validation (4 folds)",
        "1,000 steps (5 epochs)",
        "of Adam (learning rate 0.02, multiplied by 0.8 each epoch, β₂ 0.99)",
        "the amplitudes of 52 streams at 64 times",
        "small 1D CNNs (kernels (3, 5)).",
        "random changes to the signal (noise 0.7)",
        "rests on only 4 people",
    ):
        assert words in text
    assert "a test set (1 person)" in methods_paragraph(made_up_run(holdout=True))
    shuffled = made_up_run(holdout=True, split="random-recording")
    assert "about 60%, 20% and 20%" in methods_paragraph(shuffled)
    own_code = CONFIG | {"imaging": {"code": "my_images"}, "standardize": False}
    other = methods_paragraph(made_up_run(folds=2, points=0, config=own_code, final_model=True))
    assert "split by subject for 2-fold" in other and "drawn as my_images" in other
    assert "final model" in other
    assert not any(word in other for word in ("Adam", "augmented", "standardised", "leave-one"))


@pytest.mark.parametrize("name", sorted(info.name for info in iter_modules(configs.__path__)))
def test_every_shipped_recipe_is_put_in_words(name):
    config = describe(load_config(name))
    assert "=" not in methods_paragraph(made_up_run(config=config))


def test_uneven_classes_show_what_guessing_the_commonest_scores():
    results = made_up_run()
    assert chance_words(results) == "Chance is 33.3%."
    results["per_class"]["walk"]["count"], results["count"] = 160, 200
    assert chance_words(results).endswith("an accuracy of 80.0%.")


def test_names_stay_text_in_every_file(tmp_path):
    results = made_up_run(people=AWKWARD_NAMES, classes=AWKWARD_NAMES)
    path = write_report(tmp_path, results, made_up_samples(AWKWARD_NAMES))
    assert "<script" not in re.sub('alt="[^"]*"', "", path.read_text("utf-8"))
    for figure in ("per_person", "per_class", "confusion", "examples"):
        assert {"=1+1", "走路", "سقوط"} < set(figure_text(tmp_path / f"figures/{figure}.svg"))
    assert r"\$x\$ \& 50\%" in (tmp_path / "tables/per_class.tex").read_text("utf-8")
    with (tmp_path / "tables/per_person.csv").open(encoding="utf-8") as file:
        assert "'=1+1" in [row["person"] for row in csv.DictReader(file)]


@given(st.text(st.characters(), max_size=60))
def test_any_name_gives_a_well_formed_figure(name):
    drawing = Drawing(name, 100, 100)
    drawing.text(0, 0, name)
    assert len(ElementTree.fromstring(ElementTree.tostring(drawing.svg()))) == 2
    assert text_width(shortened(name, 80)) <= 80


def test_labels_get_room_for_the_wide_font_that_linux_falls_back_on():
    font = ImageFont.truetype(f"{matplotlib.get_data_path()}/fonts/ttf/DejaVuSans.ttf", 1000)
    for letter in string.printable[:95]:
        assert font.getlength(letter) <= text_width(letter, 1000), letter
    for name in ("horizontal arm wave", "Ходьба по комнате", "Hände über dem Kopf"):
        assert 1 <= text_width(name, 1000) / font.getlength(name) < 1.2, name


def test_a_tie_rounds_alike_however_it_was_computed():
    assert percent(np.nextafter(93 / 240, 0)) == percent(np.nextafter(93 / 240, 1)) == "38.8"


@given(st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 6)), min_size=1))
def test_a_scale_holds_its_values_with_a_few_ticks(values):
    scale = Scale.around(values, 0, 100)
    assert all(-1e-6 <= scale(value) <= 100 + 1e-6 for value in values)
    assert 3 <= len(scale.ticks()) <= 8


def decoded(uri):
    return np.array(Image.open(io.BytesIO(base64.b64decode(uri.split(",")[1]))).convert("RGB"))


def test_examples_keep_their_colours_and_have_time_across():
    red = np.broadcast_to([1.0, 0, 0], (1, 224, 224, 3))
    assert decoded(thumbnails({"a": red})["a"][0])[0, 0] == pytest.approx([255, 0, 0], abs=3)
    signal = np.zeros((1, 6, 4))
    signal[0, 5, 0] = 1
    brightness = decoded(thumbnails({"a": signal})["a"][0]).sum(axis=2)
    assert brightness.shape == (4, 6) and brightness[3, 5] == brightness.max()


def test_comparing_loads_no_slow_library():
    script = (
        "import sys, csijax.comparing.compare\n"
        "sys.exit(sorted({'jax', 'matplotlib', 'scipy.stats'} & set(sys.modules)) or 0)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
