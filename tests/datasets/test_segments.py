"""Windows, labels by packet, and gaps."""

import numpy as np
import pytest

from csijax import InputError, prepare
from csijax.captures.intel import encode
from tests.datasets.files import amplitudes, write_amplitudes, write_capture, write_manifest

LABELS = np.repeat(["sit", "", "walk", "sit"], [20, 10, 45, 25])


def recordings(data):
    return [(recording.name, recording.label) for recording in data.recordings]


def write_timed(folder, name, times):
    parts = np.random.default_rng(len(times)).integers(-99, 99, (2, len(times), 30, 1, 1))
    (folder / name).write_bytes(encode(parts[0] + 1j * parts[1], 100 + np.asarray(times)))


def test_windows_tile_a_capture_and_share_it(source, out):
    csi = write_capture(source, "lab/2.dat", packets=75)
    data = prepare(source, out, pattern="{room}/{label}.dat", window=2)
    assert recordings(data) == [(f"lab/2.dat#{span}", "2") for span in ["0-2", "2-4", "4-6"]]
    assert {(r.capture, r.subject) for r in data.recordings} == {("lab/2.dat", "")}
    assert (data.index.window, data.index.splits) == (2, {"": "nobody"})
    np.testing.assert_array_equal(np.concatenate([data.load(i)[0].csi for i in range(3)]), csi[:60])


def test_windows_stay_within_a_manifests_segments_on_every_receiver(source, out):
    near, far = write_capture(source, "1.dat", 100), write_capture(source, "2.dat", 100)
    rows = ["1.dat,x,1,4.9,t,1", "2.dat,x,2,5.9,t,2", "1.dat,y,6,7.5,u,1", "2.dat,y,6,7.5,u,2"]
    rows += ["1.dat,z,8,8.5,v,1", "2.dat,z,8,8.5,v,2"]
    manifest = write_manifest(source, "path,label,start,end,recording,receiver", *rows)
    data = prepare(source, out, manifest=manifest, window=2)
    assert recordings(data) == [("1.dat#1-3", "x"), ("1.dat#3-4.9", "x"), ("1.dat#6-7.5", "y")]
    np.testing.assert_array_equal([c.csi for c in data.load(1)], [near[30:49], far[40:59]])
    assert data.index.unused["1.dat#8-8.5"] == "its packets fill less than half of a window"


def test_windows_that_are_mostly_gap_are_left_out(source, out):
    write_timed(source, "x.dat", np.r_[0:2.5:0.02, 1000:1002:0.02])
    data = prepare(source, out, pattern="{label}.dat", window=2)
    assert [name for name, _ in recordings(data)] == ["x.dat#0-2", "x.dat#1000-1002"]
    assert list(data.index.unused) == ["x.dat#2-4"]


def test_stray_packets_are_stored_but_not_counted_and_bursts_are_left_out(source, out):
    write_timed(source, "stale.dat", np.r_[0, 4.5 + np.arange(101) / 50])
    write_timed(source, "bursts.dat", (np.arange(10)[:, None] + np.arange(10) / 50).ravel())
    data = prepare(source, out, pattern="{label}.dat")
    (entry,) = data.index.entries
    assert (entry.packets, entry.seconds, len(data.load(0)[0].csi)) == (101, 2, 102)
    assert "mostly gap" in data.index.unused["bursts.dat"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"window": 2}, "needs `rate=`"),
        ({"window": 0.01, "rate": 50}, "too few of its packets"),
        ({"window": -1}, "window must be above 0"),
        ({"window": 2, "trim": True}, "only one of"),
        ({"label_file": "*.txt"}, "no label file"),
        ({"label_file": "a/*.txt"}, "with one"),
    ],
)
def test_what_cannot_be_cut_is_explained(source, out, arguments, message):
    write_amplitudes(source, "x.csv")
    with pytest.raises(InputError, match=message):
        prepare(source, out, pattern="{label}.csv", **arguments)


RUNS = [("#0-2", "sit"), ("#3-7.5", "walk"), ("#7.5-10", "sit")]


@pytest.mark.parametrize(
    ("name", "template", "text"),
    [
        ("ann_1.txt", "*.txt", "\n".join(LABELS)),
        ("ann_1_labels.csv", "*_labels.csv", "Activity\r\n" + "\r\n".join(LABELS) + "\r\n\r\n"),
        ("y_1.txt", "y_*.txt", "what\n" + "\n".join(LABELS)),
        ("labels.csv", "labels.csv", "".join(f"{i};{x}\n" for i, x in enumerate(LABELS))),
        ("labels.csv", "labels.csv", "t,label,n\n" + "".join(f"1,{x},2\n" for x in LABELS)),
        ("labels.csv", "labels.csv", ",".join(LABELS)),
        ("ann_1.npy", "*.npy", None),
    ],
)
def test_a_file_of_labels_gives_a_recording_for_each_run(source, out, name, template, text):
    csi = write_capture(source, "ann_1.dat", packets=100)
    if text is None:
        np.save(source / name, LABELS)
    else:
        (source / name).write_bytes(text.encode())
    data = prepare(source, out, pattern="{subject}_*", label_file=template)
    assert recordings(data) == [("ann_1.dat" + span, label) for span, label in RUNS]
    np.testing.assert_array_equal(data.load(1)[0].csi, csi[30:75])
    assert (data.index.unused, data.index.companions) == ({}, [name])


def test_a_capture_never_takes_the_labels_of_another(source, out):
    write_capture(source, "ann.dat", packets=100)
    write_capture(source, "ann_again.dat", packets=100)
    (source / "ann.txt").write_text("\n".join(LABELS))
    data = prepare(source, out, label_file="*.txt")
    assert {recording.capture for recording in data.recordings} == {"ann.dat"}
    assert "no label file" in data.index.unused["ann_again.dat"]


def test_each_receiver_is_cut_by_its_own_labels(source, out):
    early, late = write_capture(source, "t_1.dat", 100), write_capture(source, "t_2.dat", 80)
    (source / "t_1.txt").write_text("x\n" * 60 + "y\n" * 40)
    (source / "t_2.txt").write_text("x\n" * 40 + "y\n" * 40)
    arguments = {"pattern": "t_{receiver}.dat", "label_file": "*.txt"}
    data = prepare(source, out, **arguments, window=2)
    assert [label for _, label in recordings(data)] == list("xxyy")
    np.testing.assert_array_equal([c.csi for c in data.load(2)], [early[60:80], late[40:60]])
    (source / "t_2.txt").write_text("y\n" * 40 + "x\n" * 40)
    with pytest.raises(InputError, match="different sequences of labels"):
        prepare(source, out, **arguments)
    (source / "t_2.txt").unlink()
    (source / "t_1.txt").rename(source / "t.txt")
    np.testing.assert_array_equal(prepare(source, out, **arguments).load(1)[1].csi, late[60:])


def test_numbers_from_savetxt_name_classes_and_nan_names_none(source, out):
    write_capture(source, "a.dat", packets=100)
    np.savetxt(source / "a.txt", np.repeat([12, np.nan, 0], [20, 10, 70]))
    data = prepare(source, out, label_file="*.txt")
    assert recordings(data) == [("a.dat#0-2", "12"), ("a.dat#3-10", "0")]


def test_a_class_called_activity_is_no_heading(source, out):
    write_capture(source, "a.dat", packets=100)
    (source / "a.txt").write_text("empty\n" * 10 + "activity\n" * 90)
    data = prepare(source, out, label_file="*.txt")
    assert recordings(data) == [("a.dat#0-1", "empty"), ("a.dat#1-10", "activity")]


def test_a_column_of_labels_gives_runs_and_windows_and_is_no_subcarrier(source, out):
    values = amplitudes(100)
    header = ",".join([*(f"s{i}" for i in range(52)), "what"])
    rows = [",".join([*map(str, row), label]) for row, label in zip(values, LABELS, strict=True)]
    (source / "a.csv").write_text("\n".join([header, *rows]))
    data = prepare(source, out, label_column="what", rate=10)
    assert recordings(data) == [("a.csv" + span, label) for span, label in RUNS]
    np.testing.assert_array_equal(data.load(1)[0].csi[..., 0, 0], values[30:75])
    assert "label_column" not in data.index.read_options
    windows = prepare(source, out, label_column="what", rate=10, window=2)
    assert [name[6:] for name, _ in recordings(windows)] == ["0-2", "3-5", "5-7", "7.5-9.5"]


def test_a_packet_that_the_reader_left_out_never_moves_a_label(source, out):
    values = amplitudes(100)
    values[5] = np.nan
    np.save(source / "a.npy", values)
    (source / "a.txt").write_text("x\n" * 50 + "y\n" * 50)
    data = prepare(source, out, label_file="*.txt", rate=10)
    np.testing.assert_array_equal(data.load(0)[0].csi[-1, :, 0, 0], values[49])
    np.testing.assert_array_equal(data.load(1)[0].csi[0, :, 0, 0], values[51])


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["x"] * 90, "100 usable packets, but there are 90 labels"), (range(100), "no regression")],
)
def test_labels_that_are_not_one_class_for_each_packet_are_refused(source, out, labels, message):
    write_capture(source, "a.dat", packets=100)
    (source / "a.txt").write_text("\n".join(map(str, labels)))
    with pytest.raises(InputError, match=message):
        prepare(source, out, label_file="*.txt")


def test_dozens_of_numbers_are_classes_only_if_that_is_said(source, out):
    for number in range(42):
        write_capture(source, f"{number}.dat")
    with pytest.raises(InputError, match=r"42 different numbers.*`numbered_classes=True`"):
        prepare(source, out, pattern="{label}.dat")
    assert len(prepare(source, out, pattern="{label}.dat", numbered_classes=True)) == 42


@pytest.mark.parametrize("field", ["person", "Subject"])
def test_a_person_under_another_heading_is_not_lost(source, out, field):
    write_capture(source, "ann/x.dat")
    with pytest.raises(InputError, match=f"'{field}' is the person, call it 'subject'"):
        prepare(source, out, pattern=f"{{{field}}}/{{label}}.dat")


def test_real_captures_of_crowds_become_windows(real_data, out):
    data = prepare(real_data / "crowd", out, pattern="{room}/{label}.dat", window=2)
    assert len({recording.capture for recording in data.recordings}) == 12
    assert {recording.label for recording in data.recordings} == set("0124")
    assert 340 <= len(data) <= 372
