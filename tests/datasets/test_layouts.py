import collections
from pathlib import Path

import numpy as np
import pytest
import scipy.io

import csijax
from csijax.datasets import prepare
from csijax.datasets.labels.grouping import group_files
from csijax.datasets.layouts import get_layout, widar3
from tests.datasets.files import amplitudes

BVP_TAIL = "1-1e-07-100-20-100000-L0.mat"


def listed(dataset, source, *names):
    for name in names:
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).touch()
    return get_layout(dataset).list_files(source)


def test_the_full_wiar_release_has_ten_people(source):
    folders = [
        *(f"volunteer_{n}/volunteer_{n}" for n in (7, 8, 9, 10)),
        *(f"volunteer_{letter}_all_data" for letter in "abcf"),
    ]
    halves = [f"volunteer{letter}_{half}" for letter in "DE" for half in (1, 2)]
    listing = listed(
        "wiar",
        source,
        *(f"data/{folder}/csi_a12_3.dat" for folder in folders),
        *(f"data/{half}/csi_a12_3" for half in halves),
        "distance_factor/1m/csi_a1_1.dat",
        "data/volunteerD_1/csi_a17_1",
    )
    people = collections.Counter(file.fields["subject"] for file in listing.files)
    assert (len(people), people["volunteer_d"], people["volunteer_e"]) == (10, 2, 2)
    assert {(file.fields["label"], file.fields["trial"]) for file in listing.files} == {
        ("walk", "3")
    }
    assert listing.unused == {
        "distance_factor/1m/csi_a1_1.dat": "no folder above it names a volunteer",
        "data/volunteerD_1/csi_a17_1": "the dataset has no activity '17'",
    }


@pytest.mark.parametrize(
    ("folder", "stem", "label", "room"),
    [
        ("20181109-VS/6-link", "user1-5", "draw zigzag vertically", "1"),
        ("20181112-VS", "user1-10", "draw 0", "1"),
        ("20181118-VS", "user2-4", "draw O vertically", "2"),
        ("20181128-VS", "user6-4", "draw O", "2"),
        ("20181205-VS", "user2-1", "draw O", "2"),
        ("20181205-VS", "user3-1", "slide", "2"),
        ("20181211-VS", "user8-6", "draw zigzag", "3"),
    ],
)
def test_widar_gestures_depend_on_date_and_person(source, folder, stem, label, room):
    (file,) = listed("widar3_bvp", source, f"{folder}/{stem}-2-3-4-{BVP_TAIL}").files
    assert file.fields == {
        "subject": stem.partition("-")[0],
        "label": label,
        "date": folder[:8],
        "room": room,
        "location": "2",
        "orientation": "3",
        "repetition": "4",
    }


def test_widar_has_22_gestures():
    assert len({name for _, gestures in widar3._DATES.values() for name in gestures}) == 22


def test_the_source_may_be_one_persons_folder_a_dot_or_a_link(source, monkeypatch):
    listed("widar3_bvp", source, f"20181130-VS/user5/user5-3-1-1-1-{BVP_TAIL}")
    (source / "link").symlink_to("20181130-VS")
    monkeypatch.chdir(source / "20181130-VS/user5")
    for part in (".", "..", "../../link"):
        listing = get_layout("widar3_bvp").list_files(Path(part))
        assert ([file.fields["label"] for file in listing.files], listing.unused) == (["clap"], {})


def test_widar_files_without_a_date_are_not_guessed_at(source):
    (reason,) = listed("widar3", source, "user1-1-1-1-1-r1.dat").unused.values()
    assert "date's folder" in reason


def test_widar_receivers_are_joined_within_a_date(source):
    names = [
        f"{day}/user2/user2-1-1-1-1-r{r}.dat" for day in (20181109, 20181117) for r in "123456"
    ]
    recordings = group_files(listed("widar3", source, *names))
    assert [file.path for files in recordings for file in files] == names
    assert len(recordings) == 2


@pytest.mark.parametrize(
    ("dataset", "folder", "files", "people", "classes"),
    [
        ("wiar", "wiar", 960, 4, 16),
        ("csi_har", "csi-har", 420, 3, 7),
        ("uabc", "uabc", 748, 10, 5),
        ("widar3_bvp", "widar3-bvp/20181130-VS", 1351, 9, 6),
    ],
)
def test_every_real_file_is_labelled(real_data, dataset, folder, files, people, classes):
    listing = get_layout(dataset).list_files(real_data / folder)
    counts = [len({file.fields[key] for file in listing.files}) for key in ("subject", "label")]
    assert (len(listing.files), counts, listing.unused) == (files, [people, classes], {})


@pytest.mark.parametrize(
    ("dataset", "part", "recordings", "copies", "rate"),
    [
        ("wiar", "wiar/volunteer_10", 239, 1, 30),
        ("csi_har", "csi-har/lie down", 60, 0, 200),
        ("uabc", "uabc/FA/s1", 14, 0, 50),
        ("widar3_bvp", "widar3-bvp/20181130-VS/user15", 149, 0, 10),
    ],
)
def test_part_of_a_real_release_is_prepared(
    real_data, out, dataset, part, recordings, copies, rate
):
    data = prepare(real_data / part, out, dataset=dataset)
    assert (len(data.recordings), len(data.copies)) == (recordings, copies)
    (capture,) = data.load(recordings - 1)
    original = csijax.read(real_data / part / data.recordings[-1].name)
    np.testing.assert_array_equal(capture.csi, original.csi)
    assert 1 / np.median(np.diff(capture.times)) == pytest.approx(rate, rel=0.05)


def test_six_real_widar_files_are_one_recording(real_data, source, out):
    (source / "20181130").symlink_to(real_data / "captures/widar3-raw")
    data = prepare(source, out, dataset="widar3")
    assert [r.name for r in data.recordings] == ["20181130/userA-1-1-1-1-r1.dat"]
    assert len(data.load(0)) == 6


def test_ut_har_pairs_each_table_with_its_annotation(source, out):
    names = {"161219_siamak_bed_1": "siamak_bed_1", "161219_siamak_bed_10": "siamak_bed_10"}
    names["walk_170308_1405_01"] = "walk_170308_1405_01"
    for seed, (name, annotation) in enumerate(names.items()):
        phases = np.random.default_rng(seed).uniform(-np.pi, np.pi, (400, 90))
        table = np.c_[np.arange(400) / 1000, amplitudes(400, seed, 90), phases]
        np.savetxt(source / f"input_{name}.csv", table, "%.4f", ",")
        still, activity = 100 * (seed + 1), "walk" if "walk" in name else "bed"
        text = "NoActivity\n" * still + f"{activity}\n" * (400 - still)
        (source / f"annotation_{annotation}.csv").write_text(text)
    data = prepare(source, out, dataset="ut_har")
    assert [(r.name[6:], *r.fields.values()) for r in data.recordings[1::2]] == [
        ("161219_siamak_bed_1.csv#0.1-0.4", "", "bed", "A"),
        ("161219_siamak_bed_10.csv#0.2-0.4", "", "bed", "A"),
        ("walk_170308_1405_01.csv#0.3-0.4", "", "walk", "B"),
    ]
    assert (data.load(1)[0].csi[0].size, data.index.unused) == (90, {})


def test_ntu_fi_keeps_its_published_parts_and_names_nobody(source, out):
    for seed, name in enumerate(["train_amp/box/box0.mat", "test_amp/fall/fall168.mat"]):
        (source / name).parent.mkdir(parents=True)
        scipy.io.savemat(source / name, {"CSIamp": amplitudes(2000, seed, 342).T})
    data = prepare(source, out, dataset="ntu_fi")
    assert [r.fields for r in data.recordings] == [
        {"subject": "", "label": "fall", "part": "test"},
        {"subject": "", "label": "box", "part": "train"},
    ]
    (capture,) = data.load(0)
    assert (len(capture.csi), capture.csi[0].size, capture.rate) == (2000, 342, 500)
