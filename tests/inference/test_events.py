import csv
import dataclasses
import gc
import io
import itertools
import json
import sys
import time
import tracemalloc

import numpy as np
import pytest

from csijax import InputError
from csijax.captures import parse
from csijax.captures.intel import encode
from csijax.cli.main import main
from csijax.datasets.simulator import simulate_session
from csijax.inference.events import Labeller
from csijax.inference.heads.novelty import Novelty
from csijax.inference.live import watch
from csijax.inference.predictor import Predictor, load_predictor
from csijax.inference.timeline import find_events
from csijax.signals.activity import Movement
from tests.captures import synthetic

DONE = ["walk", "wave", "sit down"]


@pytest.fixture(scope="module")
def predictor(tiny_run):
    return load_predictor(tiny_run)


@pytest.fixture(scope="module")
def session(tiny_run):
    person = json.loads((tiny_run / "results.json").read_bytes())["folds"][0]["train"][0]
    return simulate_session(DONE, person=int(person.removeprefix("person")), pause=5)


def pieces(data, size=9001):
    return (data[start : start + size] for start in range(0, len(data), size))


def test_each_movement_gets_its_times_and_class(predictor, session):
    log, spans = session
    events = find_events(predictor, parse(log))
    assert [event.nearest for event in events] == DONE
    for event, span in zip(events, spans, strict=True):
        assert (event.start, event.end) == pytest.approx((span.start, span.end), abs=0.7)
        assert event.confidence == max(event.probabilities.values())


def test_beyond_the_threshold_a_movement_is_unknown(predictor, session):
    for threshold, activities in [(0, ["unknown"] * 3), (1e9, DONE)]:
        novelty = dataclasses.replace(predictor.model.head(Novelty), threshold=threshold)
        events = find_events(Predictor(predictor.model.with_heads(novelty)), parse(session[0]))
        assert [event.activity for event in events] == activities


@pytest.mark.parametrize("seconds", [3, 20])
def test_a_damaged_stream_gives_the_events_of_the_file(predictor, session, seconds):
    expected = dataclasses.replace(predictor.expected, seconds=seconds)
    padded = Predictor(predictor.model.with_provenance(input=expected))
    whole, after = parse(session[0]), session[1][1].end + 0.5
    log = bytearray(encode(whole.csi, whole.times + 600 * (whole.times > after)))
    for position in range(5000, len(log), 20_000):
        log[position : position + 300] = b"junk" * 70
    live, file = list(watch(padded, pieces(bytes(log)))), find_events(padded, parse(bytes(log)))
    assert len(file) == 3
    assert file[2].start > 600
    for one, other in zip(live, file, strict=True):
        assert (one.start, one.end, one.activity) == (other.start, other.end, other.activity)
        assert one.probabilities == pytest.approx(other.probabilities, abs=1e-3)


def test_an_endless_stream_takes_no_more_memory(predictor, session):
    events = watch(predictor, itertools.cycle(list(pieces(session[0], 60_000))))

    def held_after(count):
        assert len(list(itertools.islice(events, count))) == count
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    next(events)
    tracemalloc.start()
    early, late = held_after(3), held_after(12)
    tracemalloc.stop()
    assert late - early < len(session[0])  # four more sessions would take fifteen times as much


def test_other_hardware_is_refused_before_anything_moves(predictor):
    log = b"".join(synthetic.in_pieces("esp32", 60)[1])
    with pytest.raises(InputError, match="the model was trained on"):
        find_events(predictor, parse(log))
    with pytest.raises(InputError, match="the model was trained on"):
        next(watch(predictor, [log]))


def test_a_receiver_that_has_stopped_loses_no_event(predictor, session):
    event = Labeller(predictor)([parse(session[0])], Movement(900, 903, 905, 1))
    assert (event.start, event.activity, event.nearest) == (900, "unknown", "")


@pytest.fixture
def command(tiny_run, predictor, session, tmp_path, monkeypatch):
    """Runs `csijax predict` beside long.dat, with a model that is compiled already."""
    monkeypatch.setattr("csijax.inference.predictor.load_predictor", lambda *_, **__: predictor)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "long.dat").write_bytes(session[0])
    return lambda *arguments: main(["predict", str(tiny_run), *arguments])


def test_the_command_writes_timeline_plot_and_scores(command, session, tmp_path, capsys):
    still = parse(simulate_session([], pause=10)[0])
    (tmp_path / "still.dat").write_bytes(encode(still.csi, still.times + 900 * (still.times > 5)))
    rows = [f"long.dat;me;$x^$;{span.start};{span.end}\n" for span in session[1]]
    rows.append("long.dat;me;Walk;900;903\n")
    (tmp_path / "true.csv").write_text("Path;Subject;Label;Start;End\n" + "".join(rows))
    flags = ["--events", "--plot=events.svg", "--truth=true.csv", "--scores=scores.json"]
    with pytest.raises(SystemExit, match="Searched 2 of 3"):
        command("missing.dat", "still.dat", "long.dat", *flags)
    output = capsys.readouterr()
    table = list(csv.DictReader(io.StringIO(output.out)))
    assert [(row["recording"], row["nearest"]) for row in table] == [("long.dat", d) for d in DONE]
    assert "Cannot open missing.dat" in output.err
    assert "no class '$x^$'" in output.err
    assert "long.dat ends before 1 of its true events" in output.err
    assert "still.dat, which counts as a still room" in output.err
    scores = json.loads((tmp_path / "scores.json").read_bytes())
    assert (scores["true_events"], scores["noticed"], scores["events_in_stillness"]) == (4, 0.75, 0)
    assert 3600 * scores["hours"] == pytest.approx(parse(session[0]).times[-1] + 11, abs=0.1)
    assert "$x^$" in (tmp_path / "events.svg").read_text()


def test_true_events_may_count_packets_but_must_say_so(command, session, tmp_path):
    capture = parse(session[0])
    np.save(tmp_path / "untimed.npy", capture.csi)
    rate = (len(capture.csi) - 1) / capture.times[-1]
    rows = [
        f"untimed.npy,{label},{round(span.start * rate)},{round(span.end * rate)}\n"
        for label, span in zip(DONE, session[1], strict=True)
    ]
    arguments = ["untimed.npy", "--events", "--truth=true.csv", "--scores=scores.json"]
    (tmp_path / "true.csv").write_text("path,label,start,end\n" + "".join(rows))
    with pytest.raises(SystemExit, match=r"3 of the 3 events in .* begin after"):
        command(*arguments, f"--rate={rate}")
    assert not (tmp_path / "scores.json").exists()
    (tmp_path / "true.csv").write_text("path,label,start_packet,end_packet\n" + "".join(rows))
    command(*arguments, f"--rate={rate}")
    scores = json.loads((tmp_path / "scores.json").read_bytes())
    assert scores["noticed"] == 1 and scores["start_error"] < 0.7


def test_a_recorder_that_falls_silent_is_reported_while_it_is(
    predictor, session, monkeypatch, said
):
    monkeypatch.setattr("csijax.inference.live._SILENCE", 1.0)

    def recorder():
        yield session[0][:100_000]
        deadline = time.monotonic() + 30
        while "is silent" not in said() and time.monotonic() < deadline:
            time.sleep(0.05)
            yield b"junk"
        assert "is silent" in said() and "is back" not in said()
        yield session[0][100_000:]

    assert [event.nearest for event in watch(predictor, recorder())] == DONE
    assert said().count("is silent") == said().count("is back") == 1


def test_the_command_prints_the_same_states_for_a_file_and_a_stream(
    command, session, tmp_path, monkeypatch, capsys
):
    command("long.dat", "--window", "--plot=states.svg")
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert f"long.dat: {len(rows)} " in (tmp_path / "states.svg").read_text()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(session[0])))
    command("-", "--window")
    lines = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert list(lines[0]) == ["start", "end", "label", "confidence"]
    assert [line["end"] for line in lines[::2]] == [None] * len(rows)
    assert [
        {"recording": "long.dat"} | {n: str(v) for n, v in line.items()} for line in lines[1::2]
    ] == rows


def test_the_command_watches_standard_input(command, session, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(session[0])))
    command("-", "--probabilities")
    lines = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert [line["nearest"] for line in lines] == DONE
    assert np.allclose([sum(line["probabilities"].values()) for line in lines], 1, atol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["long.dat", "--plot=x.png"], "Add --events"),
        (["long.dat", "--events", "--plot=x.doc"], "End it in .png"),
        (["long.dat", "--events", "--scores=x.json"], "Add --truth"),
        (["long.dat", "--events", "--truth=other.csv"], "names none of the captures"),
        (["long.dat", "--events", "--truth=blank.csv"], "without a label"),
        (["long.dat", "-"], "goes without other files"),
        (["long.dat", "--events", "--window"], "Choose --events"),
        (["long.dat", "--window", "--truth=other.csv"], "csijax evaluate"),
        (["long.dat", "--window", "2.5"], "Leave out 2.5"),
        (["long.dat", "--events", "--rate=50", "--rate", "60"], "--rate is given 2 times"),
        (["long.dat", "--events", "--noevents"], "--events is given 2 times"),
    ],
)
def test_mistakes_are_refused_before_any_output(command, tmp_path, capsys, arguments, message):
    (tmp_path / "other.csv").write_text("path,subject,label\nother.dat,me,walk\n")
    (tmp_path / "blank.csv").write_text("path,subject,label\nlong.dat,me,\n")
    with pytest.raises(SystemExit, match=message):
        command(*arguments)
    assert not capsys.readouterr().out
