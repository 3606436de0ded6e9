"""Finding when something moves, causally, so that a file and a live stream give the same answer."""

import bisect
import collections
import dataclasses
import math
from collections.abc import Iterable, Sequence

from csijax.captures import Capture
from csijax.captures.packets import take
from csijax.captures.timing import continuous
from csijax.signals.detection.motion_level import Level
from csijax.signals.detection.packet_levels import PacketLevels

PAUSE = 2.0  # seconds of stillness that end a movement
MARGIN = 0.5  # seconds that are kept on each side of a movement when it is cut out
LOWEST_RATE = 20  # below it, short and weak movements are missed

# Powers are shares of the channel's own, so they need no calibration.
_CLEAR_POWER, _FAINT_POWER = 10**-3.8, 10**-3.9
_CLEAR_CERTAINTY, _FAINT_CERTAINTY = 3.5, 2.0
_CLEAR_LASTING_SHARE = 0.4
# Times the background. A receiver's noise alone can rise severalfold with a change of posture.
_FAINT_BURST, _BARE_BURST = 6, 12
_BACKGROUND_LEVELS = 300
_FEWEST_CLEAR_LEVELS = 5


@dataclasses.dataclass(frozen=True)
class Movement:
    """A stretch of motion. Times are seconds from the first packet.

    Attributes:
        found: When enough packets had come to know that it was over.
        energy: The power of the channel's change, summed over its levels.
    """

    start: float
    end: float
    found: float
    energy: float


class Segmenter:
    """Levels to movements. Faint levels extend a movement, but it takes clear ones to make one.

    Args:
        longest: Motion that goes on is given in pieces of this many seconds.

    Attributes:
        settled: No movement that is still to be given starts before this time.
    """

    def __init__(self, longest: float = math.inf) -> None:
        self.settled = 0.0
        self._longest = longest
        self._totals: collections.deque[float] = collections.deque()
        self._sorted_totals: list[float] = []
        self._start: float | None = None
        self._end = self._energy = 0.0
        self._clear_levels = 0

    def push(self, levels: Iterable[Level]) -> list[Movement]:
        """The movements that these levels show to be over."""
        return [movement for level in levels for movement in self._step(level)]

    def close(self, now: float) -> list[Movement]:
        """The movement that is under way, if any."""
        movements = []
        if self._start is not None and self._clear_levels >= _FEWEST_CLEAR_LEVELS:
            movements.append(Movement(self._start, self._end, now, self._energy))
        self._start, self._energy, self._clear_levels = None, 0.0, 0
        return movements

    def _step(self, level: Level) -> list[Movement]:
        ended = []
        if self._start is not None:
            is_paused = level.time - self._end > PAUSE
            if is_paused or self._end - self._start >= self._longest:
                ended = self.close(level.known)
        is_faint = level.lasting > _FAINT_POWER and level.certainty > _FAINT_CERTAINTY
        is_clear = self._is_burst(level, _FAINT_BURST if is_faint else _BARE_BURST) or (
            level.lasting > max(_CLEAR_POWER, _CLEAR_LASTING_SHARE * level.total)
            and level.certainty > _CLEAR_CERTAINTY
        )
        if is_clear or is_faint:
            self._start = level.time if self._start is None else self._start
            self._end = level.time
            self._energy += level.total
            self._clear_levels += is_clear
        self.settled = level.time if self._start is None else self._start
        return ended

    def _is_burst(self, level: Level, ratio: float) -> bool:
        """Motion that is too fast for the packet rate does not last, but it stands out."""
        self._totals.append(level.total)
        bisect.insort(self._sorted_totals, level.total)
        if len(self._totals) > _BACKGROUND_LEVELS:
            del self._sorted_totals[bisect.bisect_left(self._sorted_totals, self._totals.popleft())]
        background = self._sorted_totals[(len(self._totals) - 1) // 4]
        return level.total > max(_CLEAR_POWER, ratio * background, ratio * level.noise)


def find_movements(captures: Sequence[Capture], longest: float = math.inf) -> list[Movement]:
    """What any receiver of one recording saw, in order and without overlaps."""
    seen = []
    for capture in captures:
        levels, segmenter = PacketLevels(), Segmenter(longest)
        seen += segmenter.push(levels.push(capture)) + segmenter.close(levels.now)
    merged: list[Movement] = []
    for new in sorted(seen, key=lambda movement: movement.start):
        if not merged or new.start > merged[-1].end:
            merged.append(new)
            continue
        old = merged[-1]
        if new.end - old.start <= longest or new.end - old.end < PAUSE:
            end, found = max(old.end, new.end), max(old.found, new.found)
            merged[-1] = Movement(old.start, end, found, old.energy + new.energy)
        else:
            merged.append(dataclasses.replace(new, start=old.end))
    return merged


def trim(captures: Sequence[Capture]) -> Sequence[Capture]:
    """One recording's captures, cut to its strongest movement. Without one they stay whole."""
    captures = [continuous(capture) for capture in captures]
    movements = find_movements(captures)
    if not movements:
        return captures
    strongest = max(movements, key=lambda movement: movement.energy)
    span = [strongest.start - MARGIN, strongest.end + MARGIN]
    cuts = [take(capture, slice(*capture.times.searchsorted(span))) for capture in captures]
    # A receiver that had stopped by then has nothing to show of the movement.
    is_whole = all(len(cut.csi) > 1 and cut.times[-1] > 0 for cut in cuts)
    return cuts if is_whole else captures
