import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import csijax
from csijax.datasets import Dataset, prepare
from csijax.datasets import reading as batches
from csijax.datasets.storage import shards
from csijax.datasets.storage.index import INDEX_FILE
from csijax.datasets.storage.staging import staged
from csijax.errors import InputError
from tests.datasets.files import (
    amplitudes,
    write_amplitudes,
    write_capture,
    write_captures,
    write_manifest,
)

PATTERN = "{subject}/{label}_*"


@pytest.fixture
def data(source, out):
    write_captures(source, "ann/sit_1", "ann/walk_2", "ann/walk_10", "bob/walk_1")
    return prepare(source, out, pattern=PATTERN)


def names(data):
    return [recording.name for recording in data.recordings]


def test_signals_come_back_as_recorded_in_any_thread(source, data):
    assert names(data) == ["ann/sit_1", "ann/walk_2", "ann/walk_10", "bob/walk_1"]
    with ThreadPoolExecutor(4) as pool:
        loaded = list(pool.map(data.load, [0, 1, 2, 3] * 5))
    for name, (stored,) in zip(names(data) * 5, loaded, strict=True):
        np.testing.assert_equal(vars(stored), vars(csijax.read(source / name)))
        assert stored.csi.dtype == np.complex64


def test_tfds_opens_it_without_csijax_whatever_people_are_called(source, out):
    people = ["all", "A. Ng", "A, Ng", "李雷", "अनिल", "x-00001"]
    csi = [write_capture(source, f"{i}.dat") for i in range(len(people))]
    amplitudes = write_amplitudes(source, "table.csv")
    rows = [f'{i}.dat,"{person}",walk,lab' for i, person in enumerate(people)]
    manifest = write_manifest(source, "path,subject,label,room", *rows, "table.csv,z,sit,")
    prepare(source, out, manifest=manifest, rate=50)
    script = """if True:
        import json, sys, tensorflow_datasets as tfds
        splits = tfds.builder_from_directory(sys.argv[1]).as_data_source()
        examples = [example for split in splits.values() for example in split]
        assert len(splits) == len(examples) and not {"csijax", "tensorflow"} & set(sys.modules)
        plain = lambda x: x.decode() if type(x) is bytes else x.tolist()
        print(json.dumps(examples, default=plain))
    """
    printed = subprocess.run(
        [sys.executable, "-c", script, out], check=True, stdout=subprocess.PIPE
    )
    examples = {example["subject"]: example for example in json.loads(printed.stdout)}
    for person, values in zip(people, csi, strict=True):
        receiver = examples[person]["receivers"]["0"]
        np.testing.assert_array_equal(np.array(receiver["csi"]) @ [1, 1j], values)
        assert receiver["timestamps"][1] == pytest.approx(1234.667891, abs=1e-9)
        assert json.loads(examples[person]["metadata"]) == {"room": "lab"}
    table = examples["z"]["receivers"]["0"]
    np.testing.assert_array_equal(np.squeeze(table["csi"]), amplitudes)
    assert (table["rate"], table["timestamps"]) == (50, [])


def test_workers_give_the_same_dataset_from_a_script_with_no_main_guard(source, tmp_path, data):
    (tmp_path / "script.py").write_text(
        "import joblib\n"
        "from csijax.datasets import reading as batches, prepare\n"
        "joblib.cpu_count, batches._BYTES_PER_WORKER = lambda: 2, 1\n"
        f"print(prepare('source', 'parallel', pattern={PATTERN!r}).fingerprint)\n"
    )
    run = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout.split() == [data.fingerprint], run.stderr
    assert Dataset(tmp_path / "parallel").index == data.index


def test_a_person_may_span_shards_of_which_some_end_up_empty(source, out, monkeypatch):
    monkeypatch.setattr(batches, "_MIN_BATCH_BYTES", 1)
    write_captures(source, "a/x_1", "a/x_4")
    (source / "a/x_2").touch()
    shutil.copy(source / "a/x_1", source / "a/x_3")
    data = prepare(source, out, pattern=PATTERN)
    assert sorted(path.name for path in out.glob("*array_record*")) == [
        "csijax-a.array_record-00000-of-00002",
        "csijax-a.array_record-00001-of-00002",
    ]
    np.testing.assert_array_equal(data.load(1)[0].csi, csijax.read(source / "a/x_4").csi)


def test_it_can_be_moved_and_names_no_folder(source, out, tmp_path):
    write_captures(source, "a/x_1")
    (source / "a/x_2").write_bytes(b"")
    prepare(source, out, pattern=PATTERN)
    moved = out.rename(tmp_path / "elsewhere")
    assert len(Dataset(moved).load(0)[0].csi) == 20
    assert not any(os.fsencode(tmp_path) in path.read_bytes() for path in moved.iterdir())


def test_the_fingerprint_follows_values_labels_and_rate(source, out):
    def fingerprint(pattern=PATTERN, rate=50):
        return prepare(source, out, pattern=pattern, rate=rate).fingerprint

    write_amplitudes(source, "a/x_1")
    seen = [fingerprint(), fingerprint(rate=51), fingerprint("{label}/{subject}_*")]
    assert fingerprint() == seen[0]
    write_amplitudes(source, "a/x_1", packets=201)
    assert len({*seen, fingerprint()}) == 4


def test_an_assumed_rate_is_said_once(source, out, messages):
    write_amplitudes(source, "a/x_1")
    write_amplitudes(source, "a/x_2")
    assert prepare(source, out, pattern=PATTERN).load(1)[0].rate == 100
    assert messages.text.count("100 Hz") == 1


def test_every_file_is_used_or_named(source, out, messages):
    write_captures(source, "a/x_1", "stray.dat")
    (source / "a/x_empty").touch()
    (source / "a/x_link").symlink_to("nowhere")
    (source / "a/._x_1").write_bytes(b"resource fork")
    (source / "a/loop").symlink_to(source)
    os.mkfifo(source / "a/x_pipe")
    data = prepare(source, out, pattern=PATTERN)
    assert names(data) == ["a/x_1"]
    assert set(data.index.unused) == {"stray.dat", "a/x_empty", "a/x_link", "a/x_pipe"}
    assert all(name in messages.text for name in data.index.unused)
    assert data.index.companions == ["a/._x_1", "a/loop"]


def test_spellings_of_a_person_are_one_person(source, out):
    write_captures(source, "Anna/x_1", "Anna/x_2", "anna /X_3")
    data = prepare(source, out, pattern=PATTERN)
    assert [(r.subject, r.label) for r in data.recordings] == [("Anna", "x")] * 3


@pytest.mark.parametrize(("copy", "disputed"), [("a/x_2", False), ("b/x_2", True), ("a/y_2", True)])
def test_a_copy_counts_once(source, out, messages, copy, disputed):
    write_captures(source, "a/x_1", "a/x_3", "b/x_1")
    shutil.copy(source / "a/x_1", source / copy)
    data = prepare(source, out, pattern=PATTERN)
    assert names(data) == ["a/x_1", "a/x_3", "b/x_1"]
    (group,) = data.copies
    assert [r.name for r in group.recordings] == ["a/x_1", copy]
    assert ("different people or classes" in messages.text) == disputed
    assert copy in messages.text
    for i, name in enumerate(names(data)):
        np.testing.assert_array_equal(data.load(i)[0].csi, csijax.read(source / name).csi)


def test_a_recording_that_lacks_a_receiver_is_left_out(source, out):
    takes = {"good": "2 10", "extra": "1 2 10", "missing": "10", "empty": "2 10"}
    write_captures(source, *(f"a/x_{t}_r{r}" for t, rs in takes.items() for r in rs.split()))
    (source / "a/x_empty_r10").write_bytes(b"")
    data = prepare(source, out, pattern="{subject}/{label}_*_r{receiver}")
    assert (names(data), data.index.receivers) == (["a/x_extra_r2", "a/x_good_r2"], ["2", "10"])
    np.testing.assert_array_equal(data.load(0)[1].csi, csijax.read(source / "a/x_extra_r10").csi)
    assert set(data.index.unused) == {
        "a/x_extra_r1",
        "a/x_missing_r10",
        "a/x_empty_r2",
        "a/x_empty_r10",
    }


def test_an_oversized_recording_is_left_out(source, out, monkeypatch):
    monkeypatch.setattr(batches, "MAX_RECORDING_BYTES", 1000)
    with pytest.raises(InputError, match="cut it into shorter"):
        prepare(write_captures(source, "a/x_1"), out, pattern=PATTERN)
    assert not out.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Say who did what"),
        ({"pattern": PATTERN, "dataset": "wiar"}, "only one of `dataset=` and `pattern=`"),
        ({"dataset": "wair"}, "Did you mean 'wiar'"),
        ({"pattern": PATTERN, "rate": float("nan")}, "`rate=`"),
        ({"pattern": "{subject}/{label}.csv"}, "no usable recording(.|\n)*ann/sit_1"),
        ({"manifest": "absent.csv"}, "absent.csv does not exist"),
    ],
)
def test_a_refusal_leaves_the_earlier_dataset_whole(source, out, data, arguments, message):
    before = sorted(out.iterdir())
    with pytest.raises(InputError, match=message):
        prepare(source, out, **arguments)
    assert sorted(out.iterdir()) == before
    assert Dataset(out).load(3)


def test_an_interruption_leaves_the_earlier_dataset_whole(source, out, data, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(shards, "write_tfds_metadata", interrupt)
    with pytest.raises(KeyboardInterrupt):
        prepare(source, out, pattern="{label}/{subject}_*")
    assert Dataset(out).index == data.index
    assert all(data.load(i) for i in range(4))


def test_a_failed_write_is_a_message_and_leaves_the_earlier_dataset_whole(source, out, data):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    write_capture(source, "ann/long_1", packets=20_000)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, limits[1]))
    try:
        with pytest.raises(OSError, match="Cannot write"):
            prepare(source, out, pattern=PATTERN)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert Dataset(out).index == data.index


def test_replacing_removes_old_shards_and_abandoned_work_but_nothing_else(source, out, data):
    (out / "notes.txt").write_text("mine")
    (out / ".csijax-preparing-killed").mkdir()
    shutil.rmtree(source / "bob")
    prepare(source, out, pattern=PATTERN)
    assert {path.name for path in out.iterdir()} == {
        "csijax-ann.array_record-00000-of-00001",
        "csijax-sketches.npz",
        "dataset_info.json",
        "features.json",
        "notes.txt",
        INDEX_FILE,
    }


def test_another_folder_is_never_written_to(source):
    write_captures(source, "a/x_1")
    for out, message in [(source, "is not a prepared dataset"), (source / "a/x_1", "is a file")]:
        with pytest.raises(InputError, match=message):
            prepare(source, out, pattern=PATTERN)
    assert [path.name for path in source.rglob("*")] == ["a", "x_1"]


def test_two_writers_cannot_share_a_folder(source, out):
    write_captures(source, "a/x_1")
    with pytest.raises(InputError, match="Another `prepare`"), staged(out):
        prepare(source, out, pattern=PATTERN)


def test_a_dataset_inside_its_source_is_not_read_as_captures(source):
    write_captures(source, "a/x_1")
    for _ in range(2):
        assert not prepare(source, source / "data", pattern=PATTERN).index.unused


@pytest.mark.parametrize("damage", ["flip", "cut", "delete", "swap"])
def test_a_damaged_shard_is_named(out, data, damage):
    shard, other = sorted(out.glob("*array_record*"), reverse=True)
    content = bytearray(shard.read_bytes())
    if damage == "delete":
        shard.unlink()
    else:
        content[1000] ^= damage == "flip"
        shard.write_bytes(
            {"flip": content, "cut": content[:900], "swap": other.read_bytes()}[damage]
        )
    with pytest.raises(InputError, match=shard.name):
        data.load(3)


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format_version": 3}', "version 3.*Upgrade"), ('{"format_v', "damaged"), ("[]", "damaged")],
)
def test_a_newer_or_damaged_index_is_refused(out, data, text, message):
    (out / INDEX_FILE).write_text(text)
    with pytest.raises(InputError, match=message):
        Dataset(out)


def test_a_folder_of_captures_is_no_dataset(source):
    with pytest.raises(InputError, match="csijax prepare"):
        Dataset(source)


def test_files_that_only_resemble_a_datasets_are_never_removed(source, out, data, tmp_path):
    backup = out / "csijax-ann.array_record-00000-of-00001.bak"
    backup.write_text("mine")
    prepare(source, out, pattern=PATTERN)
    other = tmp_path / "other"
    other.mkdir()
    shutil.copy(backup.with_suffix(""), other)
    (other / "features.json").write_text("mine")
    with pytest.raises(InputError, match="not a prepared dataset"):
        prepare(source, other, pattern=PATTERN)
    assert backup.read_text() == (other / "features.json").read_text() == "mine"


def test_a_prepare_that_was_killed_while_publishing_is_replaced(source, out, data):
    (out / ".csijax-preparing-killed").mkdir()
    (out / INDEX_FILE).rename(out / ".csijax-preparing-killed" / INDEX_FILE)
    assert prepare(source, out, pattern=PATTERN).index == data.index


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_no_worker_outlives_a_killed_prepare(source, tmp_path, signal_number):
    write_captures(source, "a/x_1", "b/x_1")
    (tmp_path / "script.py").write_text(
        "import joblib, time\n"
        "from csijax.datasets import prepare, reading\n"
        "joblib.cpu_count, reading._BYTES_PER_WORKER = lambda: 2, 1\n"
        "reading._read_batch = lambda *_: (print('busy', flush=True), time.sleep(60))\n"
        f"prepare('source', 'out', pattern={PATTERN!r})\n"
    )
    with subprocess.Popen(
        [sys.executable, "script.py"], cwd=tmp_path, stdout=subprocess.PIPE
    ) as run:
        assert run.stdout.readline().startswith(b"busy")
        run.send_signal(signal_number)
        run.communicate(timeout=20)  # The pipe closes only when every worker has ended.


def test_long_lists_and_the_readers_notes_are_summarised(source, out, messages):
    for number in range(30):
        np.save(source / f"x_{number}.npy", np.c_[amplitudes(50, number), np.full(50, 3)])
        (source / f"x_{number}.dat").touch()
    prepare(source, out, pattern="{label}_*", rate=10)
    assert re.search(r"Left out.*\(30 files\)", messages.text)
    assert "and 25 more" in messages.text
    assert len(messages.text.splitlines()) < 15
