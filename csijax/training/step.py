"""The compiled functions of a training: drawing the first weights, and updating them."""

import functools
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from csijax import program_cache
from csijax.compiling import compiler_options, host_device, jit
from csijax.config import SEEDS, Config, Optimizer
from csijax.inference.classifier import Classifier
from csijax.inference.forward import Forward
from csijax.models.architecture import Pretrained
from csijax.training.batches import Batch
from csijax.training.cost import estimate_cost
from csijax.training.placement import Placement, StepCost

_WARM_UP_SHARE = 0.1
_SMALL_FLOPS = 6e8  # compiling such a step takes about as long as a training
_CACHE_LOCK = threading.Lock()


class TrainState(NamedTuple):
    """Everything that a step changes, as plain arrays.

    Attributes:
        key: Decides the augmentation. It is no constant, so that all seeds share a compiled step.
        weights: The learnt parameters.
        buffers: The model's other variables, such as batch statistics and dropout counters.
        totals: The loss and the accuracy, summed over the steps since they were last reported.
    """

    step: jax.Array
    key: jax.Array
    weights: Any
    buffers: Any
    optimizer: optax.OptState
    totals: jax.Array


class Timetable(NamedTuple):
    """What the learning rate depends on. An argument of the step, so that folds share one."""

    steps: Any
    steps_per_epoch: Any


def learning_rate(settings: Optimizer, step: jax.Array, timetable: Timetable) -> jax.Array:
    if settings.schedule == "one_cycle":
        rising = (step + 1) / timetable.steps / _WARM_UP_SHARE
        falling = (1 - step / timetable.steps) / (1 - _WARM_UP_SHARE)
        return settings.learning_rate * jnp.minimum(jnp.minimum(rising, falling), 1)
    return settings.learning_rate * settings.decay ** (step // timetable.steps_per_epoch)


class Steps:
    """A config's jitted functions for one shape of data. Folds that share them compile once."""

    def __init__(self, config: Config, example_shape: tuple[int, ...], num_classes: int) -> None:
        self.config = config
        self._forward = Forward(config, example_shape, num_classes)
        self._example_shape = example_shape
        self._num_classes = num_classes
        # Split once: nnx.jit would walk the module at every step.
        model = nnx.eval_shape(lambda: self._new_model(0))
        model.train()
        self._training = nnx.graphdef(model)
        self.start = jax.jit(self._start)
        self.update = jax.jit(self._update, donate_argnums=0)
        self._lock, self._start_lock = threading.Lock(), threading.Lock()
        self._programs: dict[Placement, Callable[..., Any]] = {}

    @functools.cached_property
    def cost(self) -> StepCost:
        def estimate() -> StepCost:
            return estimate_cost(self.update.trace(*self._shapes).jaxpr, self._shapes[1].signals)

        return program_cache.computed(("cost", self._forward), estimate)

    def first_state(self, seed: int, mean: np.ndarray, scale: np.ndarray) -> TrainState:
        """Draws the first weights on the CPU, where that compiles sooner."""
        with self._start_lock, jax.default_device(host_device()):
            return _first_state(self._forward, seed, mean, scale)

    def with_pretrained(self, state: TrainState) -> TrainState:
        if not isinstance(self.config.model, Pretrained):
            return state
        model = nnx.merge(self._training, state.weights, state.buffers)
        self.config.model.load_pretrained(model.network)
        weights, buffers = _arrays(model)
        return state._replace(weights=weights, buffers=buffers)

    def lower(self, placement: Placement, platforms: tuple[str, ...] | None = None) -> Any:
        """Lowers `_advance` for a placement, by default on its own platform."""
        devices, fits = len(placement.devices), placement.fits
        rows = -(-self.config.batch_size // devices) * devices
        state, batch, timetable = self._shapes

        def stacked(tree: Any) -> Any:
            return jax.tree.map(lambda a: jax.ShapeDtypeStruct((fits, *a.shape), a.dtype), tree)

        steps = (fits, placement.steps_per_dispatch, rows)
        stack = Batch(*(jax.ShapeDtypeStruct((*steps, *a.shape[1:]), a.dtype) for a in batch))
        everywhere = placement.replicated
        advance = jax.jit(
            self._advance,
            donate_argnums=0,
            keep_unused=True,
            in_shardings=(everywhere, placement.by_row, everywhere, everywhere),
            out_shardings=everywhere,
        )
        traced = advance.trace(stacked(state), stack, stacked(timetable.steps), stacked(timetable))
        return traced.lower(lowering_platforms=platforms)

    def program(self, placement: Placement) -> Callable[..., Any]:
        """Compiles `_advance` for a placement, once however many threads ask."""
        platform = placement.devices[0].platform
        with self._lock:
            if placement not in self._programs:
                self._programs[placement] = program_cache.compiled(
                    ("advance", self._forward, placement.fits, placement.steps_per_dispatch),
                    lambda: self.lower(placement),
                    compiler_options(platform, placement.one_core, self.cost.flops < _SMALL_FLOPS),
                )
            return self._programs[placement]

    @functools.cached_property
    def _shapes(self) -> tuple[TrainState, Batch, Timetable]:
        array, size = jax.ShapeDtypeStruct, self.config.batch_size
        scaling = array(self._example_shape[-1:], np.float32)
        return (
            self.start.eval_shape(0, scaling, scaling),
            Batch(array((size, *self._example_shape), np.float32), array((size,), np.int32)),
            Timetable(array((), np.int32), array((), np.float32)),
        )

    def classifier(self, state: TrainState) -> Classifier:
        return nnx.merge(self._training, state.weights, state.buffers)

    def _new_model(self, seed: jax.Array | int) -> Classifier:
        rngs = nnx.Rngs(jax.random.key(seed))
        return Classifier(self.config, self._example_shape, self._num_classes, rngs)

    def _optimizer(self, rate: jax.Array | float) -> optax.GradientTransformation:
        settings = self.config.optimizer
        beta1, beta2, decay = settings.beta1, settings.beta2, settings.weight_decay
        if settings.method == "adam":
            return optax.adamw(rate, beta1, beta2, settings.epsilon, weight_decay=decay)
        return optax.contrib.muon(
            rate,
            ns_steps=2,
            beta=beta1,
            eps=settings.epsilon,
            weight_decay=decay,
            adam_b1=beta1,
            adam_b2=beta2,
            adam_weight_decay=decay,
            consistent_rms=0.2,  # updates as large as Adam's, so that one rate serves both
            muon_weight_dimension_numbers=functools.partial(jax.tree.map_with_path, _muon_axes),
        )

    def _start(self, seed: jax.Array, mean: jax.Array, scale: jax.Array) -> TrainState:
        model = self._new_model(seed)
        model.mean[...], model.scale[...] = mean, scale
        weights, buffers = _arrays(model)
        moments = self._optimizer(0.0).init(weights)
        # A seed of its own: nnx.Rngs folds a counter into its key just as `_update` does.
        key = jax.random.key(seed + SEEDS)
        return TrainState(jnp.zeros((), jnp.int32), key, weights, buffers, moments, jnp.zeros(2))

    def _loss(
        self, weights: Any, buffers: Any, batch: Batch, key: jax.Array
    ) -> tuple[jax.Array, tuple[Any, jax.Array]]:
        precision = self.config.precision
        weights = jax.tree.map(lambda array: array.astype(precision), weights)
        model = nnx.merge(self._training, weights, buffers)
        targets = jax.nn.one_hot(batch.classes, self._num_classes)
        targets = optax.smooth_labels(targets, self.config.label_smoothing)
        signals = model.standardize(jnp.asarray(batch.signals))
        signals, targets = self.config.augmentation(key, signals, targets)
        inputs, penalty = model.image(signals).astype(precision), 0.0
        if hasattr(model.network, "logits_and_penalty"):
            logits, penalty = model.network.logits_and_penalty(inputs, targets)
        else:
            logits = model.network(inputs)
        loss = optax.softmax_cross_entropy(logits.astype(jnp.float32), targets).mean() + penalty
        accuracy = jnp.mean(logits.argmax(axis=-1) == batch.classes)
        return loss, (_arrays(model)[1], accuracy)

    def _update(self, state: TrainState, batch: Batch, timetable: Timetable) -> TrainState:
        key = jax.random.fold_in(state.key, state.step)
        (loss, (buffers, accuracy)), gradients = jax.value_and_grad(self._loss, has_aux=True)(
            state.weights, state.buffers, batch, key
        )
        optimizer = self._optimizer(learning_rate(self.config.optimizer, state.step, timetable))
        updates, moments = optimizer.update(gradients, state.optimizer, state.weights)
        weights = optax.apply_updates(state.weights, updates)
        totals = state.totals + jnp.stack([loss, accuracy])
        return TrainState(state.step + 1, state.key, weights, buffers, moments, totals)

    def _advance(
        self, states: TrainState, stack: Batch, counts: jax.Array, timetables: Timetable
    ) -> tuple[TrainState, jax.Array]:
        """Updates each fit with its first `counts` batches of (fit, step, row, ...).

        Every argument has the fits as its first axis. The second result says which fits' losses
        are still finite.
        """
        fits, steps, _ = stack.classes.shape

        def update(number: Any, states: TrainState) -> TrainState:
            batch = jax.tree.map(lambda array: array[:, number, : self.config.batch_size], stack)
            if fits == 1:  # `jax.vmap` would hide plain matrix products from the CPU's kernels
                alone = jax.tree.map(lambda array: array[0], (states, batch, timetables))
                return jax.tree.map(lambda array: array[None], self.update(*alone))
            return jax.vmap(self._update_if)(number < counts, states, batch, timetables)

        if steps == 1:
            states = update(0, states)
        else:
            states = jax.lax.fori_loop(0, counts.max(), update, states)
        return states, jnp.isfinite(states.totals).all(axis=1)

    def _update_if(self, is_due: jax.Array, state: TrainState, *inputs: Any) -> TrainState:
        return jax.lax.cond(is_due, lambda: self.update(state, *inputs), lambda: state)


def steps_of(forward: Forward) -> Steps:
    """Returns the steps that train this classifier. Recent ones keep their compiled programs."""
    with _CACHE_LOCK:
        return _cached_steps(forward)


@functools.lru_cache(8)
def _cached_steps(forward: Forward) -> Steps:
    return Steps(forward.config, forward.example_shape, forward.num_classes)


@functools.partial(jit, static=1)
def _first_state(
    forward: Forward, seed: jax.Array, mean: jax.Array, scale: jax.Array
) -> TrainState:
    return steps_of(forward).start(seed, mean, scale)


def map_values(function: Callable[..., np.ndarray], *trees: Any) -> Any:
    """Maps a NumPy function over trees whose arrays every device holds, random keys included."""

    def apply(*arrays: Any) -> Any:
        values = function(*map(on_host, arrays))
        if not jnp.issubdtype(arrays[0].dtype, jax.dtypes.prng_key):
            return values
        return jax.random.wrap_key_data(jax.device_put(values, host_device()))

    return jax.tree.map(apply, *trees)


def on_host(array: Any) -> np.ndarray:
    """Gives the values of an array that every device holds, with a random key as its integers."""
    local = array.addressable_data(0) if isinstance(array, jax.Array) else array
    is_key = jnp.issubdtype(local.dtype, jax.dtypes.prng_key)
    return np.asarray(jax.random.key_data(local) if is_key else local)


def _muon_axes(path: tuple[Any, ...], weights: jax.Array) -> Any:
    """None leaves the weights to Adam, which suits an output layer better."""
    is_hidden = weights.ndim == 2 and jax.tree_util.DictKey("output") not in path
    return optax.contrib.MuonDimensionNumbers() if is_hidden else None


def _arrays(model: Classifier) -> tuple[Any, Any]:
    weights, buffers = nnx.state(model, nnx.Param, ...)
    return nnx.to_pure_dict(weights), nnx.to_pure_dict(buffers)
