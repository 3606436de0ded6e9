import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csijax.auditing.overlap import shares_on_other_sides
from csijax.auditing.placements import PlacedRecording
from csijax.captures.timing import Span, split_segment
from csijax.datasets import Recording

WINDOWS = st.tuples(
    st.sampled_from("xy"), st.sampled_from("abc"), st.integers(0, 20), st.integers(1, 9)
)


def recording(name):
    return Recording(name, "ann", "walk", name.partition("#")[0])


@pytest.mark.parametrize("as_segments", [False, True])
@given(st.lists(WINDOWS, min_size=1, max_size=12, unique_by=lambda w: (w[0], *w[2:])))
def test_shares_equal_a_count_of_packets(as_segments, windows):
    packets = [(name, side, set(range(start, start + n))) for name, side, start, n in windows]
    expected = [
        len(held & {p for n, s, other in packets if n == name and s != side for p in other})
        / len(held)
        for name, side, held in packets
    ]
    spans = [(name, side, Span(start / 10, (start + n) / 10)) for name, side, start, n in windows]
    placements = [
        PlacedRecording(recording(f"{name}#{span}"), side)
        if as_segments
        else PlacedRecording(recording(name), side, span)
        for name, side, span in spans
    ]
    assert shares_on_other_sides(placements) == pytest.approx(expected)


def test_a_window_lies_wholly_in_its_whole_recording():
    placements = [
        PlacedRecording(recording("x"), "a", Span(70, 90)),
        PlacedRecording(recording("x"), "b"),
    ]
    assert shares_on_other_sides(placements)[0] == pytest.approx(1)


@pytest.mark.parametrize("span", [Span(0, 2.5), Span(1e-05, 1e13), Span(3, math.inf)])
def test_a_segments_name_gives_its_span_back(span):
    assert split_segment(f"a#b.dat#{span}") == ("a#b.dat", span)


@pytest.mark.parametrize("name", ["take#2.dat", "take#1.2.3-4", "take#9-1"])
def test_other_names_are_all_path(name):
    assert split_segment(name) == (name, None)
