"""Settings that change how a run uses its machine, and not its result."""

import dataclasses
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.record_writer import masked_crc32c

import csijax
from csijax.datasets import Dataset
from csijax.errors import InputError
from csijax.training import cutting, example_files, progress
from csijax.training.runtime import Runtime
from tests.tiny import get_config, outcome, weights

CONFIG = get_config()


def first_fold(data, workdir, config=CONFIG, **runtime):
    return csijax.crossval(data, workdir, config, fold=0, runtime=Runtime(**runtime))


def test_streaming_gives_the_same_bits(tiny_data, tiny_folds, tmp_path, monkeypatch, said):
    monkeypatch.setattr(cutting, "_RECORDINGS_PER_FILE", 5)
    csijax.crossval(tiny_data, tmp_path, CONFIG, runtime=Runtime(memory_mb=0.01))
    assert "streamed from disk" in said()
    assert all(outcome(tmp_path, fold) == outcome(tiny_folds[0], fold) for fold in range(4))
    assert not list(tmp_path.glob("*examples"))


def test_a_damaged_file_of_examples_is_cut_again(tiny_data, tmp_path):
    def cut(*where):
        examples = cutting.cut_examples(
            Dataset(tiny_data), range(4), list("abab"), CONFIG.examples, *where
        )
        return examples.stack()

    cut(tmp_path / "examples", 0)
    file = tmp_path / "examples/part_0.bin"
    file.write_bytes(file.read_bytes()[::-1])
    assert np.array_equal(cut(tmp_path / "examples", 0), cut())


@given(length=st.integers(1, 9), hop=st.integers(1, 12), channels=st.integers(1, 3))
def test_windows_come_back_from_disk_as_they_were(tmp_path_factory, length, hop, channels):
    signal = np.arange(30 * channels, dtype=np.float32).reshape(30, channels)
    windows = np.lib.stride_tricks.sliding_window_view(signal, length, 0)[::hop].swapaxes(1, 2)
    path = tmp_path_factory.mktemp("examples") / "part"
    example_files.write(path, [windows, windows[::-1]])
    stored = example_files.StoredExamples([path], windows.shape[1:])
    assert np.array_equal(list(stored), [*windows, *windows[::-1]])


def test_a_batch_from_several_files_keeps_its_order_and_notices_a_cut_one(tmp_path):
    examples = np.arange(8 * 6, dtype=np.float32).reshape(8, 3, 2)
    paths = [tmp_path / "first", tmp_path / "second"]
    for path, half in zip(paths, np.split(examples, 2), strict=True):
        example_files.write(path, [half])
    stored, positions = example_files.StoredExamples(paths, (3, 2)), [7, 0, 5, 5, 2]
    assert np.array_equal(stored.stack(positions), examples[positions])
    (tmp_path / "second.bin").write_bytes(examples[4:7].tobytes())
    with pytest.raises(InputError, match=r"second\.bin is damaged"):
        stored.stack(positions)


def test_several_steps_per_dispatch_agree_with_one(tiny_data, tiny_folds, tmp_path):
    first_fold(tiny_data, tmp_path, steps_per_dispatch=4)
    np.testing.assert_allclose(weights(tmp_path), weights(tiny_folds[0]), atol=1e-5)


def test_bfloat16_stays_near_float32_and_keeps_float32_weights(tiny_data, tiny_folds, tmp_path):
    first_fold(tiny_data, tmp_path, dataclasses.replace(CONFIG, precision="bfloat16"))
    difference = np.abs(weights(tmp_path) - weights(tiny_folds[0])).max()
    assert weights(tmp_path).dtype == np.float32 and 0 < difference < 0.01


def test_a_profile_is_written_beside_the_same_result(tiny_data, tiny_folds, tmp_path):
    first_fold(tiny_data, tmp_path, profile=True)
    assert len(list(tmp_path.glob("fold_0/plugins/profile/*/*.xplane.pb"))) == 1
    assert outcome(tmp_path) == outcome(tiny_folds[0])


def test_an_absent_accelerator_is_an_error(tiny_data, tmp_path):
    with pytest.raises(InputError, match=r"asks for a GPU, but JAX uses a CPU.*`cuda`"):
        first_fold(tiny_data, tmp_path / "run", accelerator="gpu")
    assert not (tmp_path / "run").exists()


def test_without_a_terminal_progress_is_plain_lines(tiny_data, tmp_path, monkeypatch, said, capsys):
    monkeypatch.setattr(progress, "_SECONDS_BETWEEN_LINES", 0)
    first_fold(tiny_data, tmp_path)
    assert "on 1 × cpu" in said() and "step 12 of 16" in said() and " left, loss " in said()
    assert "\r" not in capsys.readouterr().err


def test_the_tensorboard_log_holds_the_curve(tiny_folds):
    (log,) = tiny_folds[0].glob("fold_0/events.out.tfevents.*")
    content, logged = log.read_bytes(), {}
    while content:  # a record: its length, a checksum, the event, a checksum
        (length,) = struct.unpack_from("<Q", content)
        for start, end in ((0, 8), (12, 12 + length)):
            assert struct.unpack_from("<I", content, end) == (masked_crc32c(content[start:end]),)
        event, content = Event.FromString(content[12 : 12 + length]), content[16 + length :]
        logged |= {(event.step, value.tag): value.simple_value for value in event.summary.value}
    history = tiny_folds[1]["folds"][0]["history"]
    losses = {step: value for (step, tag), value in logged.items() if tag == "loss"}
    assert losses == pytest.approx({point["step"]: point["loss"] for point in history})
