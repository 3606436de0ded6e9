"""Reading a dataset that `prepare` wrote."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from csijax.captures import Capture
from csijax.datasets.duplicates.sketches import Sketches, read_sketches
from csijax.datasets.recording import Recording
from csijax.datasets.storage.index import Copies, read_index
from csijax.datasets.storage.records import decode
from csijax.datasets.storage.shards import read_record
from csijax.errors import InputError


class Dataset:
    """A prepared dataset. Opening it reads only its index.

    It holds no open file, so threads may share it and it can be sent to other processes.

    Attributes:
        path: Its folder.
        recordings: Names and labels, by person and then by name.
        fingerprint: Changes with any value, time, name or label, and with nothing else.
        simulated: Whether any recording came from the simulator.
        copies: Each group of identical recordings that `prepare` found.
        index: Everything else that `prepare` noted.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.index = read_index(Path(path))
        self.path = Path(path).absolute()
        self.name = self.path.name
        self.recordings: Sequence[Recording] = tuple(e.recording for e in self.index.entries)
        self.fingerprint: str = self.index.fingerprint
        self.simulated: bool = self.index.simulated
        self.copies: Sequence[Copies] = self.index.copies

    def __len__(self) -> int:
        return len(self.recordings)

    def load(self, index: int) -> tuple[Capture, ...]:
        """The signals of `recordings[index]`: one capture per receiver, with read-only arrays."""
        entry = self.index.entries[index]
        shard = self.path / entry.shard
        damaged = f"{shard} is missing or damaged. Copy it again, or run `csijax prepare` again."
        try:
            name, captures = decode(read_record(shard, entry.position))
        except (RuntimeError, IndexError) as error:
            raise InputError(damaged) from error
        if name != entry.recording.name:
            raise InputError(damaged)
        return captures

    def sketches(self) -> Sketches:
        """A sketch of each recording, by which its copies are found."""
        return read_sketches(self.path, len(self.recordings))


PreparedDataset = Dataset
DatasetLike = Dataset | str | os.PathLike[str] | tuple[Any, ...]


def as_dataset(data: DatasetLike) -> Dataset:
    """`data` itself, or the dataset that it names."""
    if isinstance(data, Dataset):
        return data
    if isinstance(data, str | os.PathLike):
        return Dataset(data)
    raise InputError(f"The data must be a Dataset or a prepared folder, not {type(data).__name__}.")
