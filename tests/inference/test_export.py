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
from csijax.inference.export import export_predictor
from csijax.inference.predictor import load_predictor
from csijax.inference.traced_examples import Packets, mean_score
from csijax.signals.examples import Series, Whole, Windows
from tests import tiny

MANUAL = Path(__file__).parents[2] / "docs/predicting.md"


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
    assert "person" not in description
    weights = safetensors.numpy.load_file(tmp_path / "exported/weights.safetensors")
    np.testing.assert_equal(weights, dict(predictor.model.arrays))


@pytest.mark.parametrize(
    "examples",
    [
        Series(count=5, length=16),
        Series(count=3, length=90, one_antenna=True),
        Whole(length=12, channels=30),
        Windows(seconds=0.5, step=0.2, rate=10, channels=7),
        Windows(seconds=3, step=0.2, rate=70, channels=7),
    ],
)
def test_examples_cut_in_jax_are_those_of_training(examples):
    rng = np.random.default_rng(0)

    def receiver(packets, rx):
        csi = rng.normal(size=(packets, 4, rx, 2, 2)).astype(np.float32).view(np.complex64)[..., 0]
        times = rng.integers(10_000, 50_000, packets).cumsum() / 1e6
        return Capture(csi, np.arange(4), times, "array")

    captures = [receiver(60, 3), receiver(45, 1)]

    def traced(arrays):
        receivers = [
            Packets(c[0], m[0], CaptureKind.of(own))
            for (c, m), own in zip(arrays, captures, strict=True)
        ]
        return mean_score(examples, receivers, lambda signals: signals**2)

    found = jax.jit(traced)([padded([own]) for own in captures])
    np.testing.assert_allclose(found, (examples(captures) ** 2).mean(axis=0), atol=1e-3)


def test_a_config_that_cuts_outside_jax_exports_from_its_examples(
    tiny_folds, tiny_captures, monkeypatch, said
):
    monkeypatch.setattr("csijax.inference.export.is_traceable", lambda *_: False)
    predictor = load_predictor(tiny_folds[0], 0, tiny.__file__)
    exported, _ = export_predictor(predictor)
    assert "takes examples" in said()
    examples = predictor.examples(read(tiny_captures / "person1/walk_1.dat"))
    for batch in (examples[None], np.stack([examples[:2], examples[1:3]])):
        expected = [predictor.from_examples(own).probabilities for own in batch]
        np.testing.assert_allclose(exported.call(batch), expected, atol=1e-5)
