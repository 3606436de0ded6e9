"""Replaces a dataset only once its successor is complete, and never deletes anything else."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from csijax.datasets.duplicates.sketches import SKETCH_FILE
from csijax.datasets.storage.index import INDEX_FILE, is_prepared
from csijax.datasets.storage.shards import SHARD_NAME, TFDS_FEATURES, TFDS_INFO
from csijax.errors import InputError

_STAGE_PREFIX = ".csijax-preparing-"
_FINISHING_FILES = (SKETCH_FILE, TFDS_FEATURES, TFDS_INFO, INDEX_FILE)


@contextlib.contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Yields a hidden folder whose files replace the dataset in `out` if the block succeeds.

    The folder lies inside `out`, which may be a mount point and so cannot itself be renamed.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give `out=` a new or empty folder.")
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    with _locked(out):
        abandoned = list(out.glob(_STAGE_PREFIX + "*"))
        if not is_prepared(out):
            _clear_unfinished(out, was_publishing=any(map(is_prepared, abandoned)))
        for folder in abandoned:
            shutil.rmtree(folder, ignore_errors=True)
        stage = Path(tempfile.mkdtemp(prefix=_STAGE_PREFIX, dir=out.absolute()))
        try:
            yield stage
            _publish(stage, out)
        finally:
            shutil.rmtree(stage, ignore_errors=True)
            if is_new and not any(out.iterdir()):
                out.rmdir()


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another `prepare` is writing {folder}. Wait for it to end."
            ) from None
        except OSError:
            pass  # Some cluster file systems have no locks, which need not stop one writer.
        yield
    finally:
        os.close(descriptor)


def _clear_unfinished(out: Path, was_publishing: bool) -> None:
    """Removes what a `prepare` left when it was killed. Refuses a folder with any other file."""
    if was_publishing:
        _remove_dataset(out)
    elif others := [path.name for path in out.iterdir() if not path.name.startswith(".")]:
        raise InputError(
            f"{out} holds {min(others)} and is not a prepared dataset. "
            "Give `out=` a new or empty folder."
        )


def _dataset_files(folder: Path) -> list[Path]:
    """The shards, and then the files that make a dataset look whole, the index last."""
    shards = [path for path in folder.iterdir() if SHARD_NAME.fullmatch(path.name)]
    return [*shards, *(folder / name for name in _FINISHING_FILES)]


def _remove_dataset(folder: Path) -> None:
    for path in reversed(_dataset_files(folder)):
        path.unlink(missing_ok=True)


def _publish(stage: Path, out: Path) -> None:
    _remove_dataset(out)
    for path in _dataset_files(stage):
        path.rename(out / path.name)
