"""Which files lie below a source folder, and what a layout, pattern or manifest says of each."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from csijax.captures.timing import Span
from csijax.datasets.storage.index import is_prepared
from csijax.errors import InputError

SIMULATED_MARK = "csijax-simulated.txt"
FIRST_UNIX_TIME = 1e9  # 2001. A smaller time counts from some other moment.
_SYSTEM_NAMES = {"__MACOSX", "Thumbs.db", "desktop.ini"}


@dataclasses.dataclass(frozen=True)
class TimeBase:
    """What the numbers of a segment's span count.

    Attributes:
        kind: Seconds from the first packet, packets, seconds since 1970 ("date"), or seconds
            since midnight ("time").
        has_zone: Whether a date or a time is in UTC. If not, its zone is unknown.
        extent: For a date or a time, the span of all the segments of the same capture.
        is_open: Whether the start or the end was left blank.
    """

    kind: Literal["seconds", "packets", "date", "time"] = "seconds"
    has_zone: bool = False
    extent: Span | None = None
    is_open: bool = False


@dataclasses.dataclass(frozen=True)
class LabelledFile:
    """A file, or a segment of one, with its labels.

    Attributes:
        path: Below the source folder, with forward slashes.
        fields: `subject`, `label` and any metadata.
        group: Equal for the files that several receivers made of one recording.
        receiver: Which of those made this one.
        span: The segment, or None for the whole file.
        clock: What `span` counts.
        label_file: The path of the file that has a label for each of its packets.
    """

    path: str
    fields: Mapping[str, str]
    group: str
    receiver: str = ""
    span: Span | None = None
    clock: TimeBase = TimeBase()
    label_file: str | None = None

    @property
    def name(self) -> str:
        """The path, with `#start-end` added for a segment."""
        return self.path if self.span is None else f"{self.path}#{self.span}"


@dataclasses.dataclass
class Listing:
    """Accounts for every file below a source folder.

    Attributes:
        files: Those with labels.
        unused: The reason why each other one cannot be used.
        companions: Those known to hold no recording, such as annotations and hidden files.
    """

    files: list[LabelledFile] = dataclasses.field(default_factory=list)
    unused: dict[str, str] = dataclasses.field(default_factory=dict)
    companions: list[str] = dataclasses.field(default_factory=list)


def find_files(source: Path) -> tuple[list[str], Listing]:
    """The files below `source`, following links, and a listing of all else that is there."""
    if not source.is_dir():
        problem = "is not a folder" if source.exists() else "does not exist"
        raise InputError(f"{source} {problem}. Give the folder that holds the captures.")
    if is_prepared(source):
        raise InputError(f"{source} is already a prepared dataset. Give the folder of captures.")
    paths: list[str] = []
    rest = Listing()

    def visit(folder: Path, prefix: str, ancestors: frozenset[Path]) -> None:
        for path in sorted(folder.iterdir()):
            name = os.fsencode(prefix + path.name).decode(errors="backslashreplace")
            if path.name == SIMULATED_MARK:
                continue
            try:
                if path.name.startswith(".") or path.name in _SYSTEM_NAMES:
                    rest.companions.append(name)
                elif name != prefix + path.name:
                    rest.unused[name] = "its name is not valid Unicode; rename it"
                elif path.is_file():
                    paths.append(name)
                elif not path.is_dir():
                    rest.unused[name] = "it is a broken link, or no regular file"
                elif is_prepared(path) or path.resolve() in ancestors:
                    rest.companions.append(name)
                else:
                    visit(path, name + "/", ancestors | {path.resolve()})
            except OSError as error:
                rest.unused[name] = str(error.strerror)

    visit(source, "", frozenset({source.resolve()}))
    return paths, rest
