import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csijax.datasets.labels.pattern import Pattern, list_pattern
from csijax.errors import InputError


def labels(source, pattern, *names):
    for name in names:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).touch()
    found = {file.path: file.fields for file in list_pattern(source, pattern).files}
    return [tuple(filter(None, found[name].values())) if name in found else None for name in names]


@pytest.mark.parametrize(
    ("pattern", "name", "expected"),
    [
        ("{label}/user_{subject}_*.csv", "lie down/user_1_sample_3_A.csv", ("lie down", "1")),
        ("{label}/*_{subject}.csv", "walk/take_01_anna.csv", ("walk", "anna")),
        ("{label}\\{subject}.csv", "walk/Dr. Ng.CSV", ("walk", "Dr. Ng")),
        ("./**/{subject}/{label}?.dat", "a/b/anna/walk7.dat", ("anna", "walk")),
        ("**/{subject}/{label}.dat", "anna/walk.dat", ("anna", "walk")),
        ("{subject}/{subject}_{label}", "mary_ann/mary_ann_sit_down", ("mary_ann", "sit_down")),
        ("{subject}/{subject}_{label}", "anna/ben_walk", None),
        ("{subject}/{label}.dat", "anna/old/walk.dat", None),
        ("{subject} (1)/[{label}]+.dat", "anna (1)/[walk]+.dat", ("anna", "walk")),
        ("s\u00e9ance/{subject}/{label}", "se\u0301ance/a/b", ("a", "b")),
    ],
)
def test_fields_are_read_from_a_path(source, pattern, name, expected):
    assert labels(source, pattern, name) == [expected]


@pytest.mark.parametrize("tail", ["*", "{take}"])
def test_other_files_settle_where_a_name_with_the_separator_ends(source, tail):
    found = labels(source, "{label}_{subject}_" + tail, "walk_anna_1", "sit_down_anna_1")
    assert found[1][:2] == ("sit_down", "anna")


def test_other_files_show_what_a_wildcard_stands_for(source):
    names = ["a/walk_1", "a/sit_down_12", "a/sit_up_1", "a/walk_2_again"]
    found = labels(source, "{subject}/{label}_*", *names)
    assert [label for _, label in found] == ["walk", "sit_down", "sit_up", "walk"]


def test_doubtful_text_never_makes_two_people_of_one(source):
    found = labels(source, "{label}/{subject}_*", "x/ben_1", "x/anna_monday_1", "x/anna_friday_1")
    assert [subject for _, subject in found] == ["ben", "anna", "anna"]


def test_a_path_with_two_equally_good_readings_is_refused(source):
    with pytest.raises(InputError, match="'sit' or as 'sit_down'"):
        labels(source, "{label}_{subject}.dat", "sit_down_anna.dat")


def test_listed_values_prefer_the_longest(source):
    found = labels(source, "{subject}/{label:sit|sit_down}_*", "a/sit_1", "a/sit_down_1", "a/run_1")
    assert found == [("a", "sit"), ("a", "sit_down"), None]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("{subject}/{activity}", "lacks {label}"), ("{subject}/{label", "brace"), ("", "lacks")],
)
def test_a_bad_pattern_is_explained(source, pattern, message):
    with pytest.raises(InputError, match=message):
        list_pattern(source, pattern)


NAMES = st.text(st.characters(categories=["Ll", "Nd"], include_characters=" ._-{*"), min_size=1)


@given(NAMES, NAMES)
def test_any_name_between_slashes_comes_back(subject, label):
    (reading,) = Pattern("{subject}/{label}/*.dat").readings(f"{subject}/{label}/1.dat")
    expected = [unicodedata.normalize("NFC", name) for name in (subject, label)]
    assert list(reading.fields.values()) == expected


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("{label}_*", {f"{n}_1.dat": n for n in ["hand_wave", "hand_clap", "sit_down", "sit_up"]}),
        ("{label}_*", {"sit_1": "sit", "sit_down_1": "sit_down"}),
        ("{label}_*", {"sit_down_1": "sit_down", "lie_down_1": "lie_down"}),
        ("{label}_*", {"hand_wave_1": "hand_wave", "hand_wave_2": "hand_wave"}),
        ("{label}_*", {"walk_trial_1": "walk", "sit_down_trial_1": "sit_down"}),
        ("{label}_*", {"walk_ann_1": "walk", "sit_up_ann_1": "sit_up"}),
        ("{label}_*", {"walk_0501_1200": "walk", "sit_down_0501_1300": "sit_down"}),
        ("{label}_*", {"sit_up_1": "sit_up", "turn_90_1": "turn_90", "sit_up_1_2": "sit_up"}),
        ("{label}-*", {"hand-wave-r1-t2": "hand-wave", "hand-clap-r1-t2": "hand-clap"}),
        ("*_{label}.dat", {"1_sit_down.dat": "sit_down", "2_lie_down.dat": "lie_down"}),
        ("{label}*.dat", {"walk12.dat": "walk", "wave3.dat": "wave", "sit_up_3.dat": "sit_up"}),
    ],
)
def test_a_label_keeps_all_its_words(source, pattern, expected):
    found = labels(source, "{subject}/" + pattern, *(f"ann/{name}" for name in expected))
    assert [label for _, label in found] == list(expected.values())


@pytest.mark.parametrize(
    ("pattern", "names", "message"),
    [
        (
            "{label}_*",
            ["walk_left_1", "walk_right_1", "run_left_1", "run_right_1"],
            "could be run_left, run_right, walk_left, walk_right, or only run, walk",
        ),
        ("{label}_{take}", ["sit_1", "sit_down_2"], "'sit' or as 'sit_down'"),
        ("{label}_{subject}_*", ["hand_wave_ann_1", "hand_clap_ann_1"], "'hand' or as 'hand_clap'"),
    ],
)
def test_labels_that_could_end_in_two_places_are_refused(source, pattern, names, message):
    with pytest.raises(InputError, match=message):
        labels(source, pattern, *names)


WORDS = st.lists(
    st.sampled_from(["hand", "sit", "up", "wave"]), min_size=1, max_size=3, unique=True
).map("_".join)


@given(st.sets(WORDS, min_size=2, max_size=5))
def test_different_classes_are_never_merged(tmp_path_factory, classes):
    names = [f"a/{name}_1.dat" for name in classes]
    try:
        found = labels(tmp_path_factory.mktemp("words"), "{subject}/{label}_*.dat", *names)
    except InputError as error:
        assert "List them" in str(error)
    else:
        assert len(set(found)) == len(classes)
