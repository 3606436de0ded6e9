"""The faults that `signals.radio` repairs, added to a channel of (time, antenna, subcarrier)."""

import numpy as np


def _quarter_turns(channel: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return channel * 1j ** rng.integers(4, size=(*channel.shape[:2], 1))


def _transmit_states(channel: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each of three antenna patterns adds an echo of its own."""
    turns = rng.random((3, channel.shape[1], 1)) + np.linspace(0, 1, channel.shape[2])
    patterns = 1 + 0.4 * np.exp(2j * np.pi * turns)
    return channel * patterns[rng.choice(3, len(channel), p=[0.5, 0.3, 0.2])]


def _spikes(channel: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    is_hit = np.arange(len(channel)) % 50 == rng.integers(10, 40)
    return channel * np.where(is_hit[:, None, None], rng.uniform(0, 2, channel.shape), 1)


def _jumps(channel: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The strongest antenna's gain falls by 12 dB, and stays there."""
    gains = np.ones((*channel.shape[:2], 1))
    gains[rng.integers(10, len(channel) - 10) :, np.abs(channel).sum(axis=(0, 2)).argmax()] = 0.25
    return channel * gains


FAULTS = {
    "transmit states": _transmit_states,
    "spikes": _spikes,
    "jumps": _jumps,
    "quarter turns": _quarter_turns,
}
