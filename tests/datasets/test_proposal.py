import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csijax import InputError, prepare
from csijax.datasets.labels.pattern import Pattern
from csijax.datasets.labels.proposal import propose
from tests.datasets.files import write_captures


def paths(template, first, second):
    return [template.format(a, b, n) for a in first for b in second for n in (1, 2)]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (paths("{}/{}_{}.dat", ["ann", "bo"], ["walk", "sit_down"]), "'{subject}/{label}_*.dat'"),
        (
            paths("{1}/user_{0}_take_{2}.csv", "12", ["walk", "box"]),
            "'{label}/user_{subject}_take_*",
        ),
        (paths("{}/{}/{}.dat", ["p1", "p2"], ["bank", "water"]), "'{subject}/{label}/*.dat'"),
        (paths("{}_{}_{}.pcap", ["walk", "run"], ["ann", "bo"]), "'{label}_{subject}_*.pcap'"),
        (paths("{}/{}_{}.dat", ["lab", "hall"], ["walk", "run"]), "'{room}/{label}_*.dat'"),
        (paths("{}/{}.dat", "AB", "012"), "Rename the field for the class to {label}"),
        (paths("volunteer_{}/csi_a{}_{}.dat", "78", "12"), "`dataset='wiar'`"),
    ],
)
def test_a_pattern_is_proposed_and_no_role_is_made_up(names, expected):
    assert expected in "\n".join(propose(Path("/data"), names))


@given(st.lists(st.from_regex(r"[ab]{1,2}/[a-c1_ -]{1,6}\.dat", fullmatch=True), min_size=1))
def test_a_proposed_pattern_fits_some_of_the_paths(names):
    if proposed := re.search("pattern='(.*)'", "\n".join(propose(Path("/data"), names))):
        assert any(next(Pattern(proposed[1]).readings(name), None) for name in names)


@pytest.mark.parametrize("arguments", [{}, {"pattern": "{label}.dat"}, {"dataset": "uabc"}])
def test_prepare_shows_paths_and_a_pattern_that_works(source, out, arguments):
    write_captures(source, *paths("{}/{}_{}.dat", ["ann", "bo"], ["walk", "sit_down"]))
    with pytest.raises(InputError, match=r"ann/sit_down_1\.dat") as error:
        prepare(source, out, **arguments)
    pattern = re.search("They fit `pattern='(.*)'`", str(error.value))[1]
    data = prepare(source, out, pattern=pattern)
    assert (data.recordings[0].subject, data.recordings[0].label) == ("ann", "sit_down")
