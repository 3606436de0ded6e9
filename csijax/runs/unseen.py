"""The recordings of a prepared dataset that a finished model has not seen, as its examples."""

import dataclasses
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from csijax.captures import Capture
from csijax.datasets import Dataset, Recording, selection
from csijax.errors import InputError
from csijax.inference.predictor import Predictor
from csijax.runs import known
from csijax.training.cutting import cut_examples
from csijax.training.example_set import ExampleSet
from csijax.training.runtime import Runtime

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class Unseen:
    """Part of a dataset, for one predictor.

    Attributes:
        chosen: Positions in the dataset.
        recordings: Those, with people and classes spelt as the model spells them.
        left_out: Each recording that the model has seen, and its name back then.
    """

    predictor: Predictor
    dataset: Dataset
    chosen: Sequence[int]
    recordings: Sequence[Recording]
    left_out: Mapping[str, str]

    @classmethod
    def of(cls, predictor: Predictor, dataset: Dataset, select: selection.Selection) -> "Unseen":
        chosen = selection.select(dataset.recordings, select)
        left_out = known.recordings(predictor.model, dataset, chosen)
        chosen = [index for index in chosen if dataset.recordings[index].name not in left_out]
        if not chosen:
            raise InputError(
                f"The model has already seen all these recordings of {dataset.path}. Give it new "
                "ones. Its score on held-out people is in the run's results.json."
            )
        if left_out:
            _log.warning("Leaving out %d recording(s) that the model has seen.", len(left_out))
        recordings = [dataset.recordings[index] for index in chosen]
        respelt = known.with_model_spelling(predictor.model, recordings)
        return cls(predictor, dataset, chosen, respelt, left_out)

    @property
    def labels(self) -> list[str]:
        return [recording.label for recording in self.recordings]

    def examples(self, spill: Path) -> ExampleSet:
        """What `predict` would make of them. Many examples go to the new folder `spill`."""
        predictor, index = self.predictor, self.dataset.index
        wanted = list(predictor.expected.receivers if predictor.expected else index.receivers)
        if len(index.receivers) == len(wanted) > 1 and list(index.receivers) != wanted:
            pairs = ", ".join(f"{a} for {b}" for a, b in zip(index.receivers, wanted, strict=True))
            _log.warning("The receivers have other names than in training. Taking %s.", pairs)

        def cut(captures: Sequence[Capture]) -> np.ndarray:
            return predictor.examples(captures if index.trimmed else predictor.trimmed(captures))

        examples = cut_examples(self.dataset, self.chosen, cut, spill, Runtime.memory_mb * 2**20)
        return dataclasses.replace(examples, labels=np.array(self.labels)[examples.owners])
