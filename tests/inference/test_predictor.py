import csv
import dataclasses
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from csijax import InputError, read
from csijax.cli.main import main
from csijax.inference.predictor import Predictor, load_predictor, predict
from tests import tiny
from tests.captures import synthetic


@pytest.fixture(scope="module")
def predictor(tiny_run):
    return load_predictor(tiny_run)


@pytest.fixture(scope="module")
def files(tiny_run, tiny_captures):
    return [str(tiny_captures / row["recording"]) for row in tiny.predictions(tiny_run)]


def evaluated(run, fold=0):
    return np.array(json.loads((run / f"fold_{fold}/result.json").read_text())["probabilities"])


def test_a_file_gets_the_bits_that_evaluation_gave_alone_or_among_others(
    predictor, files, tiny_run
):
    together = [own.raw for _, own in predictor.label_files(files[::-1])][::-1]
    views = evaluated(tiny_run).reshape(len(files), -1, len(predictor.classes))
    np.testing.assert_array_equal(together, views.mean(axis=1))
    np.testing.assert_array_equal(predictor(read(files[3])).raw, together[3])


def test_so_does_a_config_of_your_own_with_many_examples(tiny_folds, tiny_captures):
    run, _ = tiny_folds
    rows = [row for row in tiny.predictions(run) if row["fold"] == "2"]
    paths = [tiny_captures / row["recording"] for row in rows]
    with pytest.raises(InputError, match="`fold=`"):
        predict(run, paths)
    with pytest.raises(InputError, match="`config=FILE`"):
        predict(run, paths, fold=2)
    found = list(predict(run, paths, fold=2, config=tiny.__file__).values())
    assert [own.label for own in found] == [row["predicted"] for row in rows]
    means = evaluated(run, 2).reshape(len(rows), -1, 3).mean(axis=1)
    np.testing.assert_allclose([own.raw for own in found], means, rtol=1e-12)


def test_the_command_labels_the_rest_when_a_file_is_unusable(
    tiny_run, predictor, files, tmp_path, capsys
):
    (tmp_path / "empty.dat").touch()
    (tmp_path / "other.pcap").write_bytes(synthetic.small_file("nexmon"))
    bad = [str(tmp_path / name) for name in ("empty.dat", "missing.dat", "other.pcap")]
    with pytest.raises(SystemExit, match="Labelled 2 of 5"):
        main(["predict", str(tiny_run), files[4], *bad, files[0], "--probabilities"])
    out, err = capsys.readouterr()
    rows = list(csv.DictReader(io.StringIO(out)))
    assert [row["recording"] for row in rows] == [files[4], files[0]]
    expected = predictor(read(files[4]))
    assert rows[0]["predicted"] == expected.label
    assert rows[0]["confidence"] == rows[0][f"p({expected.label})"] == f"{expected.confidence:.4f}"
    assert all(name in err for name in bad)
    assert "(nexmon, 1 rx × 1 tx" in err
    assert "trained on (intel5300, " in err


def test_python_raises_only_if_nothing_could_be_labelled(tiny_run, tmp_path):
    with pytest.raises(InputError, match=r"missing\.dat"):
        predict(tiny_run, tmp_path / "missing.dat")


def test_an_array_of_the_same_packets_gets_the_rate_of_training(predictor, files, tmp_path):
    capture = read(files[0])
    np.save(tmp_path / "packets.npy", capture.csi)
    loaded = predictor.read(tmp_path / "packets.npy")
    assert loaded.rate == predictor.expected.rate
    np.testing.assert_allclose(predictor(loaded).raw, predictor(capture).raw, atol=0.05)


def test_a_predictor_takes_arrays(predictor, files):
    capture = read(files[0])
    expected = predictor(
        dataclasses.replace(capture, timestamps=None, rate=predictor.expected.rate)
    )
    for given in (capture.csi, [capture.csi], capture.csi[..., 0]):
        np.testing.assert_allclose(predictor(given).raw, expected.raw, atol=1e-6)
    doubled = predictor(capture.csi.repeat(2, axis=0), rate=2 * predictor.expected.rate)
    np.testing.assert_allclose(doubled.raw, expected.raw, atol=0.05)
    with pytest.raises(InputError, match="a Capture or an array"):
        predictor(files[0])


def test_a_folder_stands_for_its_captures(tiny_run, predictor, files, tmp_path, capsys):
    (tmp_path / "deeper").mkdir()
    copies = [str(tmp_path / name) for name in ("deeper/a.dat", "w2.dat", "w10.dat")]
    for source, copy in zip(files, copies, strict=False):
        shutil.copy(source, copy)
    for name in ("Annotation_w2.csv", "README.md", "labels.csv", "room.JPG", ".DS_Store"):
        (tmp_path / name).write_text("walk\n" * 50)
    main(["predict", str(tiny_run), str(tmp_path)])
    out, err = capsys.readouterr()
    rows = [(row["recording"], row["predicted"]) for row in csv.DictReader(io.StringIO(out))]
    assert rows == [(copy, predictor(read(copy)).label) for copy in copies]
    assert "Annotation_w2.csv" in err
    (tmp_path / "damaged.dat").write_bytes(bytes(500))
    with pytest.raises(SystemExit, match="Labelled 3 of 4"):
        main(["predict", str(tiny_run), str(tmp_path)])


def test_a_folder_of_several_receivers_is_grouped(predictor, tmp_path):
    two = dataclasses.replace(predictor.expected, receivers=["1", "2"], receiver_mark="r")
    names = ["w-1-r1.dat", "w-1-r2.dat", "w-2-r1.dat", "w-2-r2.dat"]
    for name in [*names, "annotation-1-r1.csv", "annotation-1-r2.csv"]:
        (tmp_path / name).touch()
    groups = Predictor(predictor.model.with_provenance(input=two)).group([tmp_path])
    assert [[Path(path).name for path in group] for group in groups] == [names[:2], names[2:]]


def test_a_model_that_format_1_calibrated_predicts_what_it_did():
    tests = Path(__file__).parents[1]
    predictor = load_predictor(tests / "inference/calibrated_1")
    prediction = predictor(read(tests / "stored/1/walk_1.dat"))
    np.testing.assert_allclose(prediction.raw, [0.99756145, 0.00243856], atol=1e-4)
    np.testing.assert_allclose(prediction.probabilities, [0.84133577, 0.15866423], atol=1e-4)
    assert predictor.model.provenance.calibrated_on.people == ["person3"]


def test_another_rate_is_resampled(predictor, files, said):
    capture = read(files[0])
    times = np.linspace(0, capture.times[-1], 3 * len(capture.csi) - 2)
    nearest = np.abs(times[:, None] - capture.times).argmin(axis=1)
    fast = dataclasses.replace(capture, csi=capture.csi[nearest], timestamps=times)
    (fitted,) = predictor.conform(fast)
    assert len(fitted.csi) == pytest.approx(len(capture.csi), rel=0.03)
    np.testing.assert_allclose(predictor(fast).raw, predictor(capture).raw, atol=0.05)


def test_a_segment_is_named_as_prepare_names_it(predictor, files):
    times = read(files[0]).times
    assert len(predictor.read(f"{files[0]}#1-2.5").csi) == ((times >= 1) & (times < 2.5)).sum()
    with pytest.raises(InputError, match="#50-end: the capture ends"):
        predictor.read(f"{files[0]}#50-end")


def test_a_copied_model_predicts_without_the_data_and_checkpoint_libraries(
    tiny_run, predictor, files, tmp_path
):
    shutil.copytree(tiny_run / "model", tmp_path / "model")
    code = (
        "import sys; from csijax.cli.main import main; main(sys.argv[1:]);"
        "print(*{name.partition('.')[0] for name in sys.modules})"
    )
    command = [sys.executable, "-c", code, "predict", "model", files[0]]
    for _ in range(2):  # The second finds its programs in the cache.
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    _, row, modules = done.stdout.splitlines()
    assert row.endswith(f",{predictor(read(files[0])).confidence:.4f}")
    assert "jax" in modules.split() and "flax" not in modules.split()
    training = {"grain", "tensorflow_datasets", "array_record", "orbax", "tensorboardX"}
    assert not training & set(modules.split())
