import numpy as np
import pytest

from csijax.captures import ReadOptions, parse
from csijax.errors import InputError

VALUES = np.random.default_rng(0).uniform(500, 1500, (40, 6)).round(2)
NAMES = [f"sub_{n}" for n in range(6)]
TIMES = np.arange(40) / 50


def table(header=None, before=None, after=None, separator=",", cell="{:.2f}".format):
    rows = [list(map(cell, row)) for row in VALUES]
    for n, row in enumerate(rows):
        row[:0] = [str(before[n])] if before is not None else []
        row += [str(after[n])] if after is not None else []
    return "".join(separator.join(row) + "\n" for row in ([header] if header else []) + rows)


def read(text, **options):
    return parse(text if isinstance(text, bytes) else text.encode(), ReadOptions(**options))


def assert_has_the_values(capture):
    np.testing.assert_array_equal(capture.csi, VALUES.astype(np.float32)[..., None, None])
    assert not capture.dropped


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table(separator="\t"),
        table(separator="   "),
        table(separator=", "),
        table(separator=";").replace(".", ","),
        table(separator=" ").replace(".", ","),
        table(cell=lambda value: f'"{value:.2f}"'.replace(".", ",")),
        table(separator=";", cell="{:,.2f}".format),
        table(separator=";", cell=lambda v: f"{v:_.2f}".replace(".", ",").replace("_", ".")),
        table(cell="{:.8E}".format),
        table().replace("\n", ",\r\n,,,,,,\r\n"),
        table(NAMES).encode("utf-16"),
        table(NAMES).encode("utf-8-sig"),
        "Fall, trial 3,,,,\n\n" + table(NAMES),
        "sep=;\n" + table(NAMES, separator=";"),
        "# " + table(NAMES),
        table(list("012345")),
        table(["", *"012345"], before=range(40)),
        table(NAMES, before=range(1, 41)),
        table(before=range(40)),
        table(after=["walk"] * 40),
        table(["RSSI", *NAMES, "Label"], before=VALUES[:, 0] / -20, after=[3] * 40),
        table(["temperature", *NAMES], before=VALUES[:, 0] / 50),
    ],
    ids=lambda text: repr(text[:24]),
)
def test_as_users_save_it(text):
    capture = read(text)
    assert_has_the_values(capture)
    assert capture.timestamps is None


@pytest.mark.parametrize(
    "text",
    [
        table(["Timestamp", *NAMES], before=TIMES),
        table([*NAMES, "time (ms)"], after=TIMES * 1e3),
        table(["t", *NAMES], before=TIMES * 1e6 + 2e9),
        table(["time", *NAMES], before=TIMES / 86400 + 45000),
        table(["time", *NAMES], before=[f"2024-03-05T10:00:{t:06.3f}" for t in TIMES]),
        table(["time", *NAMES], before=[f"5/3/2024 1:00:{t:06.3f} PM" for t in TIMES]),
        table(before=TIMES + 1.7e9),
        table(after=TIMES * 1e3),
    ],
    ids=lambda text: repr(text.splitlines()[2][:24]),
)
def test_a_time_column_becomes_timestamps(text):
    capture = read(text)
    assert_has_the_values(capture)
    np.testing.assert_allclose(capture.times, TIMES, atol=1e-5)


def test_a_coarse_clock_is_spread_over_its_packets():
    capture = read(table(["time", *NAMES], before=1_700_000_000 + np.arange(40) // 10))
    np.testing.assert_allclose(capture.times, np.arange(40) / 10, atol=1e-6)


def test_numbered_columns_are_put_in_order():
    assert read("sc10,sc2,sc1\n7,5,6\n1,9,4\n").csi[0].ravel().tolist() == [6, 5, 7]


@pytest.mark.parametrize("bad", ["nan", "-inf", "", "#DIV/0!", "1e99", "1,2"])
@pytest.mark.parametrize("row", [0, 20])
def test_a_bad_cell_costs_its_row(bad, row):
    capture = read(table().replace(f"{VALUES[row, 0]:.2f}", bad))
    np.testing.assert_allclose(capture.csi[..., 0, 0], np.delete(VALUES, row, axis=0))
    assert capture.dropped == {"cut or not finite": 1}


def test_complex_cells():
    assert read("1+2i,3-4i\n(5+6j),7\n").csi.ravel().tolist() == [1 + 2j, 3 - 4j, 5 + 6j, 7]


def test_columns_are_chosen_by_name_position_or_range():
    text = table(["Clock", *NAMES], before=TIMES * 50)
    capture = read(text, columns="SUB_5,1,2:4", time_column="clock", time_unit="ms")
    np.testing.assert_allclose(capture.csi[..., 0, 0], VALUES[:, [5, 0, 1, 2]])
    np.testing.assert_allclose(capture.times, np.arange(40) / 1000)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (table(["time", *NAMES], before=range(40)), {}, "unclear. Give `time_unit='s'` for 1 Hz"),
        (table(["a0", "a1", "a2", "b0", "b1", "b2"]), {}, r"series.*a# \(0:3\), b# \(3:6\)"),
        ("1,250;2,500\n3,125;4,750\n", {}, "'3,125' may mark decimals or thousands"),
        (table().replace(".", ","), {}, "both cells and decimals"),
        (table(NAMES), {"columns": "sub_9"}, "Unknown column 'sub_9'"),
        (table(), {"columns": "2:9"}, "there are 6"),
        ("walk\nwalk\nwalk\n", {}, "without rows of numbers"),
        ("nan,nan\nnan,nan\n", {}, "Most rows have gaps"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_what_is_ambiguous_is_refused_by_name(text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_a_real_table_equals_numpys_reading(real_data):
    path = real_data / "csi-har/bend/user_1_sample_1_bend_A.csv"
    expected = np.loadtxt(path, np.float32, delimiter=",")
    np.testing.assert_array_equal(read(path.read_bytes()).csi[..., 0, 0], expected)
