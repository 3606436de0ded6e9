"""Where a model comes from: the recordings that it has seen, and its held-out score."""

import dataclasses
from collections.abc import Sequence
from typing import TYPE_CHECKING

from csijax.datasets.duplicates.sketches import Sketches
from csijax.inference.expected_input import ExpectedInput

if TYPE_CHECKING:
    from csijax.datasets import Dataset


@dataclasses.dataclass(frozen=True, eq=False)
class SeenRecordings:
    """The recordings that a model was trained or calibrated on.

    Attributes:
        people: Those who are named in them.
        digests: Each recording's name, by the digest of its values.
        sketches: In the order of `digests`, to recognise trimmed or rescaled copies.
    """

    people: list[str]
    digests: dict[str, str]
    sketches: Sketches
    simulated: bool = False

    @classmethod
    def of(cls, dataset: "Dataset", positions: Sequence[int]) -> "SeenRecordings":
        entries = dataset.index.entries
        by_digest = {entries[position].digest: position for position in positions}
        return cls(
            people=sorted({entries[position].recording.subject for position in positions} - {""}),
            digests={digest: entries[at].recording.name for digest, at in by_digest.items()},
            sketches=dataset.sketches().take(list(by_digest.values())),
            simulated=dataset.simulated,
        )


@dataclasses.dataclass(frozen=True)
class HeldOutScore:
    """The headline of the run that made a model. The fields are those of its results."""

    split: str
    protocol: str
    unit: str
    macro_f1: float
    accuracy: float
    count: int
    people_on_both_sides: list[str]
    calibration_error: float | None


@dataclasses.dataclass(frozen=True, eq=False)
class Provenance:
    """What a model carries to be used far from its run.

    Attributes:
        target: The field of a recording that it predicts.
        input: The captures that it expects.
    """

    target: str = "label"
    input: ExpectedInput | None = None
    trained_on: SeenRecordings | None = None
    calibrated_on: SeenRecordings | None = None
    score: HeldOutScore | None = None

    @property
    def seen(self) -> list[SeenRecordings]:
        return [stage for stage in (self.trained_on, self.calibrated_on) if stage]

    @property
    def people(self) -> list[str]:
        return sorted({person for stage in self.seen for person in stage.people})

    @property
    def simulated(self) -> bool:
        return any(stage.simulated for stage in self.seen)
