"""Finding the gaps in a recording's clock, and the stray packets that they cut off.

Times are whole microseconds and no shape depends on a value, so that the same code runs on NumPy
arrays in training and on traced JAX arrays in an exported model.
"""

from typing import Any, NamedTuple

MICROSECONDS = 1_000_000

# A gap is a step between packets that is longer than both of these.
SHORTEST_GAP = MICROSECONDS // 4
_USUAL_STEPS_IN_A_GAP = 10

_FEWEST_PACKETS = 16  # in a stretch between gaps that is not stray
_HEALTHY_STRETCH = 3 * MICROSECONDS // 4


class Repair(NamedTuple):
    """The packets to keep. Only the first `count` elements of each array have a meaning.

    Attributes:
        order: Their positions among the given packets.
        microseconds: Their times from the first, with each gap shortened to the usual step.
        is_mostly_gap: Whether too little is left to show a movement.
    """

    order: Any
    count: Any
    microseconds: Any
    is_mostly_gap: Any


def close_gaps(microseconds: Any, is_received: Any) -> Repair:
    """Leaves out lost and stray packets, and closes the gaps between the others.

    Gaps divide the packets into stretches. A stretch is stray if it is brief, and small beside the
    largest. A recording is mostly gap if most of its packets are stray, or if its gaps last longer
    than its stretches and most packets lie in stretches of under 0.75 s.
    """
    xp = microseconds.__array_namespace__()
    position = xp.arange(microseconds.shape[0])
    received, total = xp.argsort(~is_received, stable=True), is_received.sum()
    times = microseconds[received]
    steps = xp.diff(times, prepend=times[:1])
    usual = middle_steps(times, total)[0]
    longest_step = xp.maximum(SHORTEST_GAP, _USUAL_STEPS_IN_A_GAP * usual)

    # For each packet, the size and duration of its stretch.
    follows_gap = (steps > longest_step) & (position < total)
    stretch = xp.cumsum(follows_gap)
    ends = xp.sort(xp.where(follows_gap, position, total))
    first, end = xp.where(stretch > 0, ends[stretch - 1], 0), ends[stretch]
    sizes, durations = end - first, times[end - 1] - times[first]
    is_brief = (sizes < _FEWEST_PACKETS) | (durations < SHORTEST_GAP)
    is_kept = (position < total) & ~(is_brief & (4 * sizes < sizes.max()))

    order, count = received[xp.argsort(~is_kept, stable=True)], is_kept.sum()
    times = microseconds[order]
    steps = xp.where(position < count, xp.diff(times, prepend=times[:1]), 0)
    closed = xp.cumsum(xp.where(steps > longest_step, usual, steps))
    healthy = (is_kept & (durations >= _HEALTHY_STRETCH)).sum()
    is_scattered = (steps.sum() - closed[-1] > closed[-1]) & (2 * healthy < count)
    return Repair(order, count, closed, is_scattered | (2 * count < total))


def middle_steps(times: Any, count: Any) -> tuple[Any, Any]:
    """The lower and upper median of the steps between the first `count` times."""
    xp = times.__array_namespace__()
    steps = xp.diff(times, append=times[-1:])
    ordered = xp.sort(xp.where(xp.arange(times.shape[0]) < count - 1, steps, steps.max()))
    return ordered[(count - 2) // 2], ordered[(count - 1) // 2]


def holds_signal(csi: Any) -> Any:
    """(time,): false for the all-zero packets that recorders write in place of lost ones."""
    return csi.any(axis=(1, 2, 3))
