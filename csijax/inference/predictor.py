"""Labelling new captures with a saved model."""

import dataclasses
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np

from csijax.captures import Capture, ReadOptions, read
from csijax.captures.tables.matrix import from_array
from csijax.captures.timing import check_duration, check_rate, cut, split_segment, with_rate
from csijax.compiling import host_device
from csijax.config import Config
from csijax.errors import InputError, wrong_type
from csijax.files import PathLike
from csijax.inference.heads.temperature import Temperature
from csijax.inference.model import Model
from csijax.inference.receivers import captures_at, group_files
from csijax.inference.storage import load_model
from csijax.signals.activity import trim
from csijax.signals.pooling import mean_by_owner
from csijax.signals.preprocessing import preprocess

_log = logging.getLogger(__name__)

UNKNOWN = "unknown"
_RECORDINGS_AT_ONCE = 16


@dataclasses.dataclass(frozen=True, eq=False)
class Prediction:
    """The class of one recording.

    Attributes:
        label: One of the classes, or "unknown" if nothing moves in a recording that the model takes
            for a movement. Its confidence is then 0, and all classes are equally likely.
        confidence: The chance that `label` is right, if the recording shows one of the classes.
        probabilities: That chance for each of the predictor's classes.
        raw: The probabilities before the temperature, as a run's predictions.csv has them.
    """

    label: str
    confidence: float
    probabilities: np.ndarray
    raw: np.ndarray


class Predictor:
    """A model with all that lies between it and a file.

    Attributes:
        expected: The input of training, where the model has a record of it.
        temperature: None if there were no held-out predictions to fit one.
    """

    def __init__(self, model: Model, other_hardware: bool = False) -> None:
        self.model, self.classes, self.other_hardware = model, model.classes, other_hardware
        expected, temperature = model.provenance.input, model.head(Temperature)
        self.expected = expected and expected.with_weights(model.config.examples, model.arrays)
        self.temperature = temperature.value if temperature else None

    def __call__(self, recording: Any, rate: float | None = None) -> Prediction:
        """Labels one recording.

        Args:
            recording: A `Capture`, an array of (time, subcarrier[, rx[, tx]]), or a list with one
                of those for each receiver.
            rate: Packets per second, if there are no timestamps. Default: as in training.
        """
        check_rate(rate)
        given = recording if isinstance(recording, list | tuple) else [recording]
        if not all(isinstance(each, Capture) or np.ndim(each) > 1 for each in given):
            accepted = "a Capture or an array of (time, subcarrier[, rx[, tx]]) for each receiver"
            raise wrong_type("recording", recording, accepted)
        captures = [each if isinstance(each, Capture) else from_array(each) for each in given]
        trimmed = self.trimmed([self.timed(capture, rate or capture.rate) for capture in captures])
        for caution in self.cautions(trimmed):
            _log.warning("The recording may be mislabelled: %s", caution)
        return self.label(trimmed)

    def read(self, path: PathLike, rate: float | None = None, **options: Any) -> Capture:
        """Reads a file, or the segment `FILE#start-end`, as `prepare` read the training data."""
        check_rate(rate)
        file, span = (path, None) if Path(path).exists() else split_segment(os.fspath(path))
        capture = self.timed(read(file, **self.read_options(options)), rate)
        try:
            return cut(capture, span) if span else capture
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def timed(self, capture: Capture, rate: float | None) -> Capture:
        """`capture` with a time for each packet. Without timestamps or `rate`, as in training."""
        trained = self.expected and (self.expected.untimed_rate or self.expected.rate)
        return with_rate(capture, rate or trained or None)[0]

    def read_options(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The options of the training data, overridden by those of `given` that are not None."""
        chosen = {name: value for name, value in given.items() if value is not None}
        stored = self.expected.read_options if self.expected else {}
        return {n: tuple(v) if isinstance(v, list) else v for n, v in stored.items()} | chosen

    def group(self, files: Iterable[PathLike]) -> list[list[str]]:
        """Lists each recording's files, one for each receiver. A folder stands for all below it."""
        paths = [path for file in files for path in captures_at(file)]
        if self.expected is None:
            return [[path] for path in paths]
        return group_files(paths, self.expected.receivers, self.expected.receiver_mark)

    def conform(self, captures: Capture | Sequence[Capture]) -> list[Capture]:
        """The captures with the layout and rate of training. Refuses what the model cannot use."""
        captures = [captures] if isinstance(captures, Capture) else captures
        timed = [self.timed(capture, capture.rate) for capture in captures]
        for capture in timed:
            check_duration(capture)
        return self.expected.conform(timed, self.other_hardware) if self.expected else timed

    def examples(self, captures: Capture | Sequence[Capture]) -> np.ndarray:
        """(example, time, channel) of exactly these packets."""
        with jax.default_device(host_device()):  # as in training
            examples = preprocess(self.model.config.examples, self.conform(captures))
        if examples.shape[1:] != self.model.example_shape:
            raise InputError(
                f"it gives examples of shape {examples.shape[1:]}, and the model takes "
                f"{self.model.example_shape}. Record as for training."
            )
        return examples

    def trimmed(self, captures: Sequence[Capture]) -> Sequence[Capture]:
        """A whole recording cut to its activity, if the training recordings were."""
        return trim(captures) if self.expected and self.expected.trimmed else captures

    def cautions(self, captures: Sequence[Capture]) -> list[str]:
        """Says why the label of a recording that can be used deserves less trust."""
        return list(self.expected.cautions(captures[0])) if self.expected else []

    def label(self, captures: Sequence[Capture]) -> Prediction:
        """Labels exactly these packets."""
        return self._checked(self.from_examples(self.examples(captures)), captures)

    def from_examples(self, examples: np.ndarray) -> Prediction:
        return self.label_all([examples])[0]

    def label_files(
        self, files: Iterable[PathLike], rate: float | None = None, **options: Any
    ) -> Iterator[tuple[str, Prediction | InputError]]:
        """Each recording's first file, and its prediction or the reason why it has none."""
        check_rate(rate)
        ReadOptions(**self.read_options(options))  # A bad option is one error, not one a file.

        def prepared(paths: Sequence[str]) -> tuple[Sequence[Capture], np.ndarray] | InputError:
            where = ""  # An error in reading names its file already.
            try:
                read = [self.read(path, rate, **options) for path in paths]
                where = f"{paths[0]}: "
                captures = self.trimmed(read)
                examples = self.examples(captures)
            except InputError as error:
                return InputError(f"{where}{error}")
            for caution in self.cautions(captures):
                _log.warning("%s%s", where, caution)
            return captures, examples

        groups = self.group(files)
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
            for start in range(0, len(groups), _RECORDINGS_AT_ONCE):
                part = groups[start : start + _RECORDINGS_AT_ONCE]
                cuts = list(pool.map(prepared, part))
                labels = iter(self.label_all([each[1] for each in cuts if isinstance(each, tuple)]))
                for paths, each in zip(part, cuts, strict=True):
                    if isinstance(each, InputError):
                        yield paths[0], each
                    else:
                        yield paths[0], self._checked(next(labels), each[0])

    def label_all(self, recordings: Sequence[np.ndarray]) -> list[Prediction]:
        """Labels the examples of each of several recordings, in shared batches."""
        owners = np.repeat(np.arange(len(recordings)), list(map(len, recordings)))
        scores = self.model.log_probabilities([one for examples in recordings for one in examples])
        predictions = []
        for raw in mean_by_owner(np.exp(scores), owners):
            probabilities, best = self.model.adjust_recording(raw), raw.argmax()
            confidence = float(probabilities[best])
            predictions.append(Prediction(self.classes[best], confidence, probabilities, raw))
        return predictions

    def _checked(self, prediction: Prediction, captures: Sequence[Capture]) -> Prediction:
        if not any(head.rejects(captures, prediction.label) for head in self.model.heads):
            return prediction
        even = np.full(len(self.classes), 1 / len(self.classes))
        return Prediction(UNKNOWN, 0.0, even, prediction.raw)


PredictorLike = Predictor | PathLike


def load_predictor(
    run: PredictorLike,
    fold: int | None = None,
    config: Config | PathLike | None = None,
    other_hardware: bool = False,
) -> Predictor:
    """The predictor of a run. See `load_model` for `fold` and `config`.

    Args:
        other_hardware: Try captures from hardware that the model was not trained on.
    """
    if isinstance(run, Predictor):
        return Predictor(run.model, other_hardware or run.other_hardware)
    if not isinstance(run, str | os.PathLike):
        raise wrong_type(
            "run", run, "a run's folder, or a Predictor such as `train(...).predictor`"
        )
    return Predictor(load_model(run, fold, config), other_hardware)


def predict(
    run: PredictorLike,
    files: PathLike | Iterable[PathLike],
    *,
    rate: float | None = None,
    fold: int | None = None,
    config: Config | PathLike | None = None,
    other_hardware: bool = False,
    **options: Any,
) -> dict[str, Prediction]:
    """The prediction for each recording, by its first file, in the order given.

    A file that cannot be used is logged and left out.

    Args:
        run: The folder that `train` or `calibrate` wrote, or a `Predictor`.
        files: Captures, or folders of them.
        rate: Packets per second in files that have no timestamps. Default: as in training.
        **options: Passed to `csijax.read`. Default: as in training.

    Raises:
        InputError: No file could be used.
    """
    predictor = load_predictor(run, fold, config, other_hardware)
    paths = list(files) if isinstance(files, Iterable) and not isinstance(files, str) else [files]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise wrong_type("files", files, "paths (for an array, call what `load_predictor` gives)")
    outcomes = dict(predictor.label_files(paths, rate, **options))
    errors = [str(outcome) for outcome in outcomes.values() if isinstance(outcome, InputError)]
    if errors and len(errors) == len(outcomes):
        raise InputError("\n".join(errors))
    for error in errors:
        _log.warning("%s", error)
    return {name: each for name, each in outcomes.items() if isinstance(each, Prediction)}
