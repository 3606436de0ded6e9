"""The error that users can do something about."""

import difflib
import math
import re
from collections.abc import Callable, Iterable

_MOST_CHOICES = 20


class InputError(ValueError):
    """A file, folder or option cannot be used. The message names it and the remedy."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that is not among `known`. It lists them, or the nearest of many."""
    choices = list(known)
    if len(choices) > _MOST_CHOICES:
        nearest = difflib.get_close_matches(name, choices, n=3, cutoff=0)
        return InputError(
            f"Unknown {kind} {name!r}. Did you mean {' or '.join(map(repr, nearest))}?"
        )
    nearest = difflib.get_close_matches(name, choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")


def require_positive(settings: object, *fields: str) -> None:
    """Raises unless each of these fields of `settings` is None, or finite and above zero."""
    _require(settings, fields, "above 0", lambda value: 0 < value < math.inf)


def require_not_negative(settings: object, *fields: str) -> None:
    """Raises unless each of these fields of `settings` is finite and at least zero."""
    _require(settings, fields, "0 or more", lambda value: 0 <= value < math.inf)


def require_share(settings: object, *fields: str) -> None:
    """Raises unless each of these fields of `settings` is in [0, 1)."""
    _require(settings, fields, "at least 0 and below 1", lambda value: 0 <= value < 1)


def _require(
    settings: object, fields: Iterable[str], wanted: str, holds: Callable[[float], bool]
) -> None:
    for field in fields:
        value = getattr(settings, field)
        if value is not None and not holds(value):
            raise InputError(f"{field} must be {wanted}, not {value}.")


def as_flags(message: str) -> str:
    """Rewrites the Python arguments that a message names as command-line flags.

    >>> as_flags("Give `rate=`, `split='none'` or `other_hardware=True`.")
    'Give --rate, --split none or --other_hardware.'
    """

    def flag(match: re.Match[str]) -> str:
        value = "" if match[2] == "True" else re.sub(r"^'([\w,:=.-]+)'$", r"\1", match[2])
        return f"--{match[1]} {value}".rstrip()

    return re.sub(r"`([\w.]+)=([^`]*)`", flag, message)


def wrong_type(argument: str, value: object, accepted: str) -> InputError:
    """The error for an argument of a type that a function does not take."""
    return InputError(f"`{argument}=` takes {accepted}, not {type(value).__name__}.")


def some_of(names: Iterable[object], most: int = 5) -> str:
    """Joins the first `most` names, and counts the rest."""
    listed = list(map(str, names))
    more = f" and {len(listed) - most:,} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more
