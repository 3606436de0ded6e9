"""The recordings of a dataset that a finished model has not seen, and their examples."""

import collections
import dataclasses
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from csijax.captures import Capture
from csijax.datasets import Dataset, Recording, selection
from csijax.datasets.duplicates.search import find_originals
from csijax.datasets.names import merge_spellings
from csijax.errors import InputError
from csijax.inference.model import Model
from csijax.inference.predictor import Predictor
from csijax.training.cutting import cut_examples
from csijax.training.example_set import ExampleSet
from csijax.training.runtime import Runtime

_log = logging.getLogger(__name__)


class NewData:
    """Part of a dataset, for one predictor.

    Attributes:
        chosen: Positions in the dataset.
        recordings: Those, with people and classes spelt as the model spells them.
        left_out: Each recording that the model has seen, and its name back then.
        cautions: What `predict` would warn of, once the examples have been cut.
    """

    def __init__(
        self, predictor: Predictor, dataset: Dataset, select: selection.Selection | None
    ) -> None:
        self.predictor, self.dataset, model = predictor, dataset, predictor.model
        selected = selection.select(dataset.recordings, select)
        self.left_out = _seen_before(model, dataset, selected)
        self.chosen = [at for at in selected if dataset.recordings[at].name not in self.left_out]
        if not self.chosen:
            raise InputError(
                f"The model has already seen all these recordings of {dataset.name}. Give it new "
                "ones. Its score on held-out people is in the run's results.json."
            )
        if self.left_out:
            _log.warning("Leaving out %d recording(s) that the model has seen.", len(self.left_out))
        recordings = [dataset.recordings[position] for position in self.chosen]
        self.recordings = _respelt(
            model, selection.with_target(recordings, model.provenance.target)
        )
        self.labels = [recording.label for recording in self.recordings]
        self.cautions: list[str] = []

    def examples(self, spill: Path) -> ExampleSet:
        """Cuts them as `predict` would, with its checks. Many examples go to the folder `spill`."""
        predictor, index = self.predictor, self.dataset.index
        wanted = list(predictor.expected.receivers if predictor.expected else index.receivers)
        if len(index.receivers) == len(wanted) > 1 and list(index.receivers) != wanted:
            pairs = ", ".join(f"{a} for {b}" for a, b in zip(index.receivers, wanted, strict=True))
            _log.warning("The receivers have other names than in training. Taking %s.", pairs)
        found: dict[bytes, list[str]] = {}

        def cut(captures: Sequence[Capture]) -> np.ndarray:
            captures = captures if index.trimmed else predictor.trimmed(captures)
            examples = predictor.examples(captures)
            # By content, as a recording may be cut twice.
            found[captures[0].csi[:2].tobytes()] = predictor.cautions(captures)
            return examples

        memory = Runtime.memory_mb * 2**20
        examples = cut_examples(self.dataset, self.chosen, self.labels, cut, spill, memory)
        alike = collections.defaultdict(list)
        for caution in (caution for cautions in found.values() for caution in cautions):
            alike["".join(filter(str.isalpha, caution))].append(caution)
        self.cautions = [
            f"{len(same)} of the {len(self.chosen)} recordings are unlike those of training. Of "
            f"one: {same[0]}"
            for same in alike.values()
        ]
        if predictor.other_hardware:
            self.cautions.append(
                "Captures from other hardware than that of training were allowed, unchecked."
            )
        return examples


def _seen_before(model: Model, dataset: Dataset, chosen: Sequence[int]) -> dict[str, str]:
    entries = [dataset.index.entries[position] for position in chosen]
    sketches, found = dataset.sketches().take(chosen), dict[int, str]()
    for seen in model.provenance.seen:
        names, digests = list(seen.digests.values()), seen.digests
        found |= {new: names[old] for new, old in find_originals(sketches, seen.sketches).items()}
        found |= {i: digests[e.digest] for i, e in enumerate(entries) if e.digest in digests}
    return {entries[position].recording.name: found[position] for position in sorted(found)}


def _respelt(model: Model, recordings: Sequence[Recording]) -> list[Recording]:
    def spellings(field: str, known: Sequence[str]) -> Mapping[str, str]:
        # Listed twice, the known spelling is the commonest.
        return merge_spellings(field, [*known, *known, *{r.fields[field] for r in recordings}])

    people, labels = (
        spellings("subject", model.provenance.people),
        spellings("label", model.classes),
    )
    return [
        dataclasses.replace(each, subject=people[each.subject], label=labels[each.label])
        for each in recordings
    ]
