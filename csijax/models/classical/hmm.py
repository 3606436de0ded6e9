"""The hidden Markov models of Yousefi et al.: one for each class."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from csijax.errors import InputError, require_positive
from csijax.models.classical.extra import require_libraries
from csijax.models.classical.features import SpectralFeatures

# Weak priors, so that a state which no frame visits still has a mean and somewhere to go.
_PRIORS = {"startprob_prior": 1.1, "transmat_prior": 1.1, "means_weight": 1e-6}


@dataclasses.dataclass(frozen=True)
class Hmm:
    """hmmlearn's `GaussianHMM` over the frames of an example. All classes are equally likely.

    Attributes:
        states: Hidden states of each class's model. Each has a diagonal covariance.
        iterations: The most rounds of expectation and maximisation.
    """

    features: SpectralFeatures = dataclasses.field(
        default_factory=lambda: SpectralFeatures(wavelet_levels=4)
    )
    states: int = 8
    iterations: int = 10

    def __post_init__(self) -> None:
        require_positive(self, "states", "iterations")

    def fit(
        self, inputs: np.ndarray, classes: np.ndarray, num_classes: int, seed: int
    ) -> dict[str, np.ndarray]:
        require_libraries("a hidden Markov model", "sklearn", "hmmlearn")
        projection, features = self.features.fit(inputs)
        models = [self.fit_class(features[classes == each], seed) for each in range(num_classes)]
        parameters = {
            "log_starts": np.log([model.startprob_ for model in models]),
            "log_transitions": np.log([model.transmat_ for model in models]),
            "means": np.array([model.means_ for model in models]),
            "variances": np.array([model.covars_.diagonal(0, 1, 2) for model in models]),
        }
        return projection | {name: value.astype(np.float32) for name, value in parameters.items()}

    def fit_class(self, features: np.ndarray, seed: int) -> Any:
        """hmmlearn's model of one class's (example, frame, feature)."""
        from hmmlearn.hmm import GaussianHMM
        from threadpoolctl import threadpool_limits

        count, frames, width = features.shape
        if count * frames < max(self.states, 2):
            raise InputError(
                f"A class has {count * frames} frames to train on, too few for {self.states} "
                "states. Lower `config.model.states=`, or add recordings."
            )
        model = GaussianHMM(self.states, n_iter=self.iterations, random_state=seed, **_PRIORS)
        # The k-means that starts it adds its threads' sums in the order in which they finish.
        with threadpool_limits(1):
            return model.fit(features.reshape(-1, width).astype(np.float64), [frames] * count)

    def log_probabilities(self, fitted: Mapping[str, jax.Array], inputs: jax.Array) -> jax.Array:
        features = self.features(inputs, fitted["centre"], fitted["basis"])
        errors = features.swapaxes(0, 1)[:, :, None, None] - fitted["means"]
        terms = errors**2 / fitted["variances"] + jnp.log(2 * jnp.pi * fitted["variances"])
        emissions = -0.5 * terms.sum(axis=-1)  # (frame, batch, class, state)

        def advance(forward: jax.Array, emission: jax.Array) -> tuple[jax.Array, None]:
            arrivals = forward[..., None] + fitted["log_transitions"]
            return jax.nn.logsumexp(arrivals, axis=-2) + emission, None

        forward, _ = jax.lax.scan(advance, fitted["log_starts"] + emissions[0], emissions[1:])
        return jax.nn.log_softmax(jax.nn.logsumexp(forward, axis=-1))
