"""Replaces a dataset only once its successor is complete, and never deletes anything else."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from csijax.datasets.duplicates.sketches import SKETCH_FILE
from csijax.datasets.storage.index import INDEX_FILE
from csijax.datasets.storage.shards import SHARD_GLOB, TFDS_FEATURES, TFDS_INFO
from csijax.errors import InputError

_STAGE_PREFIX = ".csijax-preparing-"
_FINISHING_FILES = (SKETCH_FILE, TFDS_FEATURES, TFDS_INFO, INDEX_FILE)


@contextlib.contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Yields a hidden folder whose files replace the dataset in `out` if the block succeeds.

    The folder lies inside `out`, which may be a mount point and so cannot itself be renamed.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a new or empty folder.")
    is_new = not out.exists()
    out.mkdir(parents=True, exist_ok=True)
    with _locked(out):
        _check_replaceable(out)
        for abandoned in out.glob(_STAGE_PREFIX + "*"):
            shutil.rmtree(abandoned, ignore_errors=True)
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


def _check_replaceable(out: Path) -> None:
    """Refuses a folder that has files but no part of a dataset, whole or interrupted."""
    visible = [path for path in out.iterdir() if not path.name.startswith(".")]
    signs = (INDEX_FILE, SHARD_GLOB)
    if visible and not any(path.match(sign) for path in visible for sign in signs):
        raise InputError(
            f"{out} holds {min(visible).name} and is not a prepared dataset. "
            "Give --out a new or empty folder."
        )


def _publish(stage: Path, out: Path) -> None:
    """The files that make a dataset look whole go first and come last. Others' files stay."""
    for name in reversed(_FINISHING_FILES):
        (out / name).unlink(missing_ok=True)
    for shard in list(out.glob(SHARD_GLOB)):
        shard.unlink()
    for path in [*stage.glob(SHARD_GLOB), *(stage / name for name in _FINISHING_FILES)]:
        path.rename(out / path.name)
