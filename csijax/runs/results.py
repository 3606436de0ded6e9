"""What `crossval`, `train` and `evaluate` return."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np

from csijax.files import PathLike, staged_folder, write_csv, write_json
from csijax.reporting import report, scores
from csijax.reporting.example_plots import EXAMPLES_PER_CLASS
from csijax.scoring.predictions import Predictions
from csijax.scoring.summary import FOLDS_FILE, PREDICTIONS_FILE, RESULTS_FILE, Summary

if TYPE_CHECKING:
    from csijax.inference.forward import Forward
    from csijax.inference.predictor import Predictor
    from csijax.training.example_set import ExampleSet


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Results(Summary, Mapping[str, Any]):
    """A run's scores and predictions. It prints as text, and shows itself in Jupyter.

    It has the attributes of `Summary`, such as `macro_f1`, `per_person` and `interval`. As a
    mapping it is the content of results.json, so `results["macro_f1"]` works too.

    Attributes:
        predictions: One row for each tested recording.
        membership: The `recording`, `fold` and `split` of each row of folds.csv.
        predictor: Labels new recordings with the model that `train` made. None after `crossval`.
        samples: A few of the model's inputs for each class, for the report.
    """

    predictions: Predictions
    membership: Sequence[Mapping[str, Any]]
    predictor: "Predictor | None" = None
    samples: Mapping[str, np.ndarray]

    def tables(self) -> dict[str, list[dict[str, Any]]]:
        """Gives each table by name, as records that `pandas.DataFrame` takes.

        They are "predictions", "membership", "overall", "per_class", "per_person", "folds",
        "confusion", and any others that the run has. Scores are fractions.
        """
        return {
            **scores.table_records(self),
            "predictions": self._prediction_records(),
            "membership": list(map(dict, self.membership)),
        }

    def to_dict(self) -> dict[str, Any]:
        """Gives the content of results.json."""
        return msgspec.to_builtins(
            {f.name: getattr(self, f.name) for f in dataclasses.fields(Summary)}
        )

    def write_report(self, folder: PathLike) -> Path:
        """Writes the report, its figures and tables, and the scores into a new or empty folder.

        Returns:
            The path of `report.html`. `compare` and `audit` take the folder as a run.
        """
        with staged_folder(Path(folder)) as draft:
            self.write_into(draft)
        return Path(folder, "report.html")

    def write_into(self, folder: Path) -> None:
        """As `write_report`, for a folder that belongs to this run."""
        report.write_report(folder, self, self.samples)
        write_csv(folder / PREDICTIONS_FILE, self._prediction_records())
        write_csv(folder / FOLDS_FILE, self.membership)
        write_json(folder / RESULTS_FILE, self.to_dict())

    def _prediction_records(self) -> list[dict[str, Any]]:
        return self.predictions.records([] if self.group == "subject" else [self.group])

    @functools.cached_property
    def _stored(self) -> dict[str, Any]:
        return self.to_dict()

    def __getitem__(self, key: str) -> Any:
        return self._stored[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._stored)

    def __len__(self) -> int:
        return len(self._stored)

    def __eq__(self, other: object) -> bool:
        return self._stored == (other._stored if isinstance(other, Results) else other)

    def __str__(self) -> str:
        return scores.describe_run(self)

    def __repr__(self) -> str:
        return f"<Results: {scores.headline(self)}>"

    def _repr_html_(self) -> str:
        return report.notebook_html(self)


def sample_inputs(forward: "Forward", examples: "ExampleSet") -> dict[str, np.ndarray]:
    """Picks a few examples of each class, spread over its recordings, as a network sees them."""
    picks = {}
    for name in np.unique(examples.labels).tolist():
        members = np.flatnonzero(examples.labels == name)
        parts = np.array_split(members, min(len(members), EXAMPLES_PER_CLASS))
        picks[name] = [part[len(part) // 2] for part in parts]
    shown = examples.subset(np.concatenate(list(picks.values())))
    inputs = forward.inputs(shown.scaling(forward.config.standardize), shown.stack())
    ends = np.cumsum([len(chosen) for chosen in picks.values()])
    return dict(zip(picks, np.split(inputs, ends[:-1]), strict=True))
