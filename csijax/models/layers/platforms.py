"""The choice between a layer's form for CPUs and its form for GPUs and TPUs."""

import os
from collections.abc import Callable

import jax

# `with accelerator_layers(True):` makes a CPU run the accelerators' form, so that it can be tested.
# That holds for one thread. The environment variable holds for the whole process.
accelerator_layers = jax.make_user_context(os.environ.get("CSIJAX_ACCELERATOR_LAYERS") == "1")


def is_for_accelerator() -> bool:
    """Chooses while tracing, which suits two forms that both run well enough on every platform."""
    return accelerator_layers.value or jax.default_backend() != "cpu"


def by_platform(
    *arrays: jax.Array, cpu: Callable[..., jax.Array], accelerator: Callable[..., jax.Array]
) -> jax.Array:
    """Applies one of two equivalent functions. An export for several platforms holds both."""
    if accelerator_layers.value:
        return accelerator(*arrays)
    return jax.lax.platform_dependent(*arrays, cpu=cpu, default=accelerator)
