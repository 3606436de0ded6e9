"""Labels from file paths, by a pattern such as `{label}/user_{subject}_*.csv`."""

import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from csijax.datasets.labels.listing import LabelledFile, Listing, find_files
from csijax.datasets.names import fold
from csijax.errors import InputError

_TOKEN = re.compile(
    r"\{(?P<field>[\w-]+)(?::(?P<choices>[^{}]+))?\}"
    r"|(?P<wildcard>\*\*/|\*+|\?)"
    r"|(?P<literal>[^{}*?]+)"
    r"|[{}]"
)
_MAX_READINGS = 200


@dataclasses.dataclass(frozen=True)
class Reading:
    """One way in which a path fits a pattern: the text of each field and of each wildcard."""

    fields: Mapping[str, str]
    wildcards: tuple[str, ...]

    @property
    def form(self) -> str:
        """The wildcards' text with 0 for each number and `a` for each word."""
        return re.sub(r"[^\W\d_]+", "a", re.sub(r"\d+", "0", "/".join(self.wildcards)))

    def labelled(self, path: str) -> LabelledFile:
        """The file at `path`, labelled with these fields."""
        fields = dict(self.fields)
        receiver = fields.pop("receiver", "")
        group = "/".join([*fields.values(), *self.wildcards]).lower() if receiver else path
        return LabelledFile(path, fields, group, receiver)


class Pattern:
    """A path with `{field}`, `{field:one|other}`, `*`, `?` and `**/` in it. Case is ignored.

    Attributes:
        fields: The names of its fields.
        listed: Those among them whose values it lists.
    """

    def __init__(self, text: str) -> None:
        normal = unicodedata.normalize("NFC", text).replace("\\", "/").removeprefix("./")
        self._tokens = list(_TOKEN.finditer(normal))
        if any(token[0] in "{}" for token in self._tokens):
            raise InputError(
                f"The pattern {text!r} has a brace that is not part of a field. "
                "Write a field as one word in braces, like {subject}."
            )
        self.fields = {token["field"] for token in self._tokens if token["field"]}
        self.listed = {token["field"] for token in self._tokens if token["choices"]}

    def readings(self, path: str) -> Iterator[Reading]:
        """Every way that `path` fits, starting with the shortest fields and longest wildcards."""
        return self._continue(0, unicodedata.normalize("NFC", path), Reading({}, ()))

    def _continue(self, position: int, rest: str, so_far: Reading) -> Iterator[Reading]:
        if position == len(self._tokens):
            if not rest:
                yield so_far
            return
        token = self._tokens[position]
        for length in _lengths(token, rest, so_far.fields):
            reading = so_far
            if token["wildcard"]:
                reading = Reading(so_far.fields, (*so_far.wildcards, rest[:length]))
            elif token["field"] and token["field"] not in so_far.fields:
                reading = Reading(
                    {**so_far.fields, token["field"]: rest[:length]}, so_far.wildcards
                )
            yield from self._continue(position + 1, rest[length:], reading)


def _lengths(token: re.Match[str], rest: str, fields: Mapping[str, str]) -> Iterable[int]:
    """How many characters `token` could take from the start of `rest`, the preferred first."""
    if known := token["literal"] or fields.get(token["field"]):
        return [len(known)] if _starts_with(rest, known) else []
    if token["choices"]:
        choices = token["choices"].split("|")
        return sorted({len(text) for text in choices if _starts_with(rest, text)}, reverse=True)
    if token["wildcard"] == "**/":
        return [*(slash.end() for slash in re.finditer("/", rest)), 0]
    name_length = len(rest.partition("/")[0])
    if token["wildcard"] == "?":
        return [1] if name_length else []
    return range(1, name_length + 1) if token["field"] else range(name_length, -1, -1)


def _starts_with(text: str, start: str) -> bool:
    return text[: len(start)].lower() == start.lower()


def list_pattern(source: Path, text: str) -> Listing:
    """Labels the files below `source` by their paths."""
    pattern = Pattern(text)
    if missing := [f"{{{field}}}" for field in ("subject", "label") if field not in pattern.fields]:
        raise InputError(
            f"The pattern {text!r} lacks {' and '.join(missing)}. "
            "Write it like '{label}/user_{subject}_*.csv', in quotes."
        )
    paths, listing = find_files(source)
    readings = {
        path: list(itertools.islice(pattern.readings(path), _MAX_READINGS)) for path in paths
    }
    certain = {
        (field, fold(value))
        for only, *others in filter(None, readings.values())
        for field, value in only.fields.items()
        if field not in pattern.listed and all(other.fields[field] == value for other in others)
    }
    forms = {own[0].form for own in readings.values() if len(own) == 1}
    for path, own in readings.items():
        if own:
            listing.files.append(_choose(path, own, certain, forms).labelled(path))
        else:
            listing.unused[path] = f"its path does not match {text}"
    return listing


def _choose(
    path: str, readings: list[Reading], certain: Collection[tuple[str, str]], forms: Collection[str]
) -> Reading:
    """The first reading with the most values that other paths have beyond doubt.

    So `walk_anna_1` shows that `sit_down_anna_1` is Anna sitting down, not Down sitting. Among
    equals, the wildcards' `forms` in paths with one reading decide, but never lengthen a person's
    name, which could make two people of one.
    """

    def support(reading: Reading) -> int:
        return sum((field, fold(value)) in certain for field, value in reading.fields.items())

    best = max(readings, key=lambda r: (support(r), -len(r.fields["subject"]), r.form in forms))
    for rival in readings:
        if rival is not best and (rival.wildcards, support(rival)) == (
            best.wildcards,
            support(best),
        ):
            field = next(name for name in best.fields if best.fields[name] != rival.fields[name])
            one, other = sorted((best.fields[field], rival.fields[field]), key=len)
            raise InputError(
                f"The pattern can read the {field} of {path} as {one!r} or as {other!r}. "
                f"List the values in it, like {{{field}:{other}|another}}, or use --manifest."
            )
    return best
