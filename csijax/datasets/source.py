"""Where the captures of a dataset are, and how to label, read and cut them."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from csijax.captures import Capture, ReadOptions, read
from csijax.captures.options import check_option_names
from csijax.captures.timing import check_rate
from csijax.datasets.labels.listing import LabelledFile, Listing, find_files
from csijax.datasets.labels.manifest import list_manifest
from csijax.datasets.labels.packet_labels import pair_label_files
from csijax.datasets.labels.pattern import list_pattern
from csijax.datasets.labels.proposal import propose
from csijax.datasets.layouts import get_layout
from csijax.datasets.stacked import Arrays, read_stacked
from csijax.errors import InputError, require_positive
from csijax.files import PathLike

_EXCLUSIVE = [("dataset", "pattern", "manifest"), ("label_file", "label_column")]


@dataclasses.dataclass(frozen=True)
class Source:
    """A folder, a stacked .npz file or arrays, with the other arguments of `prepare`."""

    location: Path | Arrays
    dataset: str | None = None
    pattern: str | None = None
    manifest: PathLike | None = None
    label_file: str | None = None
    numbered_classes: bool = False
    rate: float | None = None
    window: float | None = None
    trim: bool = False
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        check_rate(self.rate)
        require_positive(self, "window")
        # A bad option is one error, not one for each file.
        check_option_names(self.options)
        ReadOptions(**self.options)
        if self.window and self.trim:
            raise InputError("Give only one of `window=` and `trim=True`.")
        for names in _EXCLUSIVE:
            given = [f"`{name}=`" for name in names if getattr(self, name) is not None]
            if len(given) > 1:
                raise InputError(f"Give only one of {' and '.join(given)}.")

    @property
    def label_column(self) -> str | int | None:
        return self.options.get("label_column")

    @property
    def has_packet_labels(self) -> bool:
        return bool(self.label_file) or self.label_column is not None

    @property
    def has_labels(self) -> bool:
        is_given = (self.dataset, self.pattern, self.manifest) != (None, None, None)
        return is_given or self.has_packet_labels or isinstance(self.location, Arrays)

    def resolved(self) -> "Source":
        """Loads a stacked file, or fills in the arguments that a known dataset implies."""
        if isinstance(self.location, Path) and self.location.is_file():
            if self.has_labels or self.options:
                raise InputError(
                    f"{self.location} is a file. Give the folder that holds the captures, or a "
                    "stacked .npz file without options for labelling and reading."
                )
            return dataclasses.replace(self, location=read_stacked(self.location, self.rate))
        if self.dataset is None:
            return self
        layout = get_layout(self.dataset)
        return dataclasses.replace(
            self,
            label_file=self.label_file or layout.label_file,
            numbered_classes=True,
            rate=self.rate or layout.rate,
            options={**layout.read_options, **self.options},
        )

    def list_files(self) -> Listing:
        """Labels every file, or says why it is not used. Without labels, all are "unknown"."""
        if isinstance(self.location, Arrays):
            return Listing(self.location.files)
        folder, needs_label = self.location, not self.has_packet_labels
        if self.dataset is not None:
            listing = get_layout(self.dataset).list_files(folder)
        elif self.pattern is not None:
            listing = list_pattern(folder, self.pattern, needs_label)
        elif self.manifest is not None:
            listing = list_manifest(folder, Path(self.manifest), needs_label)
        else:
            paths, listing = find_files(folder)
            fields = {"subject": "", "label": "unknown"}
            listing.files = [LabelledFile(path, fields, path) for path in paths]
        if not listing.files and (self.dataset, self.pattern) != (None, None):
            paths = find_files(folder)[0]
            given = f"dataset={self.dataset!r}" if self.dataset else f"pattern={self.pattern!r}"
            lines = [f"{folder} holds no usable recording: no path fits `{given}`."]
            if self.dataset:
                lines += [f"{p}: {listing.unused[p]}." for p in paths if p in listing.unused][:1]
            raise InputError("\n".join([*lines, *propose(folder, paths)]))
        if self.label_file:
            pair_label_files(listing, self.label_file)
        return listing

    def read(self, path: str) -> Capture:
        """Reads one file. An error leaves out the folder, so that the index names none."""
        if isinstance(self.location, Arrays):
            return self.location.capture(path)
        full = self.location / path
        try:
            return read(full, **self.options)
        except InputError as error:
            reason = str(error).removeprefix(str(full)).lstrip(":, ")
            raise InputError(reason.replace(str(full), path)) from error
