"""Labels from file paths, by a pattern such as `{label}/user_{subject}_*.csv`."""

import collections
import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from csijax.datasets.labels.listing import LabelledFile, Listing, find_files
from csijax.datasets.names import fold
from csijax.errors import InputError, some_of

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
        fields.setdefault("label", "")
        fields.setdefault("subject", "")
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


def list_pattern(source: Path, text: str, needs_label: bool = True) -> Listing:
    """Labels the files below `source` by their paths."""
    pattern = Pattern(text)
    if needs_label and "label" not in pattern.fields:
        raise InputError(
            f"The pattern {text!r} lacks {{label}}. Write it like '{{subject}}/{{label}}_*.csv', "
            "in quotes. If each packet has a label, give `label_column=` or `label_file=`."
        )
    paths, listing = find_files(source)
    readings = {}
    for path in paths:
        if found := list(itertools.islice(pattern.readings(path), _MAX_READINGS)):
            readings[path] = found
        else:
            listing.unused[path] = f"its path does not match {text}"
    certain = {
        _evidence(field, value)
        for only, *others in readings.values()
        for field, value in only.fields.items()
        if field not in pattern.listed and all(other.fields[field] == value for other in others)
    }
    forms = {found[0].form for found in readings.values() if len(found) == 1}
    chosen = {path: _choose(path, found, certain, forms) for path, found in readings.items()}
    if "label" in pattern.fields - pattern.listed and chosen:
        chosen = _with_whole_labels(text, chosen, readings)
    listing.files = [reading.labelled(path) for path, reading in chosen.items()]
    return listing


def _evidence(field: str, value: str) -> tuple[str, str]:
    """Gives the key under which a field's values are compared. All numbers but labels are one."""
    return field, "0" if value.isdigit() and field != "label" else fold(value)


def _choose(
    path: str, readings: list[Reading], certain: Collection[tuple[str, str]], forms: Collection[str]
) -> Reading:
    """Picks the first reading with the most values that are unambiguous in other paths.

    So `walk_anna_1` shows that `sit_down_anna_1` is Anna sitting down, not Down sitting. Among
    equals, the wildcards' `forms` in paths with one reading decide, but never lengthen a person's
    name, which could make two people of one.
    """

    def support(reading: Reading) -> int:
        return sum(_evidence(*pair) in certain for pair in reading.fields.items())

    best = max(
        readings, key=lambda r: (support(r), -len(r.fields.get("subject", "")), r.form in forms)
    )
    for rival in readings:
        disputed = [field for field, value in best.fields.items() if rival.fields[field] != value]
        if len(disputed) < 2 or support(rival) < support(best):
            continue
        # A reading that leaves fewer words to the wildcards is at least as likely.
        explains_more = len(_words(*rival.wildcards)) < len(_words(*best.wildcards)) and all(
            _digits(rival.fields[field]) <= _digits(best.fields[field]) for field in disputed
        )
        if rival.wildcards == best.wildcards or explains_more:
            field = disputed[0]
            one, other = sorted((best.fields[field], rival.fields[field]), key=len)
            raise InputError(
                f"The pattern can read the {field} of {path} as {one!r} or as {other!r}. "
                f"List the values in it, like {{{field}:first|second}}, or use `manifest=`."
            )
    return best


def _with_whole_labels(
    pattern: str, chosen: Mapping[str, Reading], readings: Mapping[str, Sequence[Reading]]
) -> dict[str, Reading]:
    """Decides how much of the text between a label and a wildcard belongs to the label.

    It takes the words, and leaves the numbers: `hand_wave_1` is a `hand_wave`. It does not take
    a word that every path has, such as `trial`, or one that its path has elsewhere too.
    """
    rivals = {
        path: [
            r for r in readings[path] if {**r.fields, "label": ""} == {**best.fields, "label": ""}
        ]
        for path, best in chosen.items()
    }
    shortest = {path: min(found, key=lambda r: len(_label(r))) for path, found in rivals.items()}
    longest = {path: max(map(_label, found), key=len) for path, found in rivals.items()}
    everywhere = set.intersection(*({*_words(*r.wildcards)} for r in shortest.values()))

    def with_words(path: str, ignored: set[str]) -> Reading:
        elsewhere = _words(path.replace(longest[path], "/", 1))
        wanted = {*_words(longest[path])} - ignored - {*elsewhere}
        return max(
            rivals[path],
            key=lambda r: (
                -_digits(_label(r)),
                sum(word in wanted for word in _words(_label(r))),
                -len(_label(r)),
            ),
        )

    whole = {path: with_words(path, everywhere - {"up", "down"}) for path in chosen}
    if len(set(map(_label, whole.values()))) == 1:
        whole = {path: with_words(path, set()) for path in chosen}
    _check_not_crossed(pattern, whole, shortest)
    # If `walk_1` leaves one number to the wildcard, so does `turn_90_1`; but not `walk_1_2`.
    settled = [reading for path, reading in whole.items() if _label(reading) == longest[path]]
    forms, labels = {r.form for r in settled}, {fold(_label(r)) for r in settled}
    for path, reading in whole.items():
        if reading.form not in forms and fold(_label(reading)) not in labels:
            longer = (r for r in rivals[path] if len(_label(r)) > len(_label(reading)))
            whole[path] = next((r for r in longer if r.form in forms), reading)
    return whole


def _check_not_crossed(
    pattern: str, whole: Mapping[str, Reading], shortest: Mapping[str, Reading]
) -> None:
    """Refuses labels like walk_left, walk_right, run_left, run_right: two classes or four?"""
    variants = collections.defaultdict(set)
    for path, reading in whole.items():
        stem = _label(shortest[path])
        variants[fold(stem)].add(fold(_label(reading).replace(stem, "", 1)))
    several = [endings for endings in variants.values() if len(endings) > 1]
    if any(len(one & other) > 1 for one, other in itertools.combinations(several, 2)):
        long, short = (sorted(set(map(_label, r.values()))) for r in (whole, shortest))
        raise InputError(
            f"With the pattern {pattern!r} the classes could be {some_of(long)}, or only "
            f"{some_of(short)}. List them in it, like {{label:{long[0]}|{long[1]}|...}} or "
            f"{{label:{short[0]}|{short[1]}|...}}, or use `manifest=`."
        )


def _label(reading: Reading) -> str:
    return reading.fields["label"]


def _words(*texts: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", "/".join(texts).casefold())


def _digits(text: str) -> int:
    return sum(map(str.isdigit, text))
