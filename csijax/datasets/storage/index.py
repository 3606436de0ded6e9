"""The JSON file that lists a prepared dataset's recordings and says where each is stored."""

import dataclasses
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from csijax.datasets.recording import Recording
from csijax.errors import InputError
from csijax.files import check_format_version, read_json, typed

INDEX_FILE = "csijax-dataset.json"
FORMAT_VERSION = 2


@dataclasses.dataclass(frozen=True)
class Quality:
    """A recording's radio `faults`, and its `motion` in decibels above the noise, if measurable."""

    faults: Sequence[str]
    motion: float | None


@dataclasses.dataclass(frozen=True)
class Entry:
    """A stored recording.

    Attributes:
        recording: Its name and labels.
        shard: The file that holds it.
        position: Its place in that file.
        digest: SHA-256 of its CSI values, equal for copies.
        kind: Its format, antennas and subcarriers, in words.
        packets: The first receiver's number of packets, without stray and all-zero ones.
        seconds: The time from the first of those to the last, without the gaps.
        started: The first one's time on the recorder's clock, if the file has timestamps.
        axes: SHA-256 of its subcarriers and times. Blank in format 1.
        origins: A digest of each whole capture that it came from. Empty in format 1.
        lost: The seconds that gaps took besides. None without timestamps, and in format 1.
        quality: Only for the sample of recordings that was checked.
    """

    recording: Recording
    shard: str
    position: int
    digest: str
    kind: str
    packets: int
    seconds: float
    started: float | None = None
    axes: str = ""
    origins: Sequence[str] = ()
    lost: float | None = None
    quality: Quality | None = None

    @property
    def signature(self) -> str:
        """Differs between recordings that differ in any value, subcarrier or time."""
        return self.digest + self.axes

    def relabelled(self, **changes: Any) -> "Entry":
        """This entry with some attributes of its recording changed."""
        return dataclasses.replace(self, recording=dataclasses.replace(self.recording, **changes))


@dataclasses.dataclass(frozen=True)
class Copies:
    """Recordings that hold the same values, as the source labelled them. The first was kept."""

    recordings: Sequence[Recording]


@dataclasses.dataclass(frozen=True)
class Index:
    """All that is known of a dataset without opening a shard.

    Attributes:
        fingerprint: SHA-256 of the recordings' values, times, names and labels, in order.
        simulated: Whether any recording came from the simulator.
        assumed_rate: The rate given to files that had neither timestamps nor a rate, if any.
        receivers: The receivers' names, in the order of each recording's captures.
        splits: Each person's TFDS split. Empty for a dataset that is not stored.
        entries: The recordings, in the dataset's order.
        copies: Each group of identical recordings.
        unused: The reason why each file or segment was left out.
        companions: The files and folders known to hold no recording.
        dropped: How many packets the readers left out, by reason.
        read_options: What `csijax.read` was given for every file.
        trimmed: Whether each recording was cut to its strongest movement.
        window: The length in seconds of the windows that captures were cut into, if they were.
        reader_notes: What the readers repaired or inferred, each with its number of files.
    """

    fingerprint: str
    simulated: bool
    assumed_rate: float | None
    receivers: Sequence[str]
    splits: Mapping[str, str]
    entries: Sequence[Entry]
    copies: Sequence[Copies]
    unused: Mapping[str, str]
    companions: Sequence[str]
    dropped: Mapping[str, int]
    read_options: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    trimmed: bool = False
    window: float | None = None
    reader_notes: Mapping[str, int] = dataclasses.field(default_factory=dict)


def digest_of(arrays: Iterable[np.ndarray]) -> str:
    """SHA-256 of the arrays' bytes."""
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def digest_of_values(receivers: Iterable[str]) -> str:
    """An entry's `digest`, from the digest of each receiver's CSI."""
    return hashlib.sha256("".join(receivers).encode()).hexdigest()


def is_prepared(folder: Path) -> bool:
    """Whether `folder` holds a finished dataset."""
    return (folder / INDEX_FILE).is_file()


def write_index(folder: Path, index: Index) -> None:
    """Writes `index` into `folder`."""
    fields = {"format_version": FORMAT_VERSION, **vars(index)}
    (folder / INDEX_FILE).write_bytes(msgspec.json.encode(fields, enc_hook=np.generic.item))


def read_index(folder: Path) -> Index:
    """The index of the dataset in `folder`."""
    if not is_prepared(folder):
        problem = "is not a prepared dataset" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. Make one with `csijax prepare SOURCE --out DATA`.")
    remedy = "Run `csijax prepare` again."
    fields = read_json(folder / INDEX_FILE, remedy)
    check_format_version(fields, FORMAT_VERSION, folder)
    return typed(fields, Index, folder / INDEX_FILE, remedy)
