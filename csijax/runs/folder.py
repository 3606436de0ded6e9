"""The files of a run, and the locks that let several processes share them."""

import contextlib
import dataclasses
import errno
import fcntl
import functools
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from csijax.config import Config, describe, load_config
from csijax.config.overrides import differences, with_changes
from csijax.config.serialization import upgrade_description
from csijax.errors import InputError
from csijax.files import PathLike, check_format_version, read_json, typed, write_json
from csijax.scoring.summary import FORMAT_VERSION
from csijax.training.progress import History, Timing

_REMEDY = "Restore it, or choose a new `workdir=`."
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class FitKey(NamedTuple):
    """One training of a run. The fold is None for the fit on all recordings."""

    fold: int | None
    seed: int


@dataclasses.dataclass(frozen=True, eq=False)
class FitResult:
    """What a finished fit leaves besides its model. `probabilities` is (test example, class)."""

    probabilities: list[list[float]]
    history: History
    timing: Timing
    devices: list[str]


class RunFolder:
    """A run's folder. It belongs to one config, dataset and split, which `identity` describes."""

    def __init__(self, path: PathLike, identity: Mapping[str, Any]) -> None:
        self.path = Path(path)
        self.examples = self.path / ".csijax-examples"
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
                    write_json(self._record, self._identity)
                try:
                    yield
                except InputError:
                    if is_new and not self.has_progress() and _try_to_lock(users):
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
    def training(self, key: FitKey) -> Iterator[None]:
        """Keeps other processes from this fit. The system lifts the lock of one that is killed."""
        with _lock_file(self.fit(key) / ".lock") as file:
            if not _try_to_lock(file):
                raise InputError(
                    f"Another process is training {self.fit(key)}. Wait for it to end, or give "
                    "each process its own `fold=`."
                )
            yield

    def fit(self, key: FitKey) -> Path:
        """The folder of one fit. Those of further seeds lie in a subfolder for each."""
        is_first = key.seed == self._identity["config"]["seed"]
        parent = self.path if is_first else self.path / f"seed_{key.seed}"
        return parent / ("everyone" if key.fold is None else f"fold_{key.fold}")

    def read_fit(self, key: FitKey, shape: tuple[int, int]) -> FitResult | None:
        """Reads a fit whose probabilities have this shape. None if it has not finished."""
        path, remedy = self.fit(key) / "result.json", "Delete it, and repeat the command."
        if not path.exists():
            return None
        result = typed(read_json(path, remedy), FitResult, path, remedy)
        if list(map(len, result.probabilities)) != np.full(shape[0], shape[1]).tolist():
            raise InputError(f"{path} is damaged. {remedy}")
        return result

    def write_fit(self, key: FitKey, result: FitResult) -> None:
        write_json(self.fit(key) / "result.json", result, indent=None)

    def has_progress(self) -> bool:
        return any(any(self.path.rglob(kept)) for kept in ("result.json", "checkpoints/[0-9]*"))

    def _clear(self, keep_folder: bool) -> None:
        shutil.rmtree(self.examples, ignore_errors=True)
        for lock in [*self.path.glob("seed_*/*/.lock"), *self.path.glob("[fe]*/.lock")]:
            shutil.rmtree(lock.parent, ignore_errors=True)
        for name in (self._record.name, ".lock", ".users"):
            (self.path / name).unlink()
        for folder in [*self.path.glob("seed_*"), *([] if keep_folder else [self.path])]:
            with contextlib.suppress(OSError):  # unless it is empty
                folder.rmdir()

    def _check_is_free_or_ours(self) -> None:
        # Listed first: a process that starts at the same moment writes the record before all else.
        is_used = any(path.name != "audit.json" for path in self.path.glob("[!.]*"))
        if not self._record.exists():
            if is_used or self.path.is_file():
                raise InputError(
                    f"{self.path} holds other files. Choose an empty or new `workdir=`."
                )
            return
        record = read_json(self._record, _REMEDY)
        check_format_version(record, FORMAT_VERSION, self.path)
        if record["format_version"] == 1:
            record |= {"format_version": 2, "target": "label"}
        stored, wanted = _flatten(upgrade_description(record)), _flatten(self._identity)
        mismatches = [
            f"\n  {key}: {stored.get(key)} there, {wanted.get(key)} now"
            for key in {**stored, **wanted}
            if stored.get(key) != wanted.get(key)
        ]
        if mismatches:
            raise InputError(
                f"{self.path} holds another run. Choose a new `workdir=`, or delete that one."
                + "".join(mismatches).replace("config.source:", "your code (config.source):")
            )


def continued_config(config: Config, path: PathLike) -> Config:
    """Returns `config`, or its earlier version if the run in `path` was begun with that.

    The default recipe has changed since version 1, and the same command must continue such a run.
    """
    if config.name != "default" or not (record := Path(path, "run.json")).is_file():
        return config
    stored = upgrade_description(read_json(record, _REMEDY))
    changes = {
        field: functools.reduce(getattr, field.split("."), config)
        for field in differences(load_config(), config)
    }
    with contextlib.suppress(InputError):  # a change to a field that version 1 lacked
        earlier = with_changes(load_config("default_v1"), {**changes, "name": config.name})
        if describe(earlier) == stored.get("config"):
            return earlier
    return config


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
