"""A manifest's times, however they are headed and whatever they count."""

import numpy as np
import pytest

from csijax import InputError, prepare
from csijax.auditing.split_files import read_assignment
from csijax.captures.timing import Span
from csijax.datasets import Recording
from csijax.datasets.labels.manifest import read_rows, rows_finder
from tests.datasets.files import write_capture, write_dated, write_manifest

HEADINGS = [
    ("start_time,end_time", "1.5,4"),
    ("Start Time,End Time", "1.5,4"),
    ("startTime,stopTime", "1.5,4"),
    ("start_s,end_s", "1.5,4"),
    ("t_start,t_end", "1.5,4"),
    ("begin,end", "1.5,4"),
    ("from,to", "1.5,4"),
    ("onset,offset", "1.5,4"),
    ("Anfang,Ende", "1.5,4"),
    ("window_start,window_end", "1.5,4"),
    ("start (ms),end (ms)", "1500,4000"),
    ("start [µs],end [µs]", "1500000,4e6"),
    ("end_sec,start_sec", "4,1.5"),
    ("start,duration", "1.5,2.5"),
    ("onset_s,duration_ms", "1.5,2500"),
    ("time,duration", "1.5,2.5"),
    ("start_elapsed,end_elapsed", "0:00:01.5,00:00:04"),
]


@pytest.mark.parametrize(("headings", "times"), HEADINGS)
def test_every_table_takes_the_headings_that_people_write(source, headings, times):
    manifest = write_manifest(source, f"path,subject,label,{headings}", f"a.dat,p,x,{times}")
    (row,) = rows_finder(manifest)(source / "a.dat")
    assert (row.span, row.fields) == (Span(1.5, 4), {"subject": "p", "label": "x"})
    table = write_manifest(source, f"path,split,{headings}", f"a,train,{times}", "b,test,,")
    split = read_assignment(table, [Recording(name, "p", "x", name) for name in "ab"], {})
    assert split.folds[0].placements[0].window == Span(1.5, 4)


@pytest.mark.parametrize(
    ("headings", "rows", "message"),
    [
        ("t1,t2", ["a,1,2", "b,3,5"], "'t1' and 't2' look like the start and the end"),
        ("alku,loppu", ["a,0:01,0:02", "a,0:03,0:05"], "look like the start"),
        ("start_of_move,end_of_move", ["a,1,2"], "look like the start"),
        ("start_frame,end_frame", ["a,1,2"], "video's frames"),
        ("start,duration_ms", ["a,1,2"], "differ in their units"),
        ("onset,begin,end", ["a,1,1,2"], "two columns that could be the start"),
        ("offset,duration", ["a,5,2", "b,7,1"], "'offset', but no start"),
        ("start_time,end_time", ["a,Wed May 1 10:00:00,Wed May 1 10:00:09"], "is not a time"),
        ("time", ["a,1", "a,20"], "lists a several times, each with another 'time'"),
        ("alku", ["a,0:01", "a,0:20"], "no start and end"),
        ("onset", ["a,1", "a,2"], "'onset' but not 'end'"),
        ("start,end", ["a,01/05/2024 10:00:00,01/05/2024 10:00:09"], "is not a time"),
        ("start,end", ["a,5,10:00:09"], "in the same form"),
    ],
)
def test_doubtful_times_never_pass_as_metadata(source, headings, rows, message):
    with pytest.raises(InputError, match=message):
        read_rows(write_manifest(source, f"label,path,{headings}", *(f"x,{row}" for row in rows)))


@pytest.mark.parametrize(
    ("headings", "first", "second"),
    [
        ("from,to", "hall,kitchen", "kitchen,hall"),
        ("age,weight", "25,70", "25,70"),
        ("trial,rssi", "1,40", "2,45"),
        ("meta_low,high", "1,2", "3,5"),
        ("start_time,duration_class", "9:00,short", "9:30,long"),
    ],
)
def test_other_pairs_of_columns_stay_metadata(source, headings, first, second):
    lines = [f"path,subject,label,{headings}", f"a,p,x,{first}", f"b,p,x,{second}"]
    row = read_rows(write_manifest(source, *lines))[2]
    assert (row.span, list(row.fields.values())[2:]) == (None, first.split(","))


def test_packet_numbers_are_right_or_refused(source, out):
    csi = write_capture(source, "a.dat", packets=100)
    rows = ["a.dat,x,0,8", "a.dat,y,30,60", "a.dat,x,60,100"]
    with pytest.raises(InputError, match=r"2 of the manifest's 3 segments.*start_packet"):
        prepare(source, out, manifest=write_manifest(source, "path,label,start,end", *rows))
    manifest = write_manifest(source, "path,label,start_packet,end_packet", *rows)
    data = prepare(source, out, manifest=manifest)
    assert [r.name for r in data.recordings] == ["a.dat#0-0.8", "a.dat#3-6", "a.dat#6-10"]
    for i, packets in enumerate([csi[:8], csi[30:60], csi[60:]]):
        np.testing.assert_array_equal(data.load(i)[0].csi, packets)
    assert rows_finder(manifest)(source / "a.dat")[1].span == Span(3, 6)


@pytest.mark.parametrize(
    "times",
    [
        "1714564802,1714564805",
        "1714564802000,1714564805000",
        "2024-05-01T12:00:02Z,2024-05-01T12:00:05Z",
        "2024-05-01 14:00:02+02:00,2024-05-01 14:00:05+02:00",
        "2024/05/01 17:30:02,2024/05/01 17:30:05",
        "5:00:02,5:00:05",
        "14:00:02+02:00,14:00:05+02:00",
    ],
)
def test_clock_times_find_their_packets_in_any_zone(source, out, times):
    values = write_dated(source, "a.npz", seconds=10)
    data = prepare(
        source, out, manifest=write_manifest(source, "path,label,start,end", f"a.npz,x,{times}")
    )
    assert data.recordings[0].name == "a.npz#2-5"
    np.testing.assert_array_equal(data.load(0)[0].csi[..., 0, 0], values[16:40])


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ("2024-05-01 14:00:02,2024-05-01 14:00:05", "several ways; give each its date and zone"),
        ("2024-05-03 14:00:02,2024-05-03 14:00:05", "no time zone"),
        ("2024-05-01 14:00:02Z,2024-05-01 14:00:05Z", "began at 2024-05-01T12:00:00 UTC"),
    ],
)
def test_clock_times_that_fit_no_place_or_several_are_refused(source, out, times, message):
    write_dated(source, "a.npz", seconds=1000)
    with pytest.raises(InputError, match=message):
        prepare(
            source, out, manifest=write_manifest(source, "path,label,start,end", f"a.npz,x,{times}")
        )
