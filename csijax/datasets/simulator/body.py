"""A simulated body: five reflectors, and how each activity moves them.

Positions are metres forward, left and up from the floor below a person of average build.
An activity maps seconds from its onset, shape (time,), to displacements, shape (time, part, 3).
"""

from collections.abc import Callable

import numpy as np

TORSO, LEFT_HAND, RIGHT_HAND, LEFT_LEG, RIGHT_LEG = range(5)
STANDING = np.array([[0, 0, 1.2], [0, 0.25, 0.9], [0, -0.25, 0.9], [0, 0.12, 0.4], [0, -0.12, 0.4]])
REFLECTIVITY = np.array([1.0, 0.3, 0.3, 0.4, 0.4])

_UPPER_BODY = [TORSO, LEFT_HAND, RIGHT_HAND]
_LEGS = [LEFT_LEG, RIGHT_LEG]


def _ease(seconds: np.ndarray, duration: float) -> np.ndarray:
    """From 0 to 1 in `duration`, starting and ending at rest."""
    return (1 - np.cos(np.pi * np.clip(seconds / duration, 0, 1))) / 2


def _there_and_back(seconds: np.ndarray, duration: float, times: int = 1) -> np.ndarray:
    return np.sin(np.pi * times * np.clip(seconds / duration, 0, 1)) ** 2


def _move(parts: list[int], by: tuple[float, float, float], progress: np.ndarray) -> np.ndarray:
    displacement = np.zeros((len(progress), *STANDING.shape))
    displacement[:, parts] = progress[:, None, None] * np.array(by)
    return displacement


def _walk(seconds: np.ndarray) -> np.ndarray:
    swing = np.sin(2 * np.pi * 0.9 * seconds) * _there_and_back(seconds, 2.2)
    return (
        _move(_UPPER_BODY + _LEGS, (1.3, 0, 0), _ease(seconds, 2.2))
        + _move([LEFT_LEG, RIGHT_HAND], (0.15, 0, 0), swing)
        + _move([RIGHT_LEG, LEFT_HAND], (-0.15, 0, 0), swing)
    )


def _wave(seconds: np.ndarray) -> np.ndarray:
    raised = _ease(seconds, 0.5) - _ease(seconds - 1.6, 0.5)
    return _move([RIGHT_HAND], (0.2, 0, 0.6), raised) + _move(
        [RIGHT_HAND], (0.15, -0.25, 0), _there_and_back(seconds - 0.3, 1.5, times=3)
    )


def _kick(seconds: np.ndarray) -> np.ndarray:
    reach = _there_and_back(seconds, 1.0)
    return _move([RIGHT_LEG], (0.5, 0, 0.3), reach) + _move(_UPPER_BODY, (-0.05, 0, 0), reach)


def _sit_down(seconds: np.ndarray) -> np.ndarray:
    seated = _ease(seconds, 1.4)
    return _move(_UPPER_BODY, (-0.3, 0, -0.45), seated) + _move(_LEGS, (0.08, 0, 0), seated)


def _squat(seconds: np.ndarray) -> np.ndarray:
    depth = _there_and_back(seconds, 2.0)
    return _move(_UPPER_BODY, (0.2, 0, -0.5), depth) + _move(_LEGS, (0.2, 0, -0.1), depth)


def _fall(seconds: np.ndarray) -> np.ndarray:
    fallen = _ease(seconds, 1.0) ** 2
    return _move(_UPPER_BODY, (0.7, 0, -0.8), fallen) + _move(_LEGS, (0.2, 0, -0.3), fallen)


ACTIVITIES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "walk": _walk,
    "wave": _wave,
    "sit down": _sit_down,
    "fall": _fall,
    "squat": _squat,
    "kick": _kick,
}
