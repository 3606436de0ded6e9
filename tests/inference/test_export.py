import dataclasses
import json
import re
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest
import safetensors.numpy

from csijax import Capture, read
from csijax.cli.main import main
from csijax.inference.expected_input import CaptureKind
from csijax.inference.export import PLATFORMS, export_predictor, score_packets
from csijax.inference.predictor import load_predictor
from csijax.signals.examples import Series, Whole, Windows
from csijax.signals.features import Motion
from csijax.signals.gabor import Gabor
from csijax.signals.preprocessing import preprocess
from csijax.signals.spectrograms import Spectrograms
from tests import tiny

MANUAL = Path(__file__).parents[2] / "docs/deployment.md"


def padded(captures):
    """The artefact's arguments for one receiver."""
    longest = max(len(own.csi) for own in captures) + 3
    csi = np.zeros((len(captures), longest, *captures[0].csi.shape[1:]), captures[0].csi.dtype)
    microseconds = np.full(csi.shape[:2], -1, np.int32)
    for row, own in enumerate(captures):
        csi[row, : len(own.csi)] = own.csi
        microseconds[row, : len(own.csi)] = np.round(own.times * 1e6)
    return csi, microseconds


def test_the_manuals_code_gives_the_same_probabilities_without_csijax(
    tiny_run, tiny_captures, tmp_path
):
    main(["export", str(tiny_run), f"--out={tmp_path / 'exported'}"])
    captures = [read(path) for path in sorted(tiny_captures.glob("person1/*_1.dat"))]
    np.savez(tmp_path / "inputs.npz", *padded(captures))
    code = [
        "import sys, numpy; sys.modules['csijax'] = sys.modules['flax'] = None",
        "csi, microseconds = numpy.load('inputs.npz').values()",
        next(
            own
            for own in re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.S)
            if "model.jax" in own
        ),
        "numpy.save('found.npy', probabilities)",
    ]
    subprocess.run([sys.executable, "-c", "\n".join(code)], cwd=tmp_path, check=True)
    predictor = load_predictor(tiny_run)
    expected = [predictor(capture).probabilities for capture in captures]
    np.testing.assert_allclose(np.load(tmp_path / "found.npy"), expected, atol=1e-4)
    description = (tmp_path / "exported/export.json").read_text()
    assert json.loads(description)["classes"] == list(predictor.classes)
    assert json.loads(description)["platforms"] == ["cpu", "cuda", "rocm", "tpu"]
    assert "jax 0.10.0 to" in json.loads(description)["loads_under"]
    assert b"StableHLO_v1.15.0" in (tmp_path / "exported/model.jax").read_bytes()
    assert "person" not in description
    weights = safetensors.numpy.load_file(tmp_path / "exported/weights.safetensors")
    np.testing.assert_equal(weights, dict(predictor.model.arrays))


def damaged(packets, rx, seed=0):
    """A receiver with a stray packet at each end, a pause, and all-zero packets."""
    rng = np.random.default_rng(seed)
    csi = 3 + rng.normal(size=(packets, 4, rx, 2, 2)).astype(np.float32).view(np.complex64)[..., 0]
    csi[[5, 6, 20]] = 0
    steps = rng.integers(20_000, 50_000, packets)
    steps[[1, packets // 2, -1]] = 4_500_000
    return Capture(csi, np.arange(4), steps.cumsum() / 1e6, "array")


def exported_examples(recipe, captures):
    """The mean of the squared examples, through an artefact for any number of packets."""
    kinds = list(map(CaptureKind.of, captures))
    arrays = [array[0] for capture in captures for array in padded([capture])]
    sizes = [f"n{i // 2},..." for i in range(len(arrays))]
    shapes = jax.export.symbolic_args_specs(
        arrays, sizes, constraints=[f"n{i} >= 2" for i in range(len(captures))]
    )
    traced = jax.jit(lambda arrays: score_packets(recipe, jax.numpy.square, kinds, 5, arrays))
    return jax.export.export(traced, platforms=PLATFORMS)(shapes).call(arrays)


PROFILE = np.random.default_rng(0).random((15, 20, 20, 1), np.float32)
PROFILE[3:9] = 0
TWO_RECEIVERS = [damaged(90, 3), damaged(70, 1, seed=1)]


@pytest.mark.parametrize(
    ("recipe", "captures"),
    [
        (Series(count=3, length=90, one_antenna=True), TWO_RECEIVERS),
        (Whole(length=12, channels=30), TWO_RECEIVERS),
        (Windows(seconds=0.5, step=0.2, rate=10, channels=7), TWO_RECEIVERS),
        (Windows(seconds=4, step=0.2, rate=70, channels=7), TWO_RECEIVERS),
        (Spectrograms(channels=9), TWO_RECEIVERS[:1]),
        (Spectrograms(channels=4), [damaged(1200, 1)]),
        (Gabor(length=16, width=4), TWO_RECEIVERS[:1]),
        (Gabor(length=16, width=4), [damaged(1200, 1)]),
        (Motion(phase=False), [damaged(90, 1)]),
        (Motion(), [Capture(PROFILE, np.arange(20), None, "mat", "velocity", 10.0)]),
    ],
)
def test_exported_examples_are_those_of_training(recipe, captures):
    expected = (preprocess(recipe, captures) ** 2).mean(axis=0)
    np.testing.assert_allclose(exported_examples(recipe, captures), expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("times", [np.arange(90) / 4, np.arange(90) // 10 + np.arange(90) / 1000])
def test_a_recording_that_is_too_slow_or_mostly_gap_gets_nan(times):
    unusable = dataclasses.replace(damaged(90, 1), timestamps=times)
    assert np.isnan(exported_examples(Whole(), [unusable])).all()


def test_a_config_that_cuts_outside_jax_exports_from_its_examples(
    tiny_folds, tiny_captures, monkeypatch, said
):
    monkeypatch.setattr("csijax.inference.export.Exportable", type("Other", (), {}))
    predictor = load_predictor(tiny_folds[0], 0, tiny.__file__)
    exported, _ = export_predictor(predictor)
    assert "takes examples" in said()
    examples = predictor.examples(read(tiny_captures / "person1/walk_1.dat"))
    for batch in (examples[None], np.stack([examples[:2], examples[1:3]])):
        expected = [predictor.from_examples(own).probabilities for own in batch]
        np.testing.assert_allclose(exported.call(batch), expected, atol=1e-5)
