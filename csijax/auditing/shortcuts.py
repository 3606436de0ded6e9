"""Whether the class can be told from what is not motion, on the folds of a split.

Each cue gets a nearest-neighbour classifier. Its neighbours do not depend on the labels, so a
permutation test can repeat the whole cross-validation hundreds of times at little cost.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from csijax.auditing.findings import Case, Finding
from csijax.auditing.placements import TEST, TRAIN, Assignment
from csijax.datasets import Dataset, Recording
from csijax.datasets.labels.listing import FIRST_UNIX_TIME
from csijax.datasets.names import group_numbers, interleaved
from csijax.datasets.splits import RANDOM_RECORDING, TIME, Fold, Split
from csijax.datasets.storage.index import Entry
from csijax.errors import InputError

_MOST_RECORDINGS = 2000
_NEIGHBOURS = 5
_PERMUTATIONS, _MOST_AS_HIGH = 999, 4  # p is at most 0.005
_LEAST_GAIN = 0.1  # of the way from chance to a perfect score
_PROFILE_POINTS = 64
_DAY = 86_400
_REMEDY = (
    "Give every class the same duration, rate and place, and record the classes in a shuffled "
    "order. Until then, measure a model against these scores and not against chance: it can reach "
    "them without seeing any motion."
)


def find_shortcuts(
    dataset: Dataset, entries: Sequence[Entry], split: Assignment
) -> tuple[str, list[Finding]]:
    """Gives a sentence with each cue's score, and a finding if any is well above chance.

    Args:
        entries: The dataset's, labelled with the field that is predicted.
    """
    placed = {name for sides in split.folds for name in sides.by_recording}
    # An equal share of each class, in a random order so that ties favour no person or time.
    shuffled = np.random.default_rng(0).permutation(len(entries)).tolist()
    shuffled = [row for row in shuffled if entries[row].recording.name in placed]
    chosen = interleaved(shuffled, lambda row: entries[row].recording.label)[:_MOST_RECORDINGS]
    recordings = [entries[row].recording for row in chosen]
    held_out, folds = _folds(recordings, split)
    folds = [fold for fold in folds if len(fold.train) >= _NEIGHBOURS and len(fold.test)]
    classes = {recordings[row].label for fold in folds for row in fold.test}
    if len(classes) < 2:
        return "No shortcut was looked for: that needs two classes, and recordings to hold out.", []
    test, chance = _PermutationTest(recordings, folds), 1 / len(classes)
    scores, cases = [], []
    for cue, features in _cues(dataset, chosen):
        neighbours = _nearest(features, folds)
        score = test.score(neighbours, test.labels)
        scores.append(f"{cue} {score:.0%}")
        if score - chance > _LEAST_GAIN * (1 - chance) and test.is_significant(neighbours):
            what = f"The {cue} alone scores {score:.0%} on {held_out}, where chance is {chance:.0%}"
            cases.append(Case(what, {}))
    sentence = (
        f"Balanced accuracy without motion, on {held_out}: "
        f"{', '.join(scores) or 'no cue varies'} (chance {chance:.0%})."
    )
    summary = "shortcuts that tell the class without motion"
    return sentence, [Finding("shortcut", "caution", summary, _REMEDY, cases)] if cases else []


def _folds(recordings: Sequence[Recording], split: Assignment) -> tuple[str, list[Fold]]:
    """Says what is held out, and gives the folds. Without a test side, each side has its turn."""
    if split.is_by_person and len(split.folds[0].names) < 2:
        for name, held_out in ((RANDOM_RECORDING, "captures"), (TIME, "blocks of time")):
            try:
                return f"held-out {held_out}", Split(name).cross_validation(recordings, None, 0)
            except InputError:
                continue
        return "", []
    folds = []
    for sides in split.folds:
        # A recording whose windows are on several sides counts for none.
        found = (sides.by_recording.get(recording.name, ()) for recording in recordings)
        side = np.array([min(each) if len(each) == 1 else "" for each in found])
        for tested in [TEST] if TEST in sides.names else sorted(sides.names - {TRAIN}):
            trained = side == TRAIN if TRAIN in sides.names else (side != tested) & (side != "")
            folds.append(Fold.of_masks(trained, side == tested))
    return "held-out people" if split.is_by_person else "this split", folds


def _cues(dataset: Dataset, chosen: Sequence[int]) -> Iterator[tuple[str, np.ndarray]]:
    """Yields the (recording, feature) values of each cue that is known and varies."""
    entries = [dataset.index.entries[row] for row in chosen]
    seconds, steps = np.array([(entry.seconds, entry.packets - 1) for entry in entries]).T
    started = np.array([entry.started for entry in entries], float)
    cues = {
        # To 1%: finer differences come from rounding, and no model could see them.
        "duration": np.log(seconds).round(2),
        "packet rate": np.log(steps / seconds).round(2),
        "time of recording": started,
        "still channel": np.array([_mean_amplitudes(dataset, row) for row in chosen]),
    }
    if started.min() > FIRST_UNIX_TIME and np.ptp(started) > _DAY:
        angle = 2 * np.pi * started / _DAY
        cues["time of day"] = np.c_[np.cos(angle), np.sin(angle)]
    for cue, values in cues.items():
        if np.isfinite(values).all() and np.ptp(values, axis=0).any():
            yield cue, values.reshape(len(chosen), -1) - values.mean(axis=0)


def _mean_amplitudes(dataset: Dataset, position: int) -> np.ndarray:
    """The first receiver's log mean amplitudes, at one length for any antennas and subcarriers."""
    capture = dataset.load(position)[0]
    if capture.quantity != "channel":  # A velocity profile is all motion.
        return np.zeros(_PROFILE_POINTS)
    means = np.abs(capture.csi).mean(axis=0).T.ravel()
    points = np.interp(np.linspace(0, len(means) - 1, _PROFILE_POINTS), range(len(means)), means)
    return np.log(points + 0.1 * points.mean() + 1e-12)


def _nearest(features: np.ndarray, folds: Sequence[Fold]) -> np.ndarray:
    """(tested recording, neighbour): the closest training recordings, fold after fold."""
    from scipy.spatial.distance import cdist

    distances = cdist(features, features, "sqeuclidean")
    closest = []
    for fold in folds:
        order = distances[np.ix_(fold.test, fold.train)].argsort(kind="stable")
        closest.append(fold.train[order[:, :_NEIGHBOURS]])
    return np.concatenate(closest)


class _PermutationTest:
    """Shuffles the labels among each person's captures. Windows of one capture move together."""

    def __init__(self, recordings: Sequence[Recording], folds: Sequence[Fold]) -> None:
        self.labels = group_numbers([r.label for r in recordings])
        self._tested = np.concatenate([fold.test for fold in folds])
        captures = group_numbers([r.capture for r in recordings])
        units = captures * len(recordings) + self.labels
        if any(np.isin(captures[fold.test], captures[fold.train]).any() for fold in folds):
            # Here the shortcut is to recognise the capture, which renaming its class would keep.
            units = np.arange(len(recordings))
        _, self._first, self._units = np.unique(units, return_index=True, return_inverse=True)
        people = group_numbers([recordings[row].subject for row in self._first])
        # If the class follows from the person, shuffling within people would change nothing.
        is_nested = len({*zip(people, self.labels[self._first], strict=True)}) == people.max() + 1
        self._people = 0 * people if is_nested else people

    def score(self, neighbours: np.ndarray, labels: np.ndarray) -> float:
        """Computes the mean recall of a vote among the neighbours. The nearest one breaks ties."""
        votes = labels[neighbours]
        support = (votes[:, :, None] == votes[:, None]).sum(axis=2)
        predicted, true = votes[np.arange(len(votes)), support.argmax(axis=1)], labels[self._tested]
        sizes = np.bincount(true)
        return float(np.sum((predicted == true) / sizes[true]) / np.count_nonzero(sizes))

    def is_significant(self, neighbours: np.ndarray) -> bool:
        random, observed = np.random.default_rng(0), self.score(neighbours, self.labels)
        by_person, shuffled = np.argsort(self._people, kind="stable"), self.labels[self._first]
        as_high = 0
        for _ in range(_PERMUTATIONS):
            shuffled[by_person] = shuffled[np.lexsort((random.random(len(shuffled)), self._people))]
            as_high += self.score(neighbours, shuffled[self._units]) >= observed - 1e-9
            if as_high > _MOST_AS_HIGH:
                return False
        return True
