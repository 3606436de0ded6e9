"""What was left out of a dataset and what was assumed, in words."""

import collections
from collections.abc import Mapping, Sequence

from csijax.datasets.storage.index import Copies, Index


def notes(index: Index, limit: int | None = 20) -> list[str]:
    """Lines that name up to `limit` files for each reason."""
    lines = describe_unused(index.unused, limit) + describe_copies(index.copies, limit)
    if index.companions:
        lines.append(
            f"Passed over {len(index.companions):,} that hold no recording (annotations, hidden "
            f"files and the like), such as {index.companions[0]}."
        )
    if index.dropped:
        lines.append(f"Packets left out: {describe_counts(index.dropped)}.")
    if index.assumed_rate:
        lines.append(describe_assumed_rate(index.assumed_rate))
    return lines


def describe_assumed_rate(rate: float) -> str:
    """The caution for files that have neither timestamps nor a rate."""
    return f"Files without timestamps are taken to be {rate:g} Hz. Give their rate with `rate=`."


def describe_counts(counts: Mapping[str, int]) -> str:
    """Counts by reason, on one line."""
    return "; ".join(f"{count:,} {reason}" for reason, count in counts.items())


def describe_unused(unused: Mapping[str, str], limit: int | None) -> list[str]:
    """The files that could not be used, under each reason."""
    by_reason = collections.defaultdict(list)
    for name, reason in unused.items():
        by_reason[reason].append(name)
    lines = [f"Not used ({len(unused):,}):"] if unused else []
    for reason, names in by_reason.items():
        if len(names) == 1:
            lines.append(f"  {names[0]}: {reason}")
        else:
            lines.append(f"  {len(names):,} times: {reason}")
            lines += _shorten([f"    {name}" for name in names], limit)
    return lines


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
        lines += [f"Identical, so counted once ({len(agreed):,}):", *_shorten(agreed, limit)]
    if disputed:
        lines.append(
            "Identical but of different people or classes, so counted once, as the first "
            f"({len(disputed):,}). If that is the wrong one, remove it and prepare again:"
        )
        lines += _shorten(disputed, limit)
    return lines


def _shorten(lines: list[str], limit: int | None) -> list[str]:
    if limit is None or len(lines) <= limit:
        return lines
    return [*lines[:limit], f"    and {len(lines) - limit:,} more"]
