"""The files of a run, and the locks that let several processes share them."""

import contextlib
import dataclasses
import errno
import fcntl
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from csijax.config.serialization import upgrade_description
from csijax.errors import InputError
from csijax.files import PathLike, check_format_version, read_json, write_csv, write_json

FORMAT_VERSION = 1

_REMEDY = "Restore it, or choose a new --workdir."
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclasses.dataclass(frozen=True, eq=False)
class FoldResult:
    """What a finished fold leaves.

    Attributes:
        probabilities: (test example, class).
        history: The points of its training curves.
        timing: Its `steps`, their `seconds`, and the seconds `waiting` for input.
        devices: What it was trained on.
    """

    probabilities: np.ndarray
    history: list[dict[str, float]] = dataclasses.field(default_factory=list)
    timing: Mapping[str, float] = dataclasses.field(default_factory=dict)
    devices: Sequence[str] = ()


class Workdir:
    """A run's folder. It belongs to one config, dataset and split, which `identity` describes.

    A fold is a number, or None for the fit on everyone.
    """

    def __init__(self, path: PathLike, identity: Mapping[str, Any]) -> None:
        self.path = Path(path)
        self.examples = self.path / "examples"
        self._identity = {"format_version": FORMAT_VERSION, **identity}
        self._record = self.path / "run.json"
        self._check_is_free_or_ours()

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Marks the folder as this run's. A new run that fails on its input leaves no trace."""
        existed = self.path.exists()
        with _lock_file(self.path / ".users") as users:
            fcntl.flock(users, fcntl.LOCK_SH)
            try:
                with self.exclusive():
                    is_new = not self._record.exists()
                    self._check_is_free_or_ours()
                    if is_new:
                        write_json(self._record, self._identity)
                try:
                    yield
                except InputError:
                    if is_new and not self._has_progress() and _try_to_lock(users):
                        self._clear(keep_folder=existed)
                    raise
            except OSError as error:
                if error.errno not in _NO_ROOM:
                    raise
                raise OSError(
                    f"Cannot write to {self.path}: {error.strerror}. Earlier work is kept. "
                    "Make room on that disk, and repeat the command to continue."
                ) from error

    @contextlib.contextmanager
    def exclusive(self) -> Iterator[None]:
        """Waits for its turn at the files that all folds share."""
        with _lock_file(self.path / ".lock") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    @contextlib.contextmanager
    def training(self, fold: int | None) -> Iterator[None]:
        """Keeps other processes from this fold. The system lifts the lock of one that is killed."""
        with _lock_file(self.fold(fold) / ".lock") as file:
            if not _try_to_lock(file):
                raise InputError(
                    f"Another process is training {self.fold(fold)}. Wait for it to end, or give "
                    "each process its own --fold."
                )
            yield

    def fold(self, fold: int | None) -> Path:
        return self.path / ("everyone" if fold is None else f"fold_{fold}")

    def model(self, fold: int | None) -> Path:
        return self.fold(fold) / "model"

    def is_finished(self, fold: int | None) -> bool:
        return (self.fold(fold) / "result.json").exists() and self.model(fold).exists()

    def read_fold(self, fold: int, shape: tuple[int, int]) -> FoldResult:
        """A finished fold, whose probabilities must have this shape."""
        path, remedy = self.fold(fold) / "result.json", "Delete it, and repeat the command."
        stored = read_json(path, remedy)
        try:
            return FoldResult(np.reshape(stored.pop("probabilities"), shape), **stored)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged. {remedy}") from error

    def write_fold(self, fold: int | None, result: FoldResult) -> None:
        stored = vars(result) | {"probabilities": result.probabilities.tolist()}
        write_json(self.fold(fold) / "result.json", stored, indent=None)

    def read_results(self) -> dict[str, Any]:
        return read_json(self.path / "results.json", "Repeat the command.")

    def write_results(self, results: Mapping[str, Any], rows: Sequence[Mapping[str, Any]]) -> None:
        write_csv(self.path / "predictions.csv", rows)
        write_json(self.path / "results.json", results)

    def _has_progress(self) -> bool:
        return any(any(self.path.glob(kept)) for kept in ("*/result.json", "*/checkpoints/[0-9]*"))

    def _clear(self, keep_folder: bool) -> None:
        for folder in (*self.path.glob("fold_*"), self.fold(None), self.examples):
            shutil.rmtree(folder, ignore_errors=True)
        for name in (self._record.name, ".lock", ".users"):
            (self.path / name).unlink()
        if not keep_folder and not any(self.path.iterdir()):
            self.path.rmdir()

    def _check_is_free_or_ours(self) -> None:
        # Listed first: a process that starts at the same moment writes the record before all else.
        is_used = any(path.name != "audit.json" for path in self.path.glob("[!.]*"))
        if not self._record.exists():
            if is_used:
                raise InputError(
                    f"{self.path} holds other files. Choose an empty or new --workdir."
                )
            return
        record = read_json(self._record, _REMEDY)
        check_format_version(record, FORMAT_VERSION, self.path)
        stored, wanted = _flatten(upgrade_description(record)), _flatten(self._identity)
        differences = [
            f"\n  {key}: {stored.get(key)} there, {wanted.get(key)} now"
            for key in {**stored, **wanted}
            if stored.get(key) != wanted.get(key)
        ]
        if differences:
            raise InputError(
                f"{self.path} holds another run. Choose a new --workdir, or delete that one."
                + "".join(differences)
            )


def _lock_file(path: Path) -> IO[str]:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.open("a+")  # NFS wants reading for a shared lock, and writing for an exclusive one


def _try_to_lock(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _flatten(value: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, item in value.items():
        flat |= (
            _flatten(item, f"{prefix}{key}.") if isinstance(item, dict) else {prefix + key: item}
        )
    return flat
