"""Labelling new captures with a saved model."""

import dataclasses
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from csijax.captures import Capture, ReadOptions, read
from csijax.captures.timing import Span, check_duration, check_rate, cut, with_rate
from csijax.config import Config
from csijax.errors import InputError
from csijax.files import PathLike
from csijax.inference.expected_input import ExpectedInput
from csijax.inference.heads.adaptation import adapted
from csijax.inference.heads.temperature import tempered
from csijax.inference.model import Model, load_model
from csijax.inference.receivers import group_files
from csijax.signals.activity import trim
from csijax.signals.preprocessing import preprocess

_log = logging.getLogger(__name__)

_SEGMENT = re.compile(r"(.+)#(\d+\.?\d*)-(\d+\.?\d*|end)", re.DOTALL)
_RECORDINGS_AT_ONCE = 16


@dataclasses.dataclass(frozen=True, eq=False)
class Prediction:
    """The class of one recording.

    Attributes:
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
        model: As it was saved.
        scorer: The same, with the adaptation that `calibrate` added, if any, in its forward pass.
        expected: The input of training, where the model has a record of it.
        temperature: None if there were no held-out predictions to fit one.
    """

    def __init__(self, model: Model, other_hardware: bool = False) -> None:
        self.model, self.scorer, self.classes = model, adapted(model), model.classes
        stored = model.facts.get("input")
        self.expected = ExpectedInput.from_facts(stored) if stored else None
        if self.expected:
            self.expected = self.expected.with_weights(model.config.examples, model.arrays)
        self.temperature: float | None = model.facts.get("temperature")
        self._other_hardware = other_hardware

    def __call__(self, captures: Capture | Sequence[Capture]) -> Prediction:
        """Labels one recording: a capture from each receiver."""
        captures = [captures] if isinstance(captures, Capture) else captures
        timed = [self.timed(capture, capture.rate) for capture in captures]
        return self.from_examples(self.examples(self.trimmed(timed)))

    def read(self, path: PathLike, rate: float | None = None, **options: Any) -> Capture:
        """Reads a file, or the segment `FILE#start-end`, as `prepare` read the training data."""
        check_rate(rate)
        segment = None if Path(path).exists() else _SEGMENT.fullmatch(str(path))
        capture = read(segment[1] if segment else path, **self.read_options(options))
        capture = self.timed(capture, rate)
        if not segment:
            return capture
        try:
            return cut(capture, Span(float(segment[2]), float(segment[3].replace("end", "inf"))))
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
        """Each recording's files: one for each receiver."""
        paths = [os.fspath(file) for file in files]
        if self.expected is None:
            return [[path] for path in paths]
        return group_files(paths, self.expected.receivers, self.expected.receiver_mark)

    def conform(self, captures: Capture | Sequence[Capture]) -> list[Capture]:
        """The captures with the layout and rate of training. Refuses what the model cannot use."""
        captures = [captures] if isinstance(captures, Capture) else captures
        timed = [self.timed(capture, capture.rate) for capture in captures]
        for capture in timed:
            check_duration(capture)
        return self.expected.conform(timed, self._other_hardware) if self.expected else timed

    def examples(self, captures: Capture | Sequence[Capture]) -> np.ndarray:
        """(example, time, channel) of exactly these packets."""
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

    def from_examples(self, examples: np.ndarray) -> Prediction:
        return self._prediction(self.scorer.log_probabilities(examples))

    def label_files(
        self, files: Iterable[PathLike], rate: float | None = None, **options: Any
    ) -> Iterator[tuple[str, Prediction | InputError]]:
        """Each recording's first file, and its prediction or the reason why it has none."""
        check_rate(rate)
        ReadOptions(**self.read_options(options))  # A bad option is one error, not one a file.

        def examples_or_error(paths: Sequence[str]) -> np.ndarray | InputError:
            try:
                captures: Sequence[Capture] = [self.read(path, rate, **options) for path in paths]
            except InputError as error:
                return error
            try:
                captures = self.trimmed(captures)
                examples = self.examples(captures)
            except InputError as error:
                return InputError(f"{paths[0]}: {error}")
            for caution in self.expected.cautions(captures[0]) if self.expected else ():
                _log.warning("%s: %s", paths[0], caution)
            return examples

        groups = self.group(files)
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool:
            for start in range(0, len(groups), _RECORDINGS_AT_ONCE):
                part = groups[start : start + _RECORDINGS_AT_ONCE]
                outcomes = self._label_together(list(pool.map(examples_or_error, part)))
                yield from zip((paths[0] for paths in part), outcomes, strict=True)

    def _label_together(
        self, cuts: Sequence[np.ndarray | InputError]
    ) -> Iterator[Prediction | InputError]:
        usable = [own for own in cuts if isinstance(own, np.ndarray)]
        rows = self.scorer.log_probabilities([example for own in usable for example in own])
        parts = iter(np.split(rows, np.cumsum([len(own) for own in usable], dtype=int)))
        for own in cuts:
            yield own if isinstance(own, InputError) else self._prediction(next(parts))

    def _prediction(self, log_probabilities: np.ndarray) -> Prediction:
        raw = np.exp(log_probabilities).mean(axis=0, dtype=np.float64)
        probabilities, best = tempered(raw, self.temperature or 1), raw.argmax()
        return Prediction(self.classes[best], float(probabilities[best]), probabilities, raw)


def load_predictor(
    run: PathLike,
    fold: int | None = None,
    config: Config | PathLike | None = None,
    other_hardware: bool = False,
) -> Predictor:
    """The predictor of a run. See `load_model` for `fold` and `config`.

    Args:
        other_hardware: Try captures from hardware that the model was not trained on.
    """
    return Predictor(load_model(run, fold, config), other_hardware)


def predict(
    run: PathLike,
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
        run: The folder that `train` or `calibrate` wrote.
        rate: Packets per second in files that have no timestamps. Default: as in training.
        **options: Passed to `csijax.read`. Default: as in training.

    Raises:
        InputError: No file could be used.
    """
    predictor = load_predictor(run, fold, config, other_hardware)
    paths = [files] if isinstance(files, str | os.PathLike) else files
    outcomes = dict(predictor.label_files(paths, rate, **options))
    errors = [str(outcome) for outcome in outcomes.values() if isinstance(outcome, InputError)]
    if errors and len(errors) == len(outcomes):
        raise InputError("\n".join(errors))
    for error in errors:
        _log.warning("%s", error)
    return {name: own for name, own in outcomes.items() if isinstance(own, Prediction)}
