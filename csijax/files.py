"""Writing files safely: never half of one after a kill, and never over one of the user's."""

import contextlib
import csv
import json
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec

from csijax.errors import InputError

PathLike = str | os.PathLike[str]
_Typed = TypeVar("_Typed")

# Pictures carry this in their metadata, so that a repeated command can tell them from the user's.
SIGNATURE = "Written by csijax"
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write a file that takes the place of `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        yield draft
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(path)


@contextlib.contextmanager
def staged_folder(path: Path) -> Iterator[Path]:
    """Yields a hidden folder whose files move to `path`, new or empty, if the block succeeds.

    The hidden folder lies inside `path`, which may be a mount point and so cannot be renamed.
    """
    if path.is_file() or any(path.glob("[!.]*")):
        raise InputError(f"{path} is in use. Give `out=` a new or empty folder.")
    is_new = not path.exists()
    path.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(prefix=".", dir=path) as draft:
            yield Path(draft)
            # A JSON file says that the rest is there, so it comes last.
            for file in sorted(Path(draft).iterdir(), key=lambda file: file.suffix == ".json"):
                file.rename(path / file.name)
    finally:
        if is_new and not any(path.iterdir()):
            path.rmdir()


def is_replaceable(path: Path, keys: Collection[str] = ()) -> bool:
    """Tells whether `path` is free, or holds an earlier output of the same kind.

    Args:
        keys: Those that every JSON file of this kind has. Without them, it must hold `SIGNATURE`.
    """
    if not path.is_file():
        return not os.path.lexists(path)
    if not keys:
        return SIGNATURE.encode() in path.read_bytes()
    try:
        return set(keys) <= read_json(path, "").keys()
    except InputError:
        return False


def check_replaceable(path: Path, keys: Collection[str] = ()) -> None:
    """Raises unless `is_replaceable`."""
    if not is_replaceable(path, keys):
        raise InputError(f"{path} was not written by csijax. Move it, or write elsewhere.")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any, indent: int | None = 2) -> None:
    """Writes JSON values, or dataclasses of them."""
    write_text(
        path, json.dumps(msgspec.to_builtins(value), indent=indent, ensure_ascii=False) + "\n"
    )


def read_json(path: Path, remedy: str) -> dict[str, Any]:
    """The object in a file that csijax wrote. `remedy` says what to do if it is damaged."""
    try:
        value = json.loads(path.read_bytes())
    except ValueError:
        value = None
    if not isinstance(value, dict):
        raise InputError(f"{path} is damaged. {remedy}")
    return value


def typed(value: Any, kind: type[_Typed], path: Path, remedy: str) -> _Typed:
    """Converts JSON values that were read from `path` to a dataclass, checking every field."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{path} is damaged ({error}). {remedy}") from error


def check_format_version(record: Mapping[str, Any], newest: int, folder: Path) -> None:
    version = record.get("format_version")
    if not isinstance(version, int):
        raise InputError(f"{folder} has no format version. Restore it from a copy.")
    if version > newest:
        raise InputError(
            f"{folder} has format version {version}, and this csijax reads up to {newest}. "
            "Upgrade csijax to open it."
        )


def write_csv(path: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    """A table with the keys of the first row as its header."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        print_csv(file, [rows[0].keys(), *(row.values() for row in rows)])


def print_csv(file: IO[str], rows: Iterable[Iterable[Any]]) -> None:
    """An apostrophe keeps a spreadsheet from running a name such as `=1+1` as a formula."""

    def cell(value: Any) -> Any:
        is_formula = isinstance(value, str) and value.startswith(_FORMULA_STARTS)
        return f"'{value}" if is_formula else value

    csv.writer(file, lineterminator="\n").writerows(map(cell, row) for row in rows)


def read_csv(path: Path, columns: Collection[str], remedy: str) -> list[dict[str, str]]:
    """Reads a table that `write_csv` wrote, which has at least these `columns`."""

    def text(cell: str) -> str:
        return cell[1:] if cell[:1] == "'" and cell[1:].startswith(_FORMULA_STARTS) else cell

    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [{key: text(cell) for key, cell in row.items()} for row in csv.DictReader(file)]
        return [row for row in rows if "".join(row[column] for column in columns).strip()]
    except (FileNotFoundError, KeyError, TypeError, ValueError, csv.Error) as error:
        raise InputError(f"{path} is missing or was changed. {remedy}") from error
