import csv
import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import f1_score

from csijax import Dataset, crossval
from csijax.cli.main import main
from csijax.comparing.compare import compare
from csijax.comparing.paired import holm, paired_difference
from csijax.errors import InputError
from tests.datasets.files import amplitudes
from tests.quick_recipe import QUICK_RECIPE
from tests.reporting.made_up import made_up_run

PEOPLE = [f"p{number}" for number in range(10)]


def scipy_p(values, resamples=np.inf):
    return stats.permutation_test(
        [values], np.mean, permutation_type="samples", n_resamples=resamples, random_state=0
    ).pvalue


@given(st.lists(st.integers(-8, 8), min_size=2, max_size=8))
def test_p_equals_scipy_also_with_ties_and_zeros(eighths):
    # Tenths are not exact in binary, so sums that should cancel do not quite.
    ours = paired_difference(np.divide(eighths, 10))["p"]
    assert ours == pytest.approx(scipy_p(np.divide(eighths, 8)))


def test_p_of_many_people_is_close_to_scipys():
    values = np.random.default_rng(0).normal(0.3, 1, 40)
    assert paired_difference(values)["p"] == pytest.approx(scipy_p(values, 20_000), abs=0.01)


@pytest.mark.parametrize("people", [6, 9])
def test_the_interval_holds_the_shifts_that_scipy_accepts(people):
    values = np.random.default_rng(people).normal(size=people)
    low, high = paired_difference(values)["interval"]
    shifts = (low - 1e-6, low + 1e-6, high - 1e-6, high + 1e-6)
    assert [scipy_p(values - shift) > 0.05 for shift in shifts] == [False, True, True, False]
    assert paired_difference(values[:5])["interval"] is None


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.005, 0.6, 0.035, 0.55]) == pytest.approx([0.14, 0.025, 1, 0.14, 1])


@pytest.fixture
def runs(tmp_path):
    skills = {"weak": 0.2, "strong": 3.0, "=close": 2.9}
    folders = [tmp_path / name / "seed_0" for name in skills]
    for folder, skill in zip(folders, skills.values(), strict=True):
        made_up_run(folder, PEOPLE, skill=skill)
    return folders


def test_runs_are_ranked_and_paired_by_person(runs):
    comparison = compare(runs)
    scores = [run["score"] for run in comparison["runs"]]
    assert scores == sorted(scores, reverse=True) and comparison["runs"][-1]["name"] == "weak"
    pair = next(p for p in comparison["pairs"] if (p["first"], p["second"]) == ("weak", "strong"))
    weak, strong = (json.loads((run / "results.json").read_bytes()) for run in runs[:2])
    gaps = [weak["per_person"][p]["macro_f1"] - strong["per_person"][p]["macro_f1"] for p in PEOPLE]
    assert pair["difference"] == pytest.approx(np.mean(gaps))
    assert pair["p"] == pytest.approx(scipy_p(gaps))
    assert (pair["losses"], pair["p_corrected"]) == (10, pytest.approx(3 * pair["p"]))


def test_a_baseline_needs_fewer_tests(runs):
    comparison = compare(runs, baseline=runs[0], metric="accuracy")
    assert [pair["second"] for pair in comparison["pairs"]] == ["weak", "weak"]
    assert [pair["p_corrected"] for pair in comparison["pairs"]] == [2 * 2 / 2**10] * 2


def test_the_command_prints_and_writes_the_table_and_plot(runs, tmp_path, capsys):
    main(["compare", *map(str, runs), f"--out={tmp_path}/out"])
    printed = " ".join(capsys.readouterr().out.split())
    assert "Split by subject" in printed and "at the 5% level: weak." in printed
    with (tmp_path / "out/comparison.csv").open() as file:
        rows = {row["run"]: row for row in csv.DictReader(file)}
    assert rows.keys() == {"weak", "strong", "'=close"}
    low, mean, high = (float(rows["weak"][f"difference{end}"]) for end in ("_low", "", "_high"))
    assert -1 < low < mean < high < 0
    assert "image/svg+xml" in (tmp_path / "out/comparison.html").read_text("utf-8")
    plot = ElementTree.parse(tmp_path / "out/comparison.svg")
    assert {"weak", "strong", "=close"} < {text.text for text in plot.findall(".//{*}text")}


def test_four_people_cannot_show_a_difference(tmp_path, capsys):
    for name, skill in (("a", 0.1), ("b", 9)):
        made_up_run(tmp_path / name, skill=skill)
    main(["compare", f"{tmp_path}/a", f"{tmp_path}/b"])
    assert "p cannot fall below 0.125" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ({}, {"data_fingerprint": "beef"}, r"their data .*f00d, against arrays, .*beef"),
        ({}, {"select": {"room": ["a"]}}, "all against room=a"),
        ({}, {"split": "random-recording"}, "subject against random-recording"),
        ({}, {"folds": 2}, "4 folds against 2 folds"),
        ({"finished": [0, 1]}, {"finished": [0, 2]}, r"finished \(0, 1 against 0, 2\)"),
        ({"folds": 2}, {"folds": 2, "seed": 1}, "hold different people"),
        ({"split": "random-recording"}, {"split": "random-recording", "seed": 1}, "hold different"),
        ({"unit": "example"}, {"unit": "example", "count": 900}, "60 examples against 900"),
        ({}, {"format_version": 99}, "Upgrade"),
    ],
)
def test_runs_that_faced_other_tests_are_refused(tmp_path, first, second, message):
    made_up_run(tmp_path / "a", **first)
    made_up_run(tmp_path / "b", **second)
    with pytest.raises(InputError, match=message):
        compare([tmp_path / "a", tmp_path / "b"], out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_seeds_can_be_compared_when_each_person_is_left_out(tmp_path):
    for seed in (0, 1):
        made_up_run(tmp_path / str(seed), seed=seed)
    assert len(compare([tmp_path / "0", tmp_path / "1"])["pairs"]) == 1


def test_the_same_folds_under_other_numbers_can_be_compared(tmp_path):
    runs = made_up_run(tmp_path / "a"), made_up_run(tmp_path / "b", folds=4)
    one, other = ([fold["test"] for fold in run["folds"]] for run in runs)
    assert one != other
    assert len(compare([tmp_path / "a", tmp_path / "b"])["pairs"]) == 1


def test_predictions_that_a_spreadsheet_saved_again_are_read_or_named(runs):
    path, expected = runs[0] / "predictions.csv", compare(runs)
    lines = path.read_text().splitlines()
    path.write_text("\r\n".join([*lines[:1], *sorted(lines[1:]), ",,,,,"]), "utf-8-sig")
    assert compare(runs) == expected
    path.write_text("\n".join(lines[:-1]))
    with pytest.raises(InputError, match="was changed"):
        compare(runs)


def test_bad_arguments_are_named(runs, tmp_path):
    (runs[2] / "predictions.csv").write_text("recording;fold\na;0\n")
    for arguments, message in (
        ([runs[0]], "at least two"),
        ([runs[0], f"{runs[0]}/"], "given twice"),
        ([runs[0], tmp_path], "not a folder with a results.json"),
        (runs, "predictions.csv is missing or was changed"),
        ([*runs[:2], "--metric=acuracy"], "Did you mean 'accuracy'"),
    ):
        with pytest.raises(SystemExit, match=message):
            main(["compare", *map(str, arguments)])


@pytest.mark.parametrize("name", ["comparison.json", "comparison.csv", "comparison.html"])
def test_a_users_file_is_never_overwritten(runs, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=f"{name} was not written by csijax"):
        compare(runs, out=tmp_path)
    assert [path.read_text() for path in tmp_path.glob("comparison.*")] == ["{}"]


@pytest.fixture(scope="module")
def by_room(tmp_path_factory):
    """The folder and the results of two seeds, on data that has rooms and names nobody."""
    signals = [amplitudes(24, seed) for seed in range(24)]
    data = Dataset.from_arrays(signals, [0, 1, 2] * 8, rate=8, room=np.repeat(list("abcd"), 6))
    folder = tmp_path_factory.mktemp("rooms")
    return folder, crossval(data, folder, QUICK_RECIPE, split="room", seeds=[0, 1])


@pytest.fixture
def theirs():
    guesses = np.random.default_rng(0).integers(3, size=24).astype(float)
    return pd.DataFrame({"recording": range(24), "predicted": guesses})


def test_another_tools_predictions_are_scored_as_scikit_learn_does(by_room, theirs, tmp_path):
    true, guesses = np.array([0, 1, 2] * 8), theirs["predicted"].to_numpy()
    theirs[::-1].to_csv(tmp_path / "theirs.csv")
    for run, table in zip(by_room, [tmp_path / "theirs.csv", theirs], strict=True):
        ranked = {r["name"]: r for r in compare({"ours": run, "theirs": table})["runs"]}
        assert ranked["ours"]["score"] == by_room[1].macro_f1
        assert ranked["theirs"]["score"] == pytest.approx(f1_score(true, guesses, average="macro"))
        assert ranked["theirs"]["per_person"]["b"] == pytest.approx(
            f1_score(true[6:12], guesses[6:12], average="macro")
        )


def test_a_runs_own_predictions_score_as_the_run(runs):
    ours, theirs = compare([runs[0], runs[0] / "predictions.csv"])["runs"]
    assert all(ours[key] == theirs[key] for key in ("score", "interval", "per_person"))


def test_results_in_memory_equal_their_folder(by_room):
    (pair,) = compare(list(by_room))["pairs"]
    assert (pair["difference"], pair["p"]) == (0, 1)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda t: t[2:], "no prediction for these of the run's recordings: 0, 1"),
        (lambda t: t.assign(recording=range(1, 25)), "run does not have.*: 24"),
        (lambda t: pd.concat([t, t[:1].assign(predicted=7)]), "different predictions for: 0"),
        (lambda t: t.assign(predicted="sit"), "predicts 'sit', and the run's classes are 0, 1, 2"),
        (lambda t: t.assign(predicted=np.nan), "no prediction for"),
        (lambda t: t.to_numpy(), "columns recording and predicted, not ndarray"),
    ],
)
def test_faults_of_another_tools_table_are_named(by_room, theirs, edit, message):
    with pytest.raises(InputError, match=message):
        compare([by_room[1], edit(theirs)])
