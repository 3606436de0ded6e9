"""ArrayRecord files, and the names and metadata that make them a TFDS dataset."""

import collections
import dataclasses
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from array_record.python.array_record_module import ArrayRecordReader, ArrayRecordWriter

from csijax.captures import Capture
from csijax.datasets.storage.index import Entry, Index, digest_of, digest_of_values
from csijax.datasets.storage.records import decode, tfds_features
from csijax.errors import InputError

SHARD_NAME = re.compile(r"csijax-[\w-]+\.array_record-\d{5}-of-\d{5}")
TFDS_INFO = "dataset_info.json"
TFDS_FEATURES = "features.json"

# One record to a group, so that reading a recording decompresses no other.
_WRITING = "group_size:1,zstd:1,max_parallelism:1"
_RANDOM_ACCESS = "readahead_buffer_size:0,max_parallelism:0"


def write_shard(path: Path, records: Iterable[bytes]) -> None:
    """Writes `records`, holding one at a time."""
    writer = ArrayRecordWriter(str(path), _WRITING)
    try:
        for record in records:
            writer.write(record)
        writer.close()
    except RuntimeError as error:
        raise OSError(f"Cannot write {path}: {error}") from error


def read_record(path: Path, position: int) -> bytes:
    """Reads one record. A new reader for each is cheap, and is safe in any thread or process."""
    reader = ArrayRecordReader(str(path), _RANDOM_ACCESS, file_reader_buffer_size=1 << 16)
    record: bytes = reader.read([position])[0]
    reader.close()
    return record


def read_recording(folder: Path, entry: Entry) -> tuple[Capture, ...]:
    """Loads the recording that `entry` describes, and refuses any other in its place."""
    shard = folder / entry.shard
    problem = (
        f"{shard} is missing or damaged, or was replaced after the dataset was opened. If "
        "`prepare` has run again, start again. Otherwise copy the file or prepare the data again."
    )
    try:
        signature, captures = decode(read_record(shard, entry.position))
    except (RuntimeError, IndexError) as error:
        raise InputError(problem) from error
    if entry.axes:
        is_same = signature == entry.signature
    else:  # Format 1 has no signatures.
        digest = digest_of_values(digest_of([capture.csi]) for capture in captures)
        is_same = (digest, round(float(captures[0].times[-1]), 6)) == (entry.digest, entry.seconds)
    if not is_same:
        raise InputError(problem)
    return captures


def finish_shards(folder: Path, index: Index, written: Sequence[Entry]) -> Index:
    """Takes the copies out of the draft shards, and names and describes those for TFDS."""
    splits = split_names(dict.fromkeys(entry.recording.subject for entry in index.entries))
    sizes = collections.Counter(entry.shard for entry in written)
    drafts: dict[str, dict[str, list[Entry]]] = collections.defaultdict(dict)
    for entry in index.entries:
        drafts[splits[entry.recording.subject]].setdefault(entry.shard, []).append(entry)
    entries = []
    for split, contents in drafts.items():
        for number, (draft, kept) in enumerate(contents.items()):
            name = shard_name(split, number, len(contents))
            if len(kept) == sizes[draft]:
                (folder / draft).rename(folder / name)
            else:
                write_shard(folder / name, (read_record(folder / draft, e.position) for e in kept))
            entries += [
                dataclasses.replace(entry, shard=name, position=position)
                for position, entry in enumerate(kept)
            ]
    lengths = {split: list(map(len, contents.values())) for split, contents in drafts.items()}
    write_tfds_metadata(folder, lengths, len(index.receivers))
    return dataclasses.replace(index, entries=entries, splits=splits)


def split_names(subjects: Iterable[str]) -> dict[str, str]:
    """For each person a distinct name that TFDS accepts as a split and a disk as a file name."""
    names = {}
    taken = {"all"}
    for subject in subjects:
        name = re.sub(r"[^\w-]", "_", subject)[:40] or "nobody"
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        names[subject] = name
    return names


def shard_name(split: str, number: int, count: int) -> str:
    """The file in which TFDS looks for shard `number` of `count`."""
    return f"csijax-{split}.array_record-{number:05d}-of-{count:05d}"


def write_tfds_metadata(folder: Path, lengths: Mapping[str, Sequence[int]], receivers: int) -> None:
    """Describes the shards in `folder`, given each split's number of records per shard."""
    import tensorflow_datasets as tfds

    info = tfds.core.DatasetInfo(
        builder=tfds.core.DatasetIdentity(
            name="csijax", version=tfds.core.Version("1.0.0"), data_dir=str(folder), module_name=""
        ),
        description="WiFi channel state information as recorded, one split per person.",
        features=tfds_features(receivers),
    )
    info.set_file_format("array_record")
    splits = [
        tfds.core.SplitInfo(
            name=split,
            shard_lengths=list(counts),
            num_bytes=sum(
                (folder / shard_name(split, number, len(counts))).stat().st_size
                for number in range(len(counts))
            ),
        )
        for split, counts in lengths.items()
    ]
    info.set_splits(tfds.core.SplitDict(splits))
    info.write_to_directory(folder)
