"""A recipe: everything about a run except its data and its split."""

import dataclasses
from collections.abc import Callable
from typing import Any

import jax

from csijax.errors import (
    InputError,
    require_not_negative,
    require_positive,
    require_share,
    unknown_name,
)
from csijax.models.architecture import Architecture, Estimator, is_scikit_learn
from csijax.signals.augmentation import Augmentation
from csijax.signals.examples import Examples
from csijax.signals.features import Motion

METHODS = ("adam", "muon")
SCHEDULES = ("exponential", "one_cycle")
PRECISIONS = ("float32", "bfloat16", "auto")
SEEDS = 2**30


@dataclasses.dataclass(frozen=True)
class Optimizer:
    """Adam or Muon, with decoupled weight decay.

    Attributes:
        schedule: "exponential" multiplies the rate by `decay` after each epoch. "one_cycle" raises
            it over the first tenth of training and then lowers it to zero.
        method: "muon" orthogonalises the updates of weight matrices, so that a small network needs
            fewer steps. Adam still trains the other weights, and any layer named `output`.
    """

    learning_rate: float = 1e-3
    schedule: str = "exponential"
    decay: float = 1.0
    beta1: float = 0.9
    beta2: float = 0.999
    epsilon: float = 1e-8
    weight_decay: float = 0.0
    method: str = "adam"

    def __post_init__(self) -> None:
        require_positive(self, "learning_rate", "decay", "epsilon")
        require_share(self, "beta1", "beta2")
        require_not_negative(self, "weight_decay")
        if self.schedule not in SCHEDULES:
            raise unknown_name("schedule", self.schedule, SCHEDULES)
        if self.method not in METHODS:
            raise unknown_name("method", self.method, METHODS)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config:
    """The stages of a recipe, in the order in which a recording meets them.

    Attributes:
        examples: Cuts a recording into examples of shape (time, channel). By default,
            into the motion features of the default recipe.
        standardize: Whether to give each channel zero mean and unit variance over the training set.
        augmentation: Random changes in training: (key, signals, targets) → (signals, targets).
        imaging: Signals to images, or None for a model that takes signals.
        model: The network, a classical model, or any scikit-learn classifier, which gets each
            example flattened. The last two use none of the fields below but `seed`.
        precision: The network's arithmetic in training. Weights and predictions stay float32.
            "auto" is bfloat16 on an accelerator that has it, and float32 elsewhere.
        epochs: Passes over the training examples. None suits the number to the data's size.
        min_epochs, min_steps: Where `epochs` is None, training lasts until both are reached.
        max_steps: Ends training after this many updates, if the epochs have not ended it.
        seed: Decides the split, the first weights, the batches and the augmentation.
        name: The config's file, without its folder and suffix.
        source: A digest of the user's own code, in that file or in the parts above.
    """

    examples: Examples = dataclasses.field(default_factory=Motion)
    standardize: bool = False
    augmentation: Callable[[jax.Array, jax.Array, jax.Array], tuple[jax.Array, jax.Array]] = (
        dataclasses.field(default_factory=Augmentation)
    )
    imaging: Callable[[jax.Array], jax.Array] | None = None
    model: Architecture | Estimator | Any
    precision: str = "float32"
    optimizer: Optimizer = Optimizer()
    label_smoothing: float = 0.0
    epochs: int | None = None
    min_epochs: int = 60
    min_steps: int = 1000
    max_steps: int | None = None
    batch_size: int = 32
    seed: int = 0
    name: str = "custom"
    source: str | None = None

    def __post_init__(self) -> None:
        require_positive(self, "epochs", "min_epochs", "min_steps", "max_steps", "batch_size")
        require_share(self, "label_smoothing")
        if self.precision not in PRECISIONS:
            raise unknown_name("precision", self.precision, PRECISIONS)
        is_model = hasattr(self.model, "build") or isinstance(self.model, Estimator)
        if isinstance(self.model, type) or not (is_model or is_scikit_learn(self.model)):
            raise InputError(
                "model must be an object whose build(input_shape, num_classes, rngs) returns the "
                "Flax module (not the module or a class), or a scikit-learn classifier."
            )
        if not 0 <= self.seed < SEEDS:
            raise InputError(f"seed must be from 0 to {SEEDS - 1}, not {self.seed}.")

    @property
    def is_neural(self) -> bool:
        """Whether the model is trained by gradient steps."""
        return hasattr(self.model, "build") and not is_scikit_learn(self.model)

    def resolved(self) -> "Config":
        """Replaces a `precision` of "auto" by this machine's, which starts JAX's backend."""
        if self.precision != "auto":
            return self
        is_fast = _has_bfloat16(jax.local_devices()[0])
        return dataclasses.replace(self, precision="bfloat16" if is_fast else "float32")

    def steps(self, examples: int) -> int:
        """How many updates a training set of this many examples gets."""
        steps = -(-(self.epochs or self.min_epochs) * examples // self.batch_size)
        if self.epochs is None:
            steps = max(steps, self.min_steps)
        return min(steps, self.max_steps or steps)


def _has_bfloat16(device: Any) -> bool:
    """NVIDIA's GPUs before compute capability 8.0, such as the T4 and V100, only emulate it."""
    major = str(getattr(device, "compute_capability", "")).partition(".")[0]
    return device.platform != "cpu" and not (major.isdigit() and int(major) < 8)
