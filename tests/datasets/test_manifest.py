import csv
import math
import os

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from csijax.captures.timing import Span
from csijax.datasets import prepare
from csijax.datasets.labels import typed_table
from csijax.datasets.labels.manifest import list_manifest, read_rows
from csijax.errors import InputError
from tests.datasets.files import write_amplitudes, write_capture, write_captures, write_manifest

HEADER = "path,subject,label,start,end"
CLEAN = f"{HEADER},room\na/1.dat,Zoë,sit down,0.5,1.25,lab\na/1.dat,Zoë,walk,1.25,,\n"
GERMAN = CLEAN.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25")


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", "\t").encode("utf-16"),
        GERMAN.encode(),
        f"sep=;\n{GERMAN};;;;;\n".encode(),
        f"#TYPE PSCustomObject\nMy study, 2024\n\n{CLEAN}".encode(),
        CLEAN.replace("\n", ",,\n\n").encode(),
        CLEAN.replace(",", ", ").encode(),
        CLEAN.replace("1.25,,", "1.25").encode(),
        CLEAN.replace("a/1", ".\\A\\1").encode(),
        CLEAN.replace(HEADER, '"Path",SUBJECT ,Label,Start (s),End [s]').encode(),
        CLEAN.replace("lab\n", f"lab\n{HEADER},room\n").encode(),
        CLEAN.replace("0.5", '"0,5"').encode(),
    ],
)
def test_however_it_was_saved_the_rows_are_the_same(source, saved):
    write_captures(source, "a/1.dat")
    (source / "m.csv").write_bytes(saved)
    listing = list_manifest(source, source / "m.csv")
    assert [(file.path, file.span, file.fields) for file in listing.files] == [
        ("a/1.dat", Span(0.5, 1.25), {"subject": "Zoë", "label": "sit down", "room": "lab"}),
        ("a/1.dat", Span(1.25, math.inf), {"subject": "Zoë", "label": "walk", "room": ""}),
    ]
    assert not listing.unused


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["file,subject,label", "a,b,c"], "missing: path"),
        ([HEADER], "no rows"),
        (["path,subject,label,Label", "a,b,c,d"], "two columns named 'label'"),
        (["path,subject,label,start,note", "a,b,c,1,2"], "'start' but not 'end'"),
        (["path,subject,label,receiver", "a,b,c,1"], "'receiver' but not 'recording'"),
        ([HEADER, "a,b,c,0,5,1,5"], "line 2 has 7 cells"),
        ([HEADER, "", "a,b,c,0:05,0:09"], "line 3: '0:05' is not a time"),
        ([HEADER, "a,b,c,nan,1"], "'nan' is not a time"),
        ([HEADER, "a,b,c,-1,1"], "'-1' is not a time"),
        ([HEADER, "a,b,c,0,1", "a,b,d,,3"], "line 3: with a blank start or end it overlaps"),
        ([HEADER, "a,b,c,2,2"], "not after the start"),
        ([HEADER, 'a,b,c,0,"1,200"'], "1.200 or 1200"),
        ([HEADER.replace(",", ";"), "a;b;c;0,5;1.200"], "1.200 or 1200"),
        (["path,subject,label,note", 'a,b,c,"oops', "d,e,f,g"], "line 2: its note runs over"),
    ],
)
def test_a_doubtful_manifest_is_refused_with_the_cause(source, lines, message):
    with pytest.raises(InputError, match=message):
        read_rows(write_manifest(source, *lines))


@pytest.mark.parametrize(
    "typed", ["1,250.5", "1.250,5", "1\u00a0250,5", "1'250.5", "1.2505E+03", "\uff11250\uff0e5"]
)
def test_a_time_with_one_meaning_is_read(source, typed):
    (row,) = read_rows(write_manifest(source, HEADER, f'a,b,c,,"{typed}"')).values()
    assert row.span == Span(0, 1250.5)


def test_an_oversized_manifest_is_refused_unread(source):
    manifest = write_manifest(source, HEADER)
    os.truncate(manifest, typed_table.MAX_TABLE_BYTES + 1)
    with pytest.raises(InputError, match="over 100 MiB"):
        read_rows(manifest)


CELLS = st.text(
    st.characters(categories=["L", "N", "P", "S"], exclude_characters="\ufffd"), min_size=1
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(CELLS, CELLS, CELLS), min_size=1), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_comes_back(tmp_path, rows, delimiter):
    with (tmp_path / "m.csv").open("w", newline="", encoding="utf-16") as file:
        csv.writer(file, delimiter=delimiter).writerows([("path", "subject", "label"), *rows])
    assert [(r.path, *r.fields.values()) for r in read_rows(tmp_path / "m.csv").values()] == rows


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(',;"\n\r .-1ea'))
def test_any_text_below_the_header_gives_rows_or_a_message(tmp_path, text):
    try:
        rows = read_rows(write_manifest(tmp_path, HEADER, text)).values()
    except InputError as error:
        assert "manifest.csv" in str(error)
    else:
        assert all(row.span is None or 0 <= row.span.start < row.span.end for row in rows)


def test_segments_tile_a_capture_and_stay_linked(source, out):
    csi = write_capture(source, "long.dat", packets=100)
    rows = ["long.dat,a,x,0,2.30", "long.dat,a,y,2.3,7", "long.dat,b,x,7,10.2"]
    data = prepare(source, out, manifest=write_manifest(source, HEADER, *rows))
    assert [r.name for r in data.recordings] == [
        "long.dat#0-2.3",
        "long.dat#2.3-7",
        "long.dat#7-10.2",
    ]
    assert {r.capture for r in data.recordings} == {"long.dat"}
    pieces = [data.load(i)[0].csi for i in range(3)]
    assert [len(piece) for piece in pieces] == [23, 47, 30]
    np.testing.assert_array_equal(np.concatenate(pieces), csi)


def test_segments_of_two_copies_of_a_capture_are_linked(source, out):
    write_captures(source, "one.dat", "other.dat")
    (source / "copy.dat").write_bytes((source / "one.dat").read_bytes())
    rows = ["copy.dat,a,x,0,1", "one.dat,a,x,0.5,1.5", "other.dat,a,x,0,1"]
    data = prepare(source, out, manifest=write_manifest(source, HEADER, *rows))
    assert [r.capture for r in data.recordings] == ["copy.dat", "copy.dat", "other.dat"]


def test_every_row_and_file_that_is_not_used_is_listed(source, out):
    write_captures(source, "a.dat", "b.dat", "forgotten.dat")
    rows = [
        "a.dat,p,x,0,1",
        "a.dat,p,x,1,1000",
        "a.dat,p,x,0.51,0.52",
        "b.dat,,x",
        "c.dat,p,x",
        ",p,x",
    ]
    data = prepare(source, out, manifest=write_manifest(source, HEADER, *rows))
    assert len(data.recordings) == 1
    assert data.index.unused == {
        "a.dat#1-1000": "the capture ends at 1.90 s; times are seconds from its first packet",
        "a.dat#0.51-0.52": "it holds a single moment at most, and so no motion",
        "b.dat": "it has no subject",
        "c.dat (line 6)": "there is no such file below SOURCE",
        "manifest.csv, line 7": "the row has no path",
        "forgotten.dat": "the manifest does not name it",
    }


def test_cutting_a_file_without_timestamps_needs_its_rate(source, out):
    values = write_amplitudes(source, "a.csv")
    manifest = write_manifest(source, HEADER, "a.csv,p,x,1,2")
    with pytest.raises(InputError, match="needs `rate=`"):
        prepare(source, out, manifest=manifest)
    (capture,) = prepare(source, out, manifest=manifest, rate=50).load(0)
    np.testing.assert_array_equal(capture.csi[..., 0, 0], values[50:100])


@pytest.mark.parametrize(
    "spelling", ["./a/1.dat", "a\\1.DAT", "b/../a//1.dat", "link.dat", "{}/a/1.dat"]
)
@pytest.mark.parametrize("second", ["p", "q"])
def test_one_file_under_two_spellings_counts_once(source, out, spelling, second):
    write_captures(source, "a/1.dat", "b/1.dat")
    (source / "link.dat").symlink_to("a/1.dat")
    rows = ["a/1.dat,p,x", f"{spelling.format(source)},{second},x", "b/1.dat,p,x"]
    data = prepare(source, out, manifest=write_manifest(source, HEADER, *rows))
    assert [r.name for r in data.recordings] == ["a/1.dat", "b/1.dat"]


def test_receivers_are_joined_in_order_each_with_its_own_times(source, out):
    near, far = write_capture(source, "z.dat"), write_capture(source, "a.dat")
    header = HEADER + ",recording,receiver,mast"
    rows = ["a.dat,p,x,0.5,1.5,take,rx10,high", "z.dat,p,x,0,1,Take,rx2,low"]
    data = prepare(source, out, manifest=write_manifest(source, header, *rows))
    assert [(r.name, r.metadata) for r in data.recordings] == [("z.dat#0-1", {"mast": "low+high"})]
    np.testing.assert_array_equal([c.csi for c in data.load(0)], [near[:10], far[5:15]])


def test_one_recording_name_may_cover_several_segments(source, out):
    write_captures(source, "1.dat", "2.dat")
    rows = [f"{rx}.dat,p,x,{start},{start + 1},take,{rx}" for rx in (1, 2) for start in (0, 1)]
    data = prepare(
        source, out, manifest=write_manifest(source, HEADER + ",recording,receiver", *rows)
    )
    assert [r.name for r in data.recordings] == ["1.dat#0-1", "1.dat#1-2"]
    assert len(data.load(1)) == 2


def test_two_files_of_a_recording_need_different_receivers(source, out):
    write_captures(source, "1.dat", "2.dat")
    manifest = write_manifest(source, "path,subject,label,recording", "1.dat,p,x,a", "2.dat,p,x,a")
    with pytest.raises(InputError, match="not to different receivers"):
        prepare(source, out, manifest=manifest)
