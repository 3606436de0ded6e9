"""ArrayRecord files, and the names and metadata that make them a TFDS dataset."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from array_record.python.array_record_module import ArrayRecordReader, ArrayRecordWriter

from csijax.datasets.storage.records import tfds_features

SHARD_GLOB = "csijax-*.array_record-*-of-*"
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
    """One record. A reader of its own is cheap, and is safe in any thread or process."""
    reader = ArrayRecordReader(str(path), _RANDOM_ACCESS, file_reader_buffer_size=1 << 16)
    record: bytes = reader.read([position])[0]
    reader.close()
    return record


def split_names(subjects: Iterable[str]) -> dict[str, str]:
    """For each person a distinct name that TFDS accepts as a split and a disk as a file name."""
    names = {}
    taken = {"all"}
    for subject in subjects:
        name = re.sub(r"[^\w-]", "_", subject)[:40]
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
