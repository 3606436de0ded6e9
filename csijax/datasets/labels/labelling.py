"""The ways to say who did what in each file."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from csijax.datasets.labels.listing import LabelledFile, Listing, find_files
from csijax.datasets.labels.manifest import list_manifest
from csijax.datasets.labels.packet_labels import pair_label_files
from csijax.datasets.labels.pattern import list_pattern
from csijax.datasets.labels.proposal import propose
from csijax.datasets.layouts import get_layout
from csijax.errors import InputError
from csijax.files import PathLike


@dataclasses.dataclass(frozen=True)
class Labelling:
    """The arguments of `prepare` that say where labels come from. With none, all are blank."""

    dataset: str | None = None
    pattern: str | None = None
    manifest: PathLike | None = None
    label_file: str | None = None
    label_column: str | int | None = None
    numbered_classes: bool = False

    def __post_init__(self) -> None:
        for rivals in [("dataset", "pattern", "manifest"), ("label_file", "label_column")]:
            given = [f"`{name}=`" for name in rivals if getattr(self, name) is not None]
            if len(given) > 1:
                raise InputError(f"Give only one of {' and '.join(given)}.")

    @property
    def is_given(self) -> bool:
        """Whether there is any source of labels."""
        return self != Labelling(numbered_classes=self.numbered_classes)

    @property
    def rate(self) -> float | None:
        """The published rate of a known dataset whose files have no timestamps."""
        return None if self.dataset is None else get_layout(self.dataset).rate

    @property
    def read_options(self) -> Mapping[str, Any]:
        """The options that the files of a known dataset need."""
        return {} if self.dataset is None else get_layout(self.dataset).read_options

    def list_files(self, source: Path, needs_labels: bool = False) -> Listing:
        """Accounts for every file below `source`."""
        layout = None if self.dataset is None else get_layout(self.dataset)
        label_file = self.label_file or (layout and layout.label_file)
        by_packet = bool(label_file) or self.label_column is not None
        if layout:
            listing = layout.list_files(source)
        elif self.pattern is not None:
            listing = list_pattern(source, self.pattern, needs_label=not by_packet)
        elif self.manifest is not None:
            listing = list_manifest(source, Path(self.manifest), needs_label=not by_packet)
        else:
            paths, listing = find_files(source)
            if needs_labels and not by_packet:
                problem = (
                    "Say who did what in each file with `pattern=`, `manifest=` or `dataset=`."
                )
                raise InputError("\n".join([problem, *propose(source, paths)]))
            fields = {"subject": "", "label": "" if by_packet else "unknown"}
            listing.files = [LabelledFile(path, fields, path) for path in paths]
        if not listing.files and self.manifest is None:
            way = f"`pattern={self.pattern!r}`" if layout is None else f"`dataset={self.dataset!r}`"
            problem = f"{source} holds no usable recording: no path fits {way}."
            paths = find_files(source)[0]
            reasons = [
                f"{p}: {listing.unused[p]}." for p in paths if layout and p in listing.unused
            ]
            lines = [problem, *reasons[:1]] if self.is_given else []
            raise InputError("\n".join([*lines, *propose(source, paths)]))
        if label_file:
            pair_label_files(listing, label_file)
        listing.numbered_classes = self.numbered_classes or layout is not None
        listing.by_packet = by_packet
        return listing
