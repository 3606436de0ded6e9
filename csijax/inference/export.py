"""`export`: a model as files that need JAX and not csijax."""

import dataclasses
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import safetensors.numpy

from csijax.config import Config
from csijax.files import PathLike, staged_folder, write_json
from csijax.inference.expected_input import CaptureKind
from csijax.inference.heads.temperature import tempered
from csijax.inference.model import WEIGHTS_FILE
from csijax.inference.predictor import Predictor, load_predictor
from csijax.inference.traced_examples import Packets, is_traceable, mean_score

_log = logging.getLogger(__name__)

FORMAT_VERSION = 1
ARTEFACT_FILE = "model.jax"
DESCRIPTION_FILE = "export.json"


@dataclasses.dataclass(frozen=True)
class _Input:
    """An argument of the artefact. A size that is a name is free."""

    name: str
    dtype: str
    shape: Sequence[int | str]


def export(
    run: PathLike,
    out: PathLike,
    *,
    fold: int | None = None,
    config: Config | PathLike | None = None,
) -> dict[str, Any]:
    """Writes the weights, the artefact and its description to `out`, a new or empty folder.

    The artefact holds its own weights, and gives each recording the probabilities of `predict`.
    The files hold no name of a person or a recording.

    Returns:
        The content of `out/export.json`.
    """
    predictor = load_predictor(run, fold, config)
    with staged_folder(Path(out)) as folder:
        exported, inputs = export_predictor(predictor)
        (folder / ARTEFACT_FILE).write_bytes(exported.serialize())
        weights = {
            name: np.asarray(own, order="C") for name, own in predictor.scorer.arrays.items()
        }
        (folder / WEIGHTS_FILE).write_bytes(safetensors.numpy.save(weights))
        description = {
            "format_version": FORMAT_VERSION,
            "classes": list(predictor.classes),
            "inputs": inputs,
            **_circumstances(predictor),
            "platforms": list(exported.platforms),
            "jax": jax.__version__,
        }
        write_json(folder / DESCRIPTION_FILE, description)
    return description


def export_predictor(predictor: Predictor) -> tuple[jax.export.Exported, list[dict[str, Any]]]:
    """The artefact, and a description of each of its arguments."""
    model, layouts = predictor.scorer, _layouts(predictor)

    def score(examples: jax.Array) -> jax.Array:
        return jnp.exp(model.forward.log_probabilities(dict(model.arrays), examples))

    def from_packets(arrays: Sequence[jax.Array]) -> jax.Array:
        receivers = [
            Packets(csi, microseconds, layout)
            for csi, microseconds, layout in zip(arrays[::2], arrays[1::2], layouts, strict=True)
        ]
        return mean_score(model.config.examples, receivers, score)

    if layouts and is_traceable(model.config.examples, layouts):
        inputs = [own for i, layout in enumerate(layouts) for own in _packet_inputs(layout, i)]
        one_recording = from_packets
    else:
        _log.warning(
            "This config cuts its examples outside JAX, so the artefact takes examples, as "
            "`Predictor.examples` gives them, and not packets."
        )
        inputs = [_Input("examples", "float32", ["batch", "examples", *model.example_shape])]

        def one_recording(arrays: Sequence[jax.Array]) -> jax.Array:
            return jax.lax.map(lambda example: score(example[None])[0], arrays[0]).mean(axis=0)

    def probabilities(*arrays: jax.Array) -> jax.Array:
        # One at a time, so that no layer meets a symbolic size, and memory stays that of one.
        return tempered(jax.lax.map(one_recording, arrays), predictor.temperature or 1)

    free = {size for own in inputs for size in own.shape if str(size).startswith("packets")}
    scope = jax.export.SymbolicScope([f"{size} >= 2" for size in sorted(free)])
    arguments = [
        jax.ShapeDtypeStruct(
            jax.export.symbolic_shape(",".join(map(str, own.shape)), scope=scope), own.dtype
        )
        for own in inputs
    ]
    return jax.export.export(jax.jit(probabilities))(*arguments), list(map(vars, inputs))


def _layouts(predictor: Predictor) -> list[CaptureKind]:
    """Each receiver's commonest."""
    return [own[0] for own in predictor.expected.layouts] if predictor.expected else []


def _packet_inputs(layout: CaptureKind, receiver: int) -> list[_Input]:
    suffix = f"_{receiver + 1}" if receiver else ""
    sizes = ["batch", f"packets{suffix}"]
    dtype = "complex64" if layout.has_phase else "float32"
    return [
        _Input(f"csi{suffix}", dtype, [*sizes, len(layout.occupied), *layout.antennas]),
        _Input(f"microseconds{suffix}", "int32", sizes),
    ]


def _circumstances(predictor: Predictor) -> dict[str, Any]:
    """What the caller must know to give it captures like those of training."""
    expected = predictor.expected
    if expected is None:
        return {}
    receivers = [
        {"name": name, "kind": layout.kind, "subcarriers": list(layout.occupied)}
        for name, layout in zip(expected.receivers, _layouts(predictor), strict=True)
    ]
    if expected.trimmed:
        _log.warning("The model was trained on trimmed recordings, and the artefact does not trim.")
    return {
        "receivers": receivers,
        "rate": expected.rate,
        "seconds": expected.seconds,
        "trimmed": expected.trimmed,
        "temperature": predictor.temperature,
        "simulated": predictor.model.facts.get("trained_on", {}).get("simulated"),
    }
