"""`export`: a model as files that need JAX and not csijax."""

import dataclasses
import functools
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from csijax.captures.gaps import close_gaps, holds_signal
from csijax.config import Config
from csijax.errors import InputError
from csijax.files import PathLike, staged_folder, write_json
from csijax.inference.expected_input import CaptureKind
from csijax.inference.heads import Head
from csijax.inference.heads.adaptation import Adaptation
from csijax.inference.model import Model
from csijax.inference.predictor import Predictor, PredictorLike, load_predictor
from csijax.inference.storage import WEIGHTS_FILE, serialize_arrays
from csijax.models.architecture import is_scikit_learn
from csijax.signals.examples import Exportable
from csijax.signals.streams import longest_span
from csijax.signals.tracing import PaddedPackets

_log = logging.getLogger(__name__)

FORMAT_VERSION = 1
ARTEFACT_FILE = "model.jax"
DESCRIPTION_FILE = "export.json"
PLATFORMS = ("cpu", "cuda", "rocm", "tpu")
OLDEST_JAX = "0.10.0"
_OLDEST_STABLEHLO = "1.15.0"  # which that JAX reads

_Score = Callable[[jax.Array], jax.Array]


@dataclasses.dataclass(frozen=True)
class _Input:
    """An argument of the artefact. A size that is a name is free."""

    name: str
    dtype: str
    shape: Sequence[int | str]


def export(
    run: PredictorLike,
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
    if is_scikit_learn(predictor.model.config.model):
        raise InputError("A scikit-learn classifier is not written in JAX, and cannot be exported.")
    with staged_folder(Path(out)) as folder:
        exported, inputs = export_predictor(predictor)
        exported, oldest_jax = _for_older_jax(exported)
        (folder / ARTEFACT_FILE).write_bytes(exported.serialize())
        (folder / WEIGHTS_FILE).write_bytes(serialize_arrays(_weights(predictor.model)))
        description = {
            "format_version": FORMAT_VERSION,
            "classes": list(predictor.classes),
            "inputs": inputs,
            **_circumstances(predictor),
            "platforms": list(exported.platforms),
            "jax": jax.__version__,
            "loads_under": f"jax {oldest_jax} to {jax.__version__}, and the releases of the six "
            "months after that",
        }
        write_json(folder / DESCRIPTION_FILE, description)
    return description


def export_predictor(predictor: Predictor) -> tuple[jax.export.Exported, list[dict[str, Any]]]:
    """The artefact, and a description of each of its arguments."""
    model, kinds = predictor.model, _kinds(predictor)
    recipe, expected = model.config.examples, predictor.expected

    def score(examples: jax.Array) -> jax.Array:
        return jnp.exp(model.forward.score(model.heads, dict(model.arrays), examples))

    # A subclass that replaces `__call__` cuts its examples in a way that `cut` does not tell.
    if expected and isinstance(recipe, Exportable) and type(recipe).__call__ is Exportable.__call__:
        inputs = [one for number, kind in enumerate(kinds) for one in _packet_inputs(kind, number)]
        one_recording = functools.partial(score_packets, recipe, score, kinds, expected.lowest_rate)
    else:
        _log.warning(
            "This config cuts its examples outside JAX, so the artefact takes examples, as "
            "`Predictor.examples` gives them, and not packets."
        )
        inputs = [_Input("examples", "float32", ["batch", "examples", *model.example_shape])]
        one_recording = functools.partial(_score_examples, score)

    def probabilities(*arrays: jax.Array) -> jax.Array:
        # One at a time, so that no layer meets a symbolic size, and memory stays that of one.
        return model.adjust_recording(jax.lax.map(one_recording, arrays))

    free = {size for one in inputs for size in one.shape if str(size).startswith("packets")}
    scope = jax.export.SymbolicScope([f"{size} >= 2" for size in sorted(free)])
    arguments = [
        jax.ShapeDtypeStruct(
            jax.export.symbolic_shape(",".join(map(str, one.shape)), scope=scope), one.dtype
        )
        for one in inputs
    ]
    with jax.default_matmul_precision("highest"):  # Accelerators would round more than a CPU.
        exported = jax.export.export(jax.jit(probabilities), platforms=PLATFORMS)(*arguments)
    return exported, list(map(vars, inputs))


def _for_older_jax(exported: jax.export.Exported) -> tuple[jax.export.Exported, str]:
    """The artefact in an older StableHLO if it can be, and the oldest JAX that then loads it.

    JAX itself writes a StableHLO that is only four weeks old.
    """
    with mlir.make_ir_context():
        module = ir.Module.parse(exported.mlir_module())
        try:
            code = stablehlo.serialize_portable_artifact(module, _OLDEST_STABLEHLO, True)
        except ValueError:  # A user's network has a newer operation.
            return exported, jax.__version__
    return dataclasses.replace(exported, mlir_module_serialized=code), OLDEST_JAX


def score_packets(
    recipe: Exportable,
    score: _Score,
    kinds: Sequence[CaptureKind],
    lowest_rate: float,
    arrays: Sequence[jax.Array],
) -> jax.Array:
    """The mean score of one recording's examples, or NaN if it is mostly gap or too slow.

    Args:
        arrays: Each receiver's `csi` and `microseconds`, in turn.
    """
    receivers, is_usable = [], jnp.array(True)
    for kind, csi, microseconds in zip(kinds, arrays[::2], arrays[1::2], strict=True):
        is_packet = microseconds >= 0
        count, times = is_packet.sum(), jnp.where(is_packet, microseconds, microseconds.max())
        if kind.quantity == "channel":
            order, count, times, is_mostly_gap = close_gaps(times, is_packet & holds_signal(csi))
            csi, is_usable = csi[order], is_usable & ~is_mostly_gap
        is_usable &= times[-1] > 0
        subcarriers = np.array(kind.occupied)
        receivers.append(PaddedPackets(csi, times, count, subcarriers, kind.quantity, lowest_rate))
    first = receivers[0]
    is_usable &= first.count - 1 >= lowest_rate / first.second * longest_span(receivers)
    return jnp.where(is_usable, recipe.mean_score(receivers, score), jnp.nan)


def _weights(model: Model) -> dict[str, np.ndarray]:
    """Gives the classifier's arrays and those of any adaptation, which name nobody."""
    adaptation = vars(model.head(Adaptation) or Head()).items()
    added = {f"adaptation/{n}": value for n, value in adaptation if isinstance(value, np.ndarray)}
    return {**model.arrays, **added}


def _score_examples(score: _Score, arrays: Sequence[jax.Array]) -> jax.Array:
    return jax.lax.map(lambda example: score(example[None])[0], arrays[0]).mean(axis=0)


def _kinds(predictor: Predictor) -> list[CaptureKind]:
    """Each receiver's commonest."""
    return [kinds[0] for kinds in predictor.expected.layouts] if predictor.expected else []


def _packet_inputs(kind: CaptureKind, receiver: int) -> list[_Input]:
    suffix = f"_{receiver + 1}" if receiver else ""
    sizes = ["batch", f"packets{suffix}"]
    dtype = "complex64" if kind.has_phase else "float32"
    return [
        _Input(f"csi{suffix}", dtype, [*sizes, len(kind.occupied), *kind.antennas]),
        _Input(f"microseconds{suffix}", "int32", sizes),
    ]


def _circumstances(predictor: Predictor) -> dict[str, Any]:
    """What the caller must know to give it captures like those of training."""
    expected = predictor.expected
    if expected is None:
        return {}
    receivers = [
        {"name": name, "kind": kind.kind, "subcarriers": list(kind.occupied)}
        for name, kind in zip(expected.receivers, _kinds(predictor), strict=True)
    ]
    if expected.trimmed:
        _log.warning("The model was trained on trimmed recordings, and the artefact does not trim.")
    return {
        "receivers": receivers,
        "rate": expected.rate,
        "lowest_rate": expected.lowest_rate,
        "seconds": expected.seconds,
        "trimmed": expected.trimmed,
        "temperature": predictor.temperature,
        "simulated": predictor.model.provenance.simulated,
    }
