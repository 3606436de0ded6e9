"""Proposing a known layout or a pattern for the files in a folder."""

import collections
import re
from collections.abc import Sequence
from pathlib import Path

from csijax.datasets.layouts import get_layout, layout_names
from csijax.datasets.names import grouped, natural_order
from csijax.errors import some_of

_SAMPLE = 500
_PERSON = "user|subject|subj|sub|person|volunteer|participant"
# For each field, the start of a word that gives it away.
_HINTS = {
    "subject": rf"({_PERSON})(\d+|[a-z]?)$|[psu]\d+$",
    "label": "walk|sit|stand|fall|run|wave|empty|still|jump|squat|lie|clap|push|bend|idle|swipe",
    "room": r"\w*room|lab\b|office|kitchen|hall|corridor|home|env",
    "day": r"\w*day|session|20\d\d-?\d\d-?\d\d$",
    "receiver": r"(rx|r|receiver)_?\d$",
}


def propose(source: Path, paths: Sequence[str]) -> list[str]:
    """Describes some of `paths`, and proposes a way to label them, as lines of text."""
    if not paths:
        return [f"{source} holds no file."]
    sample = list(paths[:: len(paths) // _SAMPLE + 1])
    for name in sorted(set(layout_names()) - {"simulated"}):
        listing = get_layout(name).list_files(source, sample)
        if len(listing.files) > len(listing.unused):
            return [f"The paths, such as {listing.files[0].path}, fit `dataset={name!r}`."]
    kinds = grouped(paths, lambda path: (path.count("/"), Path(path).suffix.lower()))
    alike = max(kinds.values(), key=len)
    examples = dict.fromkeys([alike[0], alike[len(alike) // 2], alike[-1]])
    pattern, fields = _fit(alike)
    lines = ["The paths look like this:", *(f"  {path}" for path in examples)]
    if not fields:
        return [*lines, "They do not seem to name classes. List the labels in a `manifest=`."]
    lines.append(f"They fit `pattern={pattern!r}`, in which")
    lines += [f"  {{{field}}} is {some_of(values, 6)}" for field, values in fields.items()]
    if missing := [field for field in ("label", "subject") if field not in fields]:
        meanings = {"label": "the class to {label}", "subject": "the person, if any, to {subject}"}
        if "field1" in fields or "label" in missing:
            return [*lines, f"Rename the field for {', and '.join(meanings[f] for f in missing)}."]
    return [*lines, "Rename any field that means something else."]


def _fit(paths: Sequence[str]) -> tuple[str, dict[str, list[str]]]:
    """A pattern for paths of one depth and extension, and the values of its fields."""
    rows = [_pieces(path, r"[^\W_]+") for path in paths]
    if len({len(row) for row in rows}) > 1:  # Some names have several words.
        rows = [_pieces(path, r"[^\W\d_]+\b(?:[ -][^\W\d_]+\b)*|[^\W_]+") for path in paths]
    length = collections.Counter(map(len, rows)).most_common(1)[0][0]
    columns = zip(*(row for row in rows if len(row) == length), strict=True)
    values = [sorted(set(column), key=natural_order) for column in columns]
    varying = [place for place, names in enumerate(values) if len(names) > 1 and place % 2]
    roles: dict[int, str] = {}
    for field, hint in _HINTS.items():
        for place in (place for place in varying if place not in roles):
            words = [word for name in values[place] for word in {name, *re.split(r"[\W_]", name)}]
            before = "".join(names[0] for names in values[:place])
            if any(re.match(hint, word, re.IGNORECASE) for word in words) or (
                field == "subject" and re.search(rf"({_PERSON})[ _-]$", before, re.IGNORECASE)
            ):
                roles[place] = field
                break
    known = [values[place] for place in roles]
    rest = [place for place in varying if place not in roles and values[place] not in known]
    worded = [place for place in rest if not all(name.isdigit() for name in values[place])]
    missing = {"subject", "label"} - {*roles.values()}
    if len(missing) == len(worded) == 1:
        roles[worded.pop()] = missing.pop()
    roles |= {
        place: f"field{n}"
        for n, place in enumerate(
            rest if "label" in missing or (missing and len(rest) > 1) else worded, 1
        )
    }
    pieces = [names[0] if len(names) == 1 else "/" * ("/" in names[0]) + "*" for names in values]
    for place, field in roles.items():
        pieces[place] = f"{{{field}}}"
    pattern = re.sub(r"\*+", "*", "".join(pieces))
    return pattern, {roles[place]: values[place] for place in sorted(roles)}


def _pieces(path: str, word: str) -> list[str]:
    """The folders and the words of the file's name at odd places, and separators between."""
    *folders, name = path.split("/")
    stem, suffix = Path(name).stem, Path(name).suffix
    ends = [end for found in re.finditer(word, stem.replace("_", " ")) for end in found.span()]
    words = [stem[a:b] for a, b in zip([0, *ends], [*ends, len(stem)], strict=True)]
    pieces = [""]
    for folder in folders:
        pieces += [folder, "/"]
    pieces[-1] += words[0]
    pieces += words[1:]
    pieces[-1] += suffix
    return pieces
