"""What the training loop needs of a model."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

import jax
import numpy as np

from csijax.errors import InputError

if TYPE_CHECKING:
    from flax import nnx


class Architecture(Protocol):
    """The sizes of a network: a frozen dataclass that builds it."""

    def build(
        self, input_shape: tuple[int, ...], num_classes: int, rngs: "nnx.Rngs"
    ) -> "nnx.Module":
        """A new module that maps a batch (batch, *input_shape) to logits (batch, num_classes).

        The module starts in training mode and obeys `train()` and `eval()`. Building it works
        under `jax.jit` and `nnx.eval_shape`. If it has a method `logits_and_penalty(x, targets)`,
        training calls that instead, with (batch, class) targets, and adds the penalty to the loss.
        """
        ...


@runtime_checkable
class Pretrained(Protocol):
    """An architecture that can start from stored weights."""

    def load_pretrained(self, network: "nnx.Module") -> None:
        """Overwrites variables of a new `network`. Called outside `jax.jit`, before training."""
        ...


@runtime_checkable
class PartlyClosedForm(Protocol):
    """An architecture with variables that are solved for, and not trained by gradient steps."""

    def fit_closed_form(
        self,
        network: Any,
        inputs: Callable[[np.ndarray], np.ndarray],
        classes: np.ndarray,
        seed: int,
    ) -> None:
        """Sets those variables of the trained `network`. Called once, outside `jax.jit`.

        Args:
            inputs: Gives what the network sees of the training examples at some positions.
            classes: Each training example's class number.
        """
        ...


@runtime_checkable
class Estimator(Protocol):
    """The settings of a model that is fitted in one go and not by gradient steps."""

    def fit(
        self, inputs: np.ndarray, classes: np.ndarray, num_classes: int, seed: int
    ) -> dict[str, np.ndarray]:
        """All that predicting needs, as numeric arrays, from (example, ...) and class numbers."""
        ...

    def log_probabilities(self, fitted: Mapping[str, jax.Array], inputs: jax.Array) -> jax.Array:
        """(batch, num_classes), finite. Works under `jax.jit`, for any batch size."""
        ...


def is_scikit_learn(model: object) -> bool:
    """Tells whether `model` follows scikit-learn's interface for classifiers."""
    return all(hasattr(model, method) for method in ("fit", "predict", "get_params"))


def check_sizes(architecture: Architecture) -> None:
    """Raises unless every field that is an integer, or a tuple of them, is positive."""
    for name, value in vars(architecture).items():
        sizes = value if isinstance(value, tuple) else (value,)
        if not sizes or any(type(size) is int and size < 1 for size in sizes):
            raise InputError(
                f"{type(architecture).__name__}.{name} takes sizes of at least 1, got {value!r}."
            )


def check_image_shape(model: str, input_shape: tuple[int, ...], smallest: int = 1) -> None:
    """Raises unless examples are images whose sides are at least `smallest`."""
    if len(input_shape) != 3:
        raise InputError(
            f"{model} takes images of shape (height, width, channel), got {input_shape}. "
            "Give the config an imaging method."
        )
    if min(input_shape[:2]) < smallest:
        raise InputError(
            f"{model} needs images of at least {smallest}×{smallest}, got "
            f"{input_shape[0]}×{input_shape[1]}. Raise the imaging size."
        )


def check_series_shape(model: str, input_shape: tuple[int, ...], shortest: int = 1) -> None:
    """Raises unless examples are multichannel series of at least `shortest` steps."""
    if len(input_shape) != 2:
        raise InputError(
            f"{model} takes signals of shape (time, channel), got {input_shape}. "
            "Use it without an imaging method."
        )
    if input_shape[0] < shortest:
        raise InputError(
            f"{model} needs examples of at least {shortest} time steps, got {input_shape[0]}. "
            "Raise their length or their rate."
        )
