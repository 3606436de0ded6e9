"""Options for XLA's compiler, a `jit` that uses them, and where small programs run."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import jax

from csijax import program_cache

_PROGRAMS_IN_MEMORY = 64  # of each function

# On an H100, searching for Triton kernels took a minute and did not speed the default step up.
# Autotuning as a whole stays on: without it a convolutional network's step is 90 times as slow.
GPU_OPTIONS = {
    "xla_gpu_enable_triton_gemm": False,
    "xla_gpu_experimental_enable_fusion_autotuner": False,
}
# These halve the time to compile for a CPU, and slow only a large network down, by up to a third.
QUICK_OPTIONS = {"xla_backend_optimization_level": 1, "xla_cpu_use_fusion_emitters": False}
# A small program gains little from a second core, which another fit can use in full.
ONE_CORE_OPTIONS = {
    "xla_cpu_multi_thread_eigen": False,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_enable_concurrency_optimized_scheduler": False,
}


def compiler_options(platform: str, one_core: bool = False, quick: bool = False) -> dict[str, Any]:
    """Gives the options for a kind of device, less any that this version of JAX does not know."""
    on_cpu = {**(QUICK_OPTIONS if quick else {}), **(ONE_CORE_OPTIONS if one_core else {})}
    options: dict[str, Any] = {"gpu": GPU_OPTIONS, "cpu": on_cpu}.get(platform, {})  # type: ignore[assignment]
    return {name: value for name, value in options.items() if is_known_option(name, value)}


@functools.cache
def is_known_option(name: str, value: Any) -> bool:
    try:
        jax.jit(lambda: 0).lower().compile({name: value})
    except (jax.errors.JaxRuntimeError, ValueError):
        return False
    return True


def jit(
    function: Callable[..., Any], static: int = 0, one_core: bool = False, quick: bool = True
) -> Callable[..., Any]:
    """As `jax.jit`, but a later process finds the program in `program_cache`.

    Args:
        function: One of csijax's own, which closes over nothing.
        static: How many of the first arguments are constants.
        one_core, quick: As for `compiler_options`.
    """
    lock = threading.Lock()
    traceable = jax.jit(function, static_argnums=range(static), keep_unused=True)

    @functools.cache
    def jitted(platform: str) -> Any:
        options = compiler_options(platform, one_core, quick)
        return jax.jit(function, static_argnums=range(static), compiler_options=options)

    @functools.lru_cache(_PROGRAMS_IN_MEMORY)
    def program_for(constants: tuple[Any, ...], tree: Any, kinds: tuple[Any, ...]) -> Any:
        name = f"{function.__module__}.{function.__qualname__}"
        shapes = [jax.ShapeDtypeStruct(k.shape, k.dtype, weak_type=k.weak_type) for k in kinds]
        lower = functools.partial(traceable.lower, *constants, *tree.unflatten(shapes))
        description = name, constants, str(tree), repr(shapes)
        return program_cache.compiled(description, lower, compiler_options("cpu", one_core, quick))

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        arrays, tree = jax.tree.flatten(arguments[static:])
        if any(isinstance(array, jax.core.Tracer) for array in arrays):
            return function(*arguments)  # Only the outermost program can have options.
        if not program_cache.is_usable():
            return jitted(program_cache.default_platform())(*arguments)
        with lock:  # so that threads compile a program once
            program = program_for(arguments[:static], tree, tuple(map(jax.typeof, arrays)))
        return program(*arguments[static:])

    return call


def host_device() -> Any:
    """Returns the CPU, for work that an accelerator would take longer to compile than to do."""
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError:  # JAX_PLATFORMS leaves it out
        return jax.local_devices()[0]
