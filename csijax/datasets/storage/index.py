"""The JSON file that lists a prepared dataset's recordings and says where each is stored."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from csijax.datasets.recording import Recording
from csijax.errors import InputError

INDEX_FILE = "csijax-dataset.json"
FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Entry:
    """A stored recording.

    Attributes:
        recording: Its name and labels.
        shard: The file that holds it.
        position: Its place in that file.
        digest: SHA-256 of its CSI values, equal for copies.
        kind: Its format, antennas and subcarriers, in words.
        packets: The first receiver's number of packets.
        seconds: The time from the first of those to the last.
        started: The first one's time on the recorder's clock, if the file has timestamps.
    """

    recording: Recording
    shard: str
    position: int
    digest: str
    kind: str
    packets: int
    seconds: float
    started: float | None = None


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
        splits: Each person's TFDS split.
        entries: The recordings, by person and then by name.
        copies: Each group of identical recordings.
        unused: The reason why each file or segment was left out.
        companions: The files and folders known to hold no recording.
        dropped: How many packets the readers left out, by reason.
        read_options: What `csijax.read` was given for every file.
        trimmed: Whether each recording was cut to its strongest movement.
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


def is_prepared(folder: Path) -> bool:
    """Whether `folder` holds a finished dataset."""
    return (folder / INDEX_FILE).is_file()


def write_index(folder: Path, index: Index) -> None:
    """Writes `index` into `folder`."""
    with (folder / INDEX_FILE).open("w", encoding="ascii") as file:
        json.dump({"format_version": FORMAT_VERSION, **vars(index)}, file, default=vars)


def read_index(folder: Path) -> Index:
    """The index of the dataset in `folder`."""
    if not is_prepared(folder):
        problem = "is not a prepared dataset" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {problem}. Make one with `csijax prepare SOURCE --out DATA`.")
    try:
        fields = json.loads((folder / INDEX_FILE).read_bytes())
        version = fields.pop("format_version")
        if version <= FORMAT_VERSION:
            fields["entries"] = [
                Entry(**entry | {"recording": Recording(**entry["recording"])})
                for entry in fields["entries"]
            ]
            fields["copies"] = [
                Copies([Recording(**copy) for copy in group["recordings"]])
                for group in fields["copies"]
            ]
            return Index(**fields)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{folder / INDEX_FILE} is damaged ({error}). Run `csijax prepare` again."
        ) from error
    raise InputError(
        f"{folder} has format version {version}, and this csijax reads up to {FORMAT_VERSION}. "
        "Upgrade csijax, or run `csijax prepare` again."
    )
