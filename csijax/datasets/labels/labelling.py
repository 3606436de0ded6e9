"""The three ways to say who did what in each file."""

import dataclasses
from pathlib import Path

from csijax.datasets.labels.listing import LabelledFile, Listing, find_files
from csijax.datasets.labels.manifest import list_manifest
from csijax.datasets.labels.pattern import list_pattern
from csijax.datasets.layouts import get_layout
from csijax.errors import InputError
from csijax.files import PathLike


@dataclasses.dataclass(frozen=True)
class Labelling:
    """A known dataset's name, a pattern or a manifest. With none, every file is "unknown"."""

    dataset: str | None = None
    pattern: str | None = None
    manifest: PathLike | None = None
    label_file: str | None = None
    label_column: str | int | None = None
    numbered_classes: bool = False

    def __post_init__(self) -> None:
        given = [
            f"`{way}=`" for way in ("dataset", "pattern", "manifest") if vars(self)[way] is not None
        ]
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

    def list_files(self, source: Path, needs_labels: bool = False) -> Listing:
        """Accounts for every file below `source`."""
        if needs_labels and not self.is_given:
            raise InputError(
                "Say who did what in each file with `dataset=`, `pattern=` or `manifest=`."
            )
        listing = self._list_files(source)
        listing.numbered_classes |= self.numbered_classes
        return listing

    def _list_files(self, source: Path) -> Listing:
        if self.dataset is not None:
            return get_layout(self.dataset).list_files(source)
        if self.pattern is not None:
            return list_pattern(source, self.pattern)
        if self.manifest is not None:
            return list_manifest(source, Path(self.manifest))
        paths, listing = find_files(source)
        fields = {"subject": "unknown", "label": "unknown"}
        listing.files = [LabelledFile(path, fields, path) for path in paths]
        return listing
