"""Labelled recordings, whether in a prepared folder or in memory."""

import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from csijax.captures import Capture
from csijax.datasets.duplicates.search import find_copies
from csijax.datasets.duplicates.sketches import Sketches, read_sketches
from csijax.datasets.indexing import join_indexes, make_index
from csijax.datasets.notes import log_notes
from csijax.datasets.recording import Recording
from csijax.datasets.source import Source
from csijax.datasets.splits import Split
from csijax.datasets.stacked import Arrays, label_arrays, read_stacked
from csijax.datasets.storage.index import Copies, Index, read_index
from csijax.datasets.storage.shards import read_recording
from csijax.errors import InputError, wrong_type
from csijax.files import PathLike


class Dataset:
    """Labelled recordings, from a folder that `prepare` wrote or from a stacked .npz file.

    Opening a folder reads only its index. A dataset holds no open file, so threads may share it
    and it can be sent to other processes.

    Attributes:
        path: Its prepared folder. None if it was made from arrays or from other datasets.
        name: What reports call it.
        recordings: Names and labels. In a prepared folder they are sorted by person and name.
        rows: Each recording's position in the arrays or datasets that this one was made from.
            Positions are missing where a recording was a copy of another, or unusable.
        fingerprint: Changes with any value, time, name or label, and with nothing else.
        simulated: Whether any recording came from the simulator.
        copies: Each group of identical recordings, of which the first was kept.
        index: All else that is known without loading a recording.
    """

    path: Path | None = None
    # Only a dataset without a path has these two.
    _loaders: Sequence[Callable[[], tuple[Capture, ...]]]
    _sketches: Sketches

    def __init__(self, path: PathLike) -> None:
        if Path(path).is_file():
            self._keep_in_memory(read_stacked(Path(path)))
        else:
            self.path = Path(os.path.normpath(Path(path).absolute()))
            index = read_index(Path(path))
            self._set_index(self.path.name, index, range(len(index.entries)), len(index.entries))

    @classmethod
    def from_arrays(
        cls,
        signals: Any,
        labels: Any,
        subjects: Any = None,
        rate: float | None = None,
        *,
        numbered_classes: bool = False,
        **metadata: Any,
    ) -> "Dataset":
        """Makes a dataset in memory. Recordings keep their order and are named by row number.

        >>> signals = np.random.default_rng(0).random((4, 100, 30))
        >>> Dataset.from_arrays(signals, ["sit", "walk"] * 2, [1, 1, 2, 2], rate=50)
        <Dataset 'arrays': 4 recordings, 2 classes, 2 people>

        Args:
            signals: One real or complex array of (recording, time, subcarrier[, rx[, tx]]). Or a
                list with an array, a `Capture` or a tuple of receivers' captures per recording.
            labels: Each recording's class, as text or a number.
            subjects: Each recording's person. None if nobody is named.
            rate: Packets per second. Only captures that know their times can do without.
            numbered_classes: Accept dozens of distinct numbers as class names.
            **metadata: Further fields, such as `room`: a value per recording, or one for all.
        """
        dataset = cls.__new__(cls)
        dataset._keep_in_memory(
            label_arrays(signals, labels, subjects, rate, metadata), numbered_classes
        )
        return dataset

    @classmethod
    def concat(cls, parts: Iterable["DatasetLike"]) -> "Dataset":
        """Joins datasets, without loading their recordings.

        People of the same name are one person, and a recording that is in several parts counts
        once. A field that a part lacks is blank. If recordings' names clash, each name is
        prefixed with that of its part.
        """
        if isinstance(parts, str) or not isinstance(parts, Iterable):
            raise wrong_type("parts", parts, "a list of datasets")
        datasets = [as_dataset(part) for part in parts]
        index, kept = join_indexes([(part.name, part.index) for part in datasets])
        starts = np.cumsum([0, *(part._row_count for part in datasets)])
        rows = [starts[part] + datasets[part].rows[position] for part, position in kept]
        sketches = [part.sketches() for part in datasets]
        joined = cls.__new__(cls)
        joined._loaders = [functools.partial(datasets[part].load, i) for part, i in kept]
        joined._sketches = Sketches.of(sketches[part][position] for part, position in kept)
        name = "+".join(dict.fromkeys(part.name for part in datasets))
        joined._set_index(name, index, rows, starts[-1])
        return joined

    def _keep_in_memory(self, arrays: Arrays, numbered_classes: bool = False) -> None:
        source = Source(arrays, numbered_classes=numbered_classes)
        index, self._sketches = make_index(source, source.list_files())
        log_notes(index)
        rows = [int(entry.recording.name) for entry in index.entries]
        self._loaders = [functools.partial(tuple, arrays.recordings[row]) for row in rows]
        self._set_index(arrays.name, index, rows, len(arrays.recordings))

    def _set_index(self, name: str, index: Index, rows: Sequence[int], row_count: int) -> None:
        self.name = name
        self.index = index
        self.rows = np.array(rows, np.intp)
        self._row_count = row_count
        self.recordings: Sequence[Recording] = tuple(entry.recording for entry in index.entries)
        self.fingerprint: str = index.fingerprint
        self.simulated: bool = index.simulated
        self.copies: Sequence[Copies] = index.copies

    def __len__(self) -> int:
        return len(self.recordings)

    def __repr__(self) -> str:
        classes = len({recording.label for recording in self.recordings})
        people = len({recording.subject for recording in self.recordings} - {""})
        return (
            f"<Dataset {self.name!r}: {len(self):,} {'simulated ' * self.simulated}recordings, "
            f"{classes} classes, {f'{people} people' if people else 'nobody named'}>"
        )

    def load(self, index: int) -> tuple[Capture, ...]:
        """The signals of `recordings[index]`: one capture per receiver, with read-only arrays."""
        if self.path is None:
            return self._loaders[index]()
        return read_recording(self.path, self.index.entries[index])

    def sketches(self) -> Sketches:
        """A sketch of each recording, by which its copies are found."""
        if self.path is None:
            return self._sketches
        sketches = read_sketches(self.path, len(self))
        if read_index(self.path).fingerprint != self.fingerprint:
            raise InputError(f"{self.path} was prepared again after it was opened. Start again.")
        return sketches

    def folds(
        self, split: str = "subject", folds: int | None = None, seed: int = 0
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        """The (train, test) indices of cross-validation, as scikit-learn's `cv=` takes them.

        The indices are `rows`, so they select from the arrays that the dataset was made from.
        Copies of a fold's training recordings are left out of its test, as in `crossval`.

        Args:
            split: The field to hold out, or several joined by commas.
            folds: How many. By default each value of the field is held out in turn.
            seed: Decides which values share a fold.
        """
        everything = np.arange(len(self))
        copies, result = find_copies(self.sketches()), []
        for fold in Split.parse(split).cross_validation(self.recordings, folds, seed):
            test = fold.without_copies(copies, everything).test
            if not test.size:
                raise InputError(
                    f"{self.recordings[fold.test[0]].name} and every other test recording of its "
                    "fold are copies of training recordings. Remove the copies."
                )
            result.append((self.rows[fold.train], self.rows[test]))
        return result


PreparedDataset = Dataset
DatasetLike = Dataset | PathLike | tuple[Any, ...]


def as_dataset(data: DatasetLike) -> Dataset:
    """Opens a prepared folder or a stacked .npz file, or wraps `(signals, labels, subjects)`."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | os.PathLike):
        return Dataset(data)
    if isinstance(data, tuple) and len(data) in (3, 4):
        return Dataset.from_arrays(*data)
    raise wrong_type(
        "data",
        data,
        "a Dataset, a prepared folder, a stacked .npz file, or a tuple of the form "
        "(signals, labels, subjects) or (signals, labels, subjects, rate)",
    )
