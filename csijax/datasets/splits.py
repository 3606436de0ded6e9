"""Which recordings train and which test, decided from metadata alone."""

import collections
import dataclasses
import functools
import re
from collections.abc import Sequence

import numpy as np

from csijax.captures.timing import split_segment
from csijax.datasets.names import group_numbers
from csijax.datasets.recording import Recording
from csijax.errors import InputError, some_of, unknown_name, wrong_type

RANDOM_RECORDING = "random-recording"
RANDOM_EXAMPLE = "random-example"
RANDOM_SPLITS = (RANDOM_RECORDING, RANDOM_EXAMPLE)
TIME = "time-blocks"
PARTS = ("train", "validation", "test")
PART_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["validation", "val", "valid", "dev"], "validation"),
    **dict.fromkeys(["test", "testing"], "test"),
}

_USUAL_FOLDS = 5
_HELD_OUT_SHARE = 0.2
_GAP_SHARE = 0.05  # of a capture, or else one window: left out of training beside a tested block
_TRAIN, _VALIDATION, _TEST = range(3)


@dataclasses.dataclass(frozen=True, eq=False)
class Fold:
    """Ascending positions in the sequence that was split. No position is in two parts."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    @classmethod
    def of_masks(cls, train: np.ndarray, test: np.ndarray) -> "Fold":
        return cls(np.flatnonzero(train), np.empty(0, np.intp), np.flatnonzero(test))

    @property
    def parts(self) -> dict[str, np.ndarray]:
        return dict(zip(PARTS, (self.train, self.validation, self.test), strict=True))

    def of_examples(self, owners: np.ndarray) -> "Fold":
        """Converts this fold of recordings to one of examples, given each example's recording."""
        return Fold(*(np.flatnonzero(np.isin(owners, part)) for part in self.parts.values()))

    def without_copies(self, copies: np.ndarray, owners: np.ndarray) -> "Fold":
        """Leaves out of validation and test whatever has a copy in training.

        Args:
            copies: (pair, 2) recordings that share packets.
            owners: The recording at each position.
        """
        leaked = copies[np.isin(copies, owners[self.train])[:, ::-1]]
        kept = (part[~np.isin(owners[part], leaked)] for part in (self.validation, self.test))
        return Fold(self.train, *kept)


@dataclasses.dataclass(frozen=True)
class Split:
    """What training and test must not share.

    >>> Split.parse("subject, room").fields
    ('subject', 'room')

    Attributes:
        name: As it was given.
        fields: Those whose values are held out. Empty for the two random splits, which put people
            on both sides and exist to be compared with, and for `time-blocks`.
        tested: With `FIELD=VALUE`, the only value that is tested. All others train, except those
            of a published split that are named for validation or test.
    """

    name: str
    fields: tuple[str, ...] = ()
    tested: str | None = None

    @classmethod
    def parse(cls, text: "str | Split") -> "Split":
        if isinstance(text, Split):
            return text
        if not isinstance(text, str):
            raise wrong_type("split", text, "text such as 'subject' or 'subject,room'")
        if text in (*RANDOM_SPLITS, TIME):
            return cls(text)
        names, is_given, tested = text.partition("=")
        fields = tuple(field.strip() for field in names.split(","))
        if len(fields) > 1 and (is_given or set(fields) & {*RANDOM_SPLITS, TIME}):
            raise InputError(
                f"{text!r} names one split, in which only fields can be combined. In a sweep, "
                "give each column its own `split=`."
            )
        return cls(text, fields, tested.strip() if is_given else None)

    @property
    def is_random(self) -> bool:
        return self.name in RANDOM_SPLITS

    @property
    def is_published(self) -> bool:
        """Whether it tests a publisher's part, which says nothing of what it holds out."""
        is_person = self.fields == ("subject",)  # who may be called Val or Dev
        return not is_person and _part_named(self.tested or "") in ("validation", "test")

    def holdout(self, items: Sequence[Recording], seed: int) -> Fold:
        """Makes one 60/20/20 split, with at least one person (or other value) in each part.

        `items` are recordings or, for `random-example`, the recording of each example. With several
        fields, an item whose values went to different parts is in none.
        """
        if self.tested is not None:
            return self._as_given(items)
        if self.name == TIME:
            *_, validation, test = _time_blocks(items, _USUAL_FOLDS)
            train = np.intersect1d(validation.train, test.train)
            return Fold(train, np.intersect1d(validation.test, test.train), test.test)
        random = np.random.default_rng(seed)
        groupings = self._groupings(items, needed=3)
        if self.is_random:
            fifths = _deal(items, groupings[0], 5, random)
            parts = np.array([_TEST, _VALIDATION, _TRAIN, _TRAIN, _TRAIN])[fifths]
        else:
            parts = _hold_out(groupings[0], np.full(len(items), _TRAIN), random)
            for groups in groupings[1:]:
                parts = np.where(_hold_out(groups, parts, random) == parts, parts, -1)
        fold = Fold(*(np.flatnonzero(parts == part) for part in (_TRAIN, _VALIDATION, _TEST)))
        if not all(part.size for part in fold.parts.values()):
            raise self._entangled()
        return fold

    def cross_validation(
        self, items: Sequence[Recording], folds: int | None, seed: int
    ) -> list[Fold]:
        """Makes folds that test every item exactly once and have no validation part.

        Without `folds`, each value of the field is left out in turn. With several fields, each
        combination of values is tested on a model whose training shares none of them.
        """
        if folds is not None and (folds < 2 or self.tested is not None):
            allowed = "at least 2" if self.tested is None else f"left out with {self.name}"
            raise InputError(f"`folds=` must be {allowed}, not {folds}.")
        if self.tested is not None:
            return [self._as_given(items)]
        if self.name == TIME:
            return _time_blocks(items, folds or _USUAL_FOLDS)
        random = np.random.default_rng(seed)
        groupings = self._groupings(items, needed=folds or 2)
        if self.is_random:
            groupings = [_deal(items, groupings[0], folds or _USUAL_FOLDS, random)]
        elif folds:
            groupings = [random.permutation(each.max() + 1)[each] % folds for each in groupings]
        cells = np.stack(groupings, axis=1)
        result = [
            Fold.of_masks((cells != cell).all(axis=1), (cells == cell).all(axis=1))
            for cell in np.unique(cells, axis=0)
        ]
        if not all(fold.train.size for fold in result):
            raise self._entangled()
        return result

    def _as_given(self, items: Sequence[Recording]) -> Fold:
        (groups,), (field,) = self._groupings(items, needed=2), self.fields
        values = np.array([item.fields[field] for item in items])
        if self.tested not in values:
            raise unknown_name(field, str(self.tested), np.unique(values).tolist())
        is_tested = values == self.tested
        parts = np.array([_part_named(value) if self.is_published else "" for value in values])
        is_free = ~np.isin(groups, groups[is_tested | (parts == "test")])
        is_validation = is_free & (parts == "validation")
        is_trained = is_free & ~np.isin(groups, groups[is_validation])
        if not is_trained.any():
            raise self._entangled()
        return Fold(*map(np.flatnonzero, (is_trained, is_validation, is_tested)))

    def _groupings(self, items: Sequence[Recording], needed: int) -> list[np.ndarray]:
        """For each field, the number of each item's group. Groups are never divided."""
        captures = group_numbers([item.capture for item in items])
        if self.is_random:
            groups = np.arange(len(items)) if self.name == RANDOM_EXAMPLE else captures
            if groups.max() + 1 < needed or (groups is captures and _one_capture_each(items)):
                raise InputError(
                    f"`split={self.name!r}` needs at least {needed} captures, and more than one "
                    f"of a class; the data has {groups.max() + 1}. {_other_splits(items)}"
                )
            return [groups]
        groupings = []
        for field in self.fields:
            if field not in (known := [name for name in items[0].fields if name != "label"]):
                raise unknown_name("split", field, [*known, *RANDOM_SPLITS, TIME])
            values = [item.fields[field] for item in items]
            _check_filled(field, items)
            groups = _joined_by_capture(group_numbers(values), captures)
            if groups.max() + 1 < needed:
                raise _too_few(field, items, groups.max() + 1, needed)
            groupings.append(groups)
        return groupings

    def _entangled(self) -> InputError:
        return InputError(
            f"`split={self.name!r}` leaves a part empty: too many recordings share a capture or a "
            "value of one of these fields. Split by fewer fields."
        )


def _time_blocks(items: Sequence[Recording], count: int) -> list[Fold]:
    """Tests each of `count` stretches of every class in every capture, with a gap around it."""
    spans = [split_segment(item.name)[1] for item in items]
    edges = np.array([(span.start, span.end) if span else (0, np.inf) for span in spans])
    captures = group_numbers([item.capture for item in items])
    labels = group_numbers([item.label for item in items])
    blocks, is_near = np.zeros(len(items), np.intp), np.zeros((count, len(items)), bool)
    for members in np.split(np.argsort(captures), np.cumsum(np.bincount(captures))[:-1]):
        members = members[np.argsort(edges[members, 0], kind="stable")]
        starts, ends = edges[members].T
        for label in np.unique(labels[members]):
            in_order = members[labels[members] == label]
            blocks[in_order] = np.arange(len(in_order)) * count // len(in_order)
        gap = max(np.median(ends - starts), _GAP_SHARE * (starts[-1] - starts[0])) - 1e-6
        for block in np.unique(blocks[members]):
            tested = blocks[members] == block
            begun = np.searchsorted(starts[tested], ends + gap)
            over = np.searchsorted(np.sort(ends[tested]), starts - gap, "right")
            is_near[block, members] = begun > over
    folds = [Fold.of_masks(~near, blocks == block) for block, near in enumerate(is_near)]
    parts = [labels[part] for fold in folds for part in (fold.train, fold.test)]
    if len(lacking := np.flatnonzero(~np.isin(labels, functools.reduce(np.intersect1d, parts)))):
        raise InputError(
            f"`split={TIME!r}` needs at least {count} windows of each class in one capture, and "
            f"room for a gap between them; {items[lacking[0]].label!r} has too few. Prepare the "
            "data with a shorter `window=`, or use fewer `folds=`."
        )
    return folds


def _part_named(value: str) -> str:
    """The part that a value such as `X_val`, `Test1` or `testset` names. Blank if none."""
    words = re.findall("([a-z]+?)(?:set|data)?(?![a-z])", value.lower())
    return next((PART_NAMES[word] for word in words if word in PART_NAMES), "")


def _joined_by_capture(values: np.ndarray, captures: np.ndarray) -> np.ndarray:
    """Values that occur in one capture become one group, so that its segments stay together."""
    if len(np.unique(captures)) == len(np.unique(captures * (values.max() + 1) + values)):
        return values
    from scipy import sparse  # slow to import, and seldom needed

    occurs = sparse.csr_array((np.ones(len(values)), (values, captures)))
    return sparse.csgraph.connected_components(occurs @ occurs.T)[1][values]


def _deal(
    items: Sequence[Recording], groups: np.ndarray, hands: int, random: np.random.Generator
) -> np.ndarray:
    """Deals shuffled groups out class by class, so that every hand has each class's share."""
    first_items = np.unique(groups, return_index=True)[1]
    labels = group_numbers([items[first].label for first in first_items])
    order = np.lexsort((random.permutation(len(labels)), labels))
    return np.argsort(order)[groups] % hands


def _hold_out(groups: np.ndarray, preferred: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each item's part. A fifth of the groups test and a fifth validate.

    Those are the groups with most of their items `preferred` there, and otherwise random ones.
    """
    sizes = np.bincount(groups)
    parts = np.full(len(sizes), _TRAIN)
    shuffled = random.permutation(len(sizes))
    for part in (_TEST, _VALIDATION):
        share = np.bincount(groups, preferred == part) / sizes
        best_first = np.lexsort((shuffled, -share, parts != _TRAIN))
        parts[best_first[: max(1, round(_HELD_OUT_SHARE * len(sizes)))]] = part
    return parts[groups]


def _check_filled(field: str, items: Sequence[Recording]) -> None:
    """A recording with a blank value could be of anyone or anywhere, and so of both sides."""
    blank = [item.name for item in items if not item.fields[field]]
    if len(blank) == len(items):
        noun = "person" if field == "subject" else field
        raise InputError(f"The data names no {noun} to hold out. {_other_splits(items)}")
    if blank:
        raise InputError(
            f"{len(blank):,} recordings have no {field} ({some_of(blank, 3)}), so they cannot be "
            "held out by it. Fill it in, or leave them out with `select=`."
        )


def _too_few(field: str, items: Sequence[Recording], groups: int, needed: int) -> InputError:
    what = "people" if field == "subject" else f"values of {field}"
    values = sorted({item.fields[field] for item in items})
    found = f"{len(values)} ({some_of(values)})"
    if groups < len(values):
        found += f", but they share captures, which stay together and leave {groups} apart"
    other = "`crossval` without `folds=` needs 2." if groups >= 2 else _other_splits(items)
    return InputError(
        f"This split needs at least {needed} {what}; the data has {found}. Add more. {other}"
    )


def _other_splits(items: Sequence[Recording]) -> str:
    """Proposes the most honest split that the data allows."""
    if _one_capture_each(items):
        return (
            f"With one capture of each class, only `split={TIME!r}` is possible, on windows. It "
            "cannot show whether a model recognises the class or merely the capture."
        )
    for field in items[0].metadata:
        if 1 < len({item.metadata[field] for item in items}) <= len(items) / 2:
            return f"The data also allows `split={field!r}`."
    return f"`split={RANDOM_RECORDING!r}` runs, but its score does not hold for a new person."


def _one_capture_each(items: Sequence[Recording]) -> bool:
    pairs = {(item.label, item.capture) for item in items}
    return max(collections.Counter(label for label, _ in pairs).values()) == 1
