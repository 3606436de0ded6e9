"""What was left out of a dataset and what was assumed, in words."""

import logging
import re
from collections.abc import Mapping, Sequence

from csijax.datasets.names import grouped
from csijax.datasets.quality import describe_invisible
from csijax.datasets.storage.index import Copies, Index

_logger = logging.getLogger(__name__)


def log_notes(index: Index) -> None:
    for note in notes(index):
        _logger.warning(note)


def notes(index: Index, limit: int | None = 5) -> list[str]:
    """Describes what was left out or assumed, naming up to `limit` files for each reason."""
    lines = describe_unused(index.unused, limit) + describe_copies(index.copies, limit)
    if index.companions:
        lines.append(
            f"Passed over {len(index.companions):,} that hold no recording (annotations, hidden "
            f"files and the like), such as {index.companions[0]}."
        )
    if index.dropped:
        lines.append(f"Packets left out: {describe_counts(index.dropped)}.")
    if index.reader_notes:
        counted = index.reader_notes.items()
        lines.append("Notes on reading:")
        lines += shortened([f"  {note} ({n:,} file{'s' * (n > 1)})" for note, n in counted], limit)
    if index.assumed_rate:
        lines.append(describe_assumed_rate(index.assumed_rate))
    return lines + describe_invisible(index.entries)


def summarise(counts: Mapping[str, int]) -> dict[str, int]:
    """Adds up the counts of notes that differ only in their numbers, under the first of them."""
    totals = {}
    for first, *others in _alike({note: note for note in counts}):
        text = f"{first} Others differ in the numbers." if others else first
        totals[text] = sum(counts[note] for note in [first, *others])
    return totals


def _alike(texts: Mapping[str, str]) -> list[list[str]]:
    """The keys of `texts`, grouped where the texts differ only in numbers and in file names."""

    def wording(key: str) -> str:
        return " ".join(word for word in texts[key].split() if not re.search(r"[\d/]", word))

    return list(grouped(texts, wording).values())


def describe_assumed_rate(rate: float) -> str:
    """The caution for files that have neither timestamps nor a rate."""
    return f"Files without timestamps are taken to be {rate:g} Hz. Give their rate with `rate=`."


def describe_counts(counts: Mapping[str, int]) -> str:
    """Counts by reason, on one line."""
    return "; ".join(f"{count:,} {reason}" for reason, count in counts.items())


def describe_unused(unused: Mapping[str, str], limit: int | None) -> list[str]:
    """The files that could not be used, under each reason."""
    lines = []
    groups = _alike(unused)
    for names in groups[: limit and 2 * limit]:
        if len(names) > 1 and len({unused[name] for name in names}) == 1:
            lines.append(f"  {len(names):,} times: {unused[names[0]]}")
            lines += shortened([f"    {name}" for name in names], limit)
        else:
            lines += shortened([f"  {name}: {unused[name]}" for name in names], limit)
    if limit and (rest := sum(map(len, groups[2 * limit :]))):
        lines.append(f"  and {rest:,} for other reasons")
    return [f"Not used ({len(unused):,}):", *lines] if unused else []


def describe_copies(copies: Sequence[Copies], limit: int | None) -> list[str]:
    """The groups of identical recordings: those whose labels agree, then those in dispute."""
    agreed, disputed = [], []
    for group in copies:
        if len({(copy.subject, copy.label) for copy in group.recordings}) == 1:
            agreed.append("  " + " = ".join(copy.name for copy in group.recordings))
        else:
            claims = (f"{copy.name} ({copy.subject}, {copy.label})" for copy in group.recordings)
            disputed.append("  " + " = ".join(claims))
    lines = []
    if agreed:
        lines += [f"Identical, so counted once ({len(agreed):,}):", *shortened(agreed, limit)]
    if disputed:
        lines.append(
            "Identical but of different people or classes, so counted once, as the first "
            f"({len(disputed):,}). If that is the wrong one, remove it and prepare again:"
        )
        lines += shortened(disputed, limit)
    return lines


def shortened(lines: list[str], limit: int | None, hint: str = "") -> list[str]:
    """Keeps the first `limit` lines, and counts the others."""
    if limit is None or len(lines) <= limit:
        return lines
    return [*lines[:limit], f"    and {len(lines) - limit:,} more{hint}"]
