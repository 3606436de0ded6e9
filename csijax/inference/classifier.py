"""The one path from signals to class scores, for training and for testing."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from csijax.config import Config
from csijax.errors import InputError
from csijax.inference.forward import Arrays
from csijax.models.architecture import Estimator

NETWORK = "network/"  # before the names of the network's arrays


class Statistic(nnx.Variable):
    """A quantity that is measured on the training set and not learnt."""


class Classifier(nnx.Module):
    """A config's standardisation, imaging and network: (batch, time, channel) → logits."""

    def __init__(
        self, config: Config, example_shape: tuple[int, ...], num_classes: int, rngs: nnx.Rngs
    ) -> None:
        self.imaging = config.imaging
        self.mean = Statistic(jnp.zeros(example_shape[-1]))
        self.scale = Statistic(jnp.ones(example_shape[-1]))
        batch = jax.ShapeDtypeStruct((1, *example_shape), jnp.float32)
        input_shape = jax.eval_shape(self.image, batch).shape[1:]
        self.network: Any = (
            _Fitted(config.model)
            if isinstance(config.model, Estimator)
            else config.model.build(input_shape, num_classes, rngs)
        )

    def standardize(self, signals: jax.Array) -> jax.Array:
        return (signals - self.mean[...]) / self.scale[...]

    def image(self, signals: jax.Array) -> jax.Array:
        return signals if self.imaging is None else self.imaging(signals)

    def __call__(self, signals: jax.Array) -> jax.Array:
        return self.network(self.image(self.standardize(signals)))

    def embedding(self, signals: jax.Array) -> jax.Array:
        """Computes (batch, feature): the network's `embed`, or else its log-probabilities."""
        if hasattr(self.network, "embed"):
            return self.network.embed(self.image(self.standardize(signals)))
        return jax.nn.log_softmax(self(signals))

    def activations(self, signals: jax.Array) -> jax.Array:
        """Computes the network's `embed_layers` and its input's statistics, or else `embedding`."""
        if not hasattr(self.network, "embed_layers"):
            return self.embedding(signals)
        signals = self.standardize(signals)
        statistics = [over(signals, axis=1) for over in (jnp.mean, jnp.std, jnp.min, jnp.max)]
        return jnp.hstack([self.network.embed_layers(self.image(signals)), *statistics])

    def arrays(self) -> dict[str, Any]:
        """All that predicting needs, by path."""
        return {name: variable.get_value() for name, variable in self._variables().items()}

    def assign(self, arrays: Arrays) -> None:
        """Inverts `arrays`."""
        if isinstance(self.network, _Fitted):
            fitted = {n.removeprefix(NETWORK): a for n, a in arrays.items() if NETWORK in n}
            self.network.fitted = nnx.data(fitted)
        for name, variable in self._variables().items():
            if name not in arrays or arrays[name].shape != variable.shape:
                raise InputError(
                    f"The stored weights have no {name} of shape {variable.shape}. "
                    "Give the config file as it was when the model was trained."
                )
            variable.set_value(arrays[name])

    def _variables(self) -> dict[str, nnx.Variable]:
        return {
            "/".join(map(str, path)): node
            for path, node in nnx.iter_graph(self)
            if isinstance(node, nnx.Variable) and not isinstance(node, nnx.RngState)
        }


class _Fitted(nnx.Module):
    """An estimator in the place of a network."""

    def __init__(self, estimator: Estimator) -> None:
        self.estimator = estimator
        self.fitted: Arrays = nnx.data({})

    def __call__(self, inputs: jax.Array) -> jax.Array:
        return self.estimator.log_probabilities(self.fitted, inputs)
