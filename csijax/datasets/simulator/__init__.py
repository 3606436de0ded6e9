"""Captures from a multipath model of people moving in rooms, written as Intel 5300 logs.

A path of length d and strength a adds a·exp(−2πi·f·d/c) to the channel at frequency f.
"""

import dataclasses
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from csijax.captures.intel import encode
from csijax.captures.timing import Span
from csijax.datasets.labels.listing import SIMULATED_MARK
from csijax.datasets.simulator.body import ACTIVITIES, REFLECTIVITY, STANDING
from csijax.datasets.simulator.faults import FAULTS
from csijax.errors import InputError, unknown_name

_SECONDS = 3.0
_RATE = 100
_ROOMS = 2
_SHORTEST_PAUSE = 5
_BREATHING_SPEED = 0.01  # m/s
_GAIN_RANGE = 5  # dB, up and down
_LIGHT_SPEED = 299_792_458.0
_CARRIER = 5.32e9
_SUBCARRIERS = np.r_[-28:-1:2, -1:28:2, 28]
_FREQUENCIES = _CARRIER + 312.5e3 * _SUBCARRIERS
_TRANSMITTER = np.array([-1.5, 0.0, 1.0])
_ANTENNAS = np.array([[1.5, side * _LIGHT_SPEED / _CARRIER / 2, 1.0] for side in (-1, 0, 1)])
_NOTICE = "These captures are simulated. Scores on them say nothing about real rooms or people.\n"


@dataclasses.dataclass(frozen=True)
class _Person:
    build: float
    pace: float
    position: np.ndarray
    heading: float


def simulate(
    folder: str | os.PathLike[str],
    *,
    people: int = 6,
    repetitions: int = 8,
    activities: int = len(ACTIVITIES),
    seed: int = 0,
    faults: Sequence[str] = (),
) -> None:
    """Writes `person{n}/{activity}_{repetition}.dat`, for `prepare(dataset="simulated")`.

    Args:
        folder: A new or empty folder, or one that an earlier call filled, whose captures go.
        people: How many people.
        repetitions: How often each does each activity.
        activities: How many of walk, wave, sit down, fall, squat and kick.
        seed: A capture depends only on this and on its own name.
        faults: What the radio adds to the same movements: any of "transmit states", "spikes",
            "jumps" and "quarter turns".
    """
    if unknown := [name for name in faults if name not in FAULTS]:
        raise unknown_name("fault", unknown[0], FAULTS)
    if min(people, repetitions, activities) < 1 or activities > len(ACTIVITIES) or seed < 0:
        raise InputError(
            f"Simulate at least one person and repetition, and 1 to {len(ACTIVITIES)} activities, "
            "with a seed of 0 or more."
        )
    _clear(Path(folder))
    for number in range(1, people + 1):
        home = Path(folder) / f"person{number}"
        home.mkdir(exist_ok=True)
        (home / SIMULATED_MARK).write_text(_NOTICE)
        person, furniture = _person_and_room(seed, number)
        for kind, activity in enumerate(list(ACTIVITIES)[:activities], 1):
            # People repeat an activity in one sitting, in which the room barely changes.
            sitting = np.random.default_rng([seed, 2, number, kind])
            room = _static_channel(furniture + sitting.normal(0, 0.004, furniture.shape))
            for repetition in range(1, repetitions + 1):
                take = np.random.default_rng([seed, 3, number, kind, repetition])
                log = _record(room, person, activity, faults, take)
                (home / f"{activity}_{repetition}.dat").write_bytes(log)


def simulate_session(
    activities: Sequence[str], *, person: int = 1, pause: float = 8.0, seed: int = 0
) -> tuple[bytes, list[Span]]:
    """One long log, in which a person does `activities` in turn, and when each of them took place.

    Args:
        person: Their number, as in `simulate`.
        pause: The mean seconds of stillness around each activity: 5 or more, unless there is none.
    """
    if unknown := [name for name in activities if name not in ACTIVITIES]:
        raise unknown_name("activity", unknown[0], ACTIVITIES)
    if min(person, seed) < 0 or not (_SHORTEST_PAUSE if activities else 0.1) <= pause < np.inf:
        raise InputError(
            f"Simulate pauses of {_SHORTEST_PAUSE} s or more, and a person and seed of 0 or more."
        )
    who, furniture = _person_and_room(seed, person)
    room, rng = _static_channel(furniture), np.random.default_rng([seed, 4, person])
    pauses = pause * np.r_[1, rng.uniform(0.75, 1.25, len(activities))]
    onsets = np.cumsum(pauses + _SECONDS) - _SECONDS

    def pose(turn: int, times: np.ndarray) -> np.ndarray:
        activity = activities[turn] if turn < len(activities) else "wave"  # which never comes
        take = np.random.default_rng([seed, 5, person, turn])
        return _perform(who, activity, times - onsets[turn], take)

    pieces, spans = [], []
    for turn, (start, end) in enumerate(itertools.pairwise([0, *onsets]), -1):
        times = start + _packet_times(end - start, rng)
        body = _body(who, pose(turn + 1, times))
        if turn >= 0:
            poses = pose(turn, times)
            speeds = np.abs(np.diff(poses, axis=0)).max(axis=(1, 2)) / np.diff(times)
            spans.append(Span(*times[1:][speeds > _BREATHING_SPEED][[0, -1]].round(2).tolist()))
            # Nobody is seen to get up and go back: one posture fades into the next.
            fade = np.interp(times, [spans[-1].end, end], [0, 1])[:, None, None]
            body = fade * body + (1 - fade) * _body(who, poses)
        pieces.append(encode(_receive(room + body, rng), times))
    return b"".join(pieces), spans


def _person_and_room(seed: int, number: int) -> tuple[_Person, np.ndarray]:
    rng = np.random.default_rng([seed, 1, number])
    person = _Person(
        build=rng.uniform(0.85, 1.15),
        pace=rng.uniform(0.8, 1.25),
        position=rng.uniform([-0.7, 1.6, 0], [0.7, 2.6, 0]),
        heading=rng.normal(-np.pi / 2, 0.35),
    )
    furniture = _furnish(np.random.default_rng([seed, 0, number % _ROOMS]))
    # A few centimetres between sessions are a wavelength, and make the room look new.
    return person, furniture + rng.normal(0, 0.03, furniture.shape)


def _clear(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    homes = [mark.parent for mark in folder.glob(f"person*/{SIMULATED_MARK}")]
    if not homes and any(folder.iterdir()):
        raise InputError(f"{folder} holds other files. Simulate into a new or empty folder.")
    for home in homes:
        for activity in ACTIVITIES:
            for capture in list(home.glob(f"{activity}_*.dat")):
                capture.unlink()


def _furnish(rng: np.random.Generator) -> np.ndarray:
    """The places of a room's fixed reflectors."""
    return rng.uniform([-7, -6, 0], [7, 6, 3], (24, 3))


def _static_channel(furniture: np.ndarray) -> np.ndarray:
    direct = np.linalg.norm(_ANTENNAS - _TRANSMITTER, axis=-1)
    line_of_sight = _phasors(direct) / direct[:, None]
    return line_of_sight + _reflections(furniture, np.full(len(furniture), 1.0))


def _reflections(points: np.ndarray, reflectivity: np.ndarray) -> np.ndarray:
    """(..., point, 3) → (..., antenna, subcarrier). Strength falls with both legs of a path."""
    inward = np.linalg.norm(points - _TRANSMITTER, axis=-1)[..., None]
    outward = np.linalg.norm(points[..., None, :] - _ANTENNAS, axis=-1)
    strength = reflectivity[:, None] / np.maximum(inward * outward, 1)
    return np.sum(strength[..., None] * _phasors(inward + outward), axis=-3)


def _phasors(lengths: np.ndarray) -> np.ndarray:
    # Single-precision sines are many times faster, and exact enough within one turn.
    angles = (2 * np.pi * (lengths[..., None] * _FREQUENCIES / _LIGHT_SPEED % 1)).astype(np.float32)
    return np.cos(angles) - 1j * np.sin(angles)


def _record(
    room: np.ndarray,
    person: _Person,
    activity: str,
    faults: Sequence[str],
    rng: np.random.Generator,
) -> bytes:
    times = _packet_times(_SECONDS, rng)
    channel = room + _body(person, _perform(person, activity, times, rng))
    for name in faults:
        channel = FAULTS[name](channel, rng.spawn(1)[0])
    return encode(_receive(channel, rng), rng.uniform(0, 4000) + times)


def _packet_times(seconds: float, rng: np.random.Generator) -> np.ndarray:
    times = np.arange(int(seconds * _RATE)) / _RATE
    return (times + rng.uniform(0, 0.2 / _RATE, len(times)))[rng.random(len(times)) > 0.01]


def _body(person: _Person, poses: np.ndarray) -> np.ndarray:
    return _reflections(poses, 0.4 * person.build**2 * REFLECTIVITY)


def _perform(
    person: _Person, activity: str, times: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Where each part of the body is in the room: (time, part, 3)."""
    clock = (times - rng.uniform(0.2, 0.7)) * person.pace * rng.uniform(0.9, 1.1)
    pose = person.build * (STANDING + rng.uniform(0.85, 1.15) * ACTIVITIES[activity](clock))
    breath = 0.004 * np.sin(2 * np.pi * (0.25 * times + rng.random()))
    pose[..., 0] += breath[:, None]
    heading = person.heading + rng.normal(0, 0.1)
    cos, sin = np.cos(heading), np.sin(heading)
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    return pose @ turn + person.position + rng.normal(0, [0.05, 0.05, 0])


def _receive(channel: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What a card reports of `channel`: its own gain, phase, timing and noise, in 8 bits."""
    packets = (len(channel), 1, 1)
    steps = np.cumsum(rng.choice([-0.5, 0, 0.5], packets, p=[0.005, 0.99, 0.005]), axis=0)
    # Gain control holds the level in range. A free walk would overflow 8 bits within minutes.
    steps = np.abs((steps - _GAIN_RANGE) % (4 * _GAIN_RANGE) - 2 * _GAIN_RANGE) - _GAIN_RANGE
    gain = 10 ** ((steps + rng.normal(0, 0.15, packets)) / 20)
    phase = rng.uniform(0, 2 * np.pi, packets) + rng.normal(0, 0.03, packets) * _SUBCARRIERS
    level = 30 / np.sqrt(np.mean(np.abs(channel) ** 2))
    signal = level * gain * np.exp(1j * phase) * channel
    parts = np.stack([signal.real, signal.imag]) + rng.normal(0, 0.7, (2, *signal.shape))
    real, imaginary = np.clip(np.round(parts), -128, 127)
    return (real + 1j * imaginary).transpose(0, 2, 1)[..., None]
