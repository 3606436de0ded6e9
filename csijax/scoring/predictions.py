"""What was predicted for the tested examples or recordings."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from csijax.datasets.recording import Recording
from csijax.scoring.metrics import Scores, count_confusions, mean_scores
from csijax.signals.pooling import mean_by_owner


@dataclasses.dataclass(frozen=True, eq=False)
class Predictions:
    """Class probabilities, with one row for each tested example or recording.

    Attributes:
        recordings: All of the run's, tested or not.
        classes: The sorted labels of the probabilities.
        owners: Each row's position in `recordings`.
        folds: The fold that tested each row, counted from 0.
        probabilities: (seed, row, class), before any temperature.
    """

    recordings: Sequence[Recording]
    classes: np.ndarray
    owners: np.ndarray
    folds: np.ndarray
    probabilities: np.ndarray
    seeds: Sequence[int] = (0,)

    @functools.cached_property
    def true(self) -> np.ndarray:
        """Each row's position in `classes`."""
        return np.searchsorted(self.classes, self.values("label"))

    @property
    def predicted(self) -> np.ndarray:
        """(seed, row) positions in `classes`."""
        return self.probabilities.argmax(axis=-1)

    def values(self, field: str) -> np.ndarray:
        """Each row's value of a field of its recording, its "capture", or its "block" of time."""
        if field == "block":
            return (self.folds + 1).astype(str)
        fields = (
            {"capture": recording.capture, **recording.fields} for recording in self.recordings
        )
        return np.array([values[field] for values in fields])[self.owners]

    def by_recording(self) -> "Predictions":
        """Gives each recording one row: the mean over its examples, and the first one's fold."""
        owners, first = np.unique(self.owners, return_index=True)
        means = mean_by_owner(self.probabilities.swapaxes(0, 1), self.owners).swapaxes(0, 1)
        return dataclasses.replace(
            self, owners=owners, folds=self.folds[first], probabilities=means
        )

    def confusions(self, groups: np.ndarray | None = None) -> dict[Any, np.ndarray]:
        """Counts (seed, true, predicted) for each value in `groups`, or for all under None."""
        return count_confusions(self.true, self.predicted, len(self.classes), groups)

    def scores(self) -> Scores:
        """Scores all rows together, and averages over the seeds."""
        return mean_scores(self.confusions()[None])

    def scores_by(self, groups: np.ndarray) -> dict[Any, Scores]:
        return {name: mean_scores(counts) for name, counts in self.confusions(groups).items()}

    def records(self, fields: Sequence[str] = ()) -> list[dict[str, Any]]:
        """Lists the rows as predictions.csv has them, with a column for each further field."""
        extra = {field: self.values(field).tolist() for field in fields}
        return [
            {
                "recording": self.recordings[owner].name,
                "subject": self.recordings[owner].subject,
                "fold": int(self.folds[row]),
                "label": self.recordings[owner].label,
                "predicted": str(self.classes[probabilities[row].argmax()]),
                "probability": round(float(probabilities[row].max()), 4),
                **({"seed": seed} if len(self.seeds) > 1 else {}),
                **{field: values[row] for field, values in extra.items()},
            }
            for seed, probabilities in zip(self.seeds, self.probabilities, strict=True)
            for row, owner in enumerate(self.owners)
        ]
