"""What an audit found, as text and as JSON."""

import dataclasses
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from csijax.datasets.notes import shortened
from csijax.errors import some_of

FORMAT_VERSION = 1

Severity = Literal["leak", "caution"]

_MOST_CASES = 20
_MOST_NAMES = 3
_WIDTH = 100
_HINT = ", which --json lists"


@dataclasses.dataclass(frozen=True)
class Case:
    """One person, capture, class or group of copies that is at fault.

    Attributes:
        what: The fault, in a line.
        recordings: The names of those involved, under their side, or their person and class.
        overlap: The largest share of a window, segment or copy that another one also holds.
        folds: The folds that have this fault, if the split has several.
    """

    what: str
    recordings: Mapping[str, Sequence[str]]
    overlap: float | None = None
    folds: Sequence[str] = ()

    def lines(self) -> list[str]:
        folds = f" (fold {some_of(self.folds, 10)})" if self.folds else ""
        groups = [
            f"  {group}: {some_of(names, _MOST_NAMES)}" for group, names in self.recordings.items()
        ]
        return [self.what + folds, *shortened(groups, _MOST_CASES, _HINT)]


@dataclasses.dataclass(frozen=True)
class Finding:
    """All the cases of one kind. A leak inflates the score; a caution limits what it shows."""

    kind: str
    severity: Severity
    summary: str
    remedy: str
    cases: Sequence[Case]

    def __str__(self) -> str:
        cases = shortened(["\n".join(case.lines()) for case in self.cases], _MOST_CASES, _HINT)
        body = "\n".join([*cases, textwrap.fill(f"Remedy: {self.remedy}", _WIDTH)])
        title = f"{self.severity.upper()}: {self.summary} ({len(self.cases):,})"
        return f"{title}\n{textwrap.indent(body, '  ')}"


@dataclasses.dataclass(frozen=True)
class Audit:
    """The findings on a dataset and a split of it, leaks first. `print` gives the text.

    Attributes:
        checked: What was examined, a sentence each.
    """

    data_fingerprint: str
    checked: Sequence[str]
    findings: Sequence[Finding]

    @property
    def leaks(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "leak"]

    @property
    def cautions(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "caution"]

    def as_dict(self) -> dict[str, Any]:
        """The content of `audit.json`, in which no list is shortened."""
        head = {"format_version": FORMAT_VERSION, "has_leak": bool(self.leaks)}
        return head | dataclasses.asdict(self)

    def __str__(self) -> str:
        verdict = f"Found {_counted(self.leaks, 'leak')} and {_counted(self.cautions, 'caution')}."
        return "\n\n".join(["\n".join(self.checked), *map(str, self.findings), verdict])


def _counted(findings: Sequence[Finding], noun: str) -> str:
    if not findings:
        return f"no {noun}"
    return f"{len(findings)} kind{'s' * (len(findings) > 1)} of {noun}"
