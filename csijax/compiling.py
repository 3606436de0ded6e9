"""Options for XLA's compiler, and where small programs run."""

import functools
from collections.abc import Callable
from typing import Any

import jax

# On an H100, searching for Triton kernels took a minute and did not speed the default step up.
# Autotuning as a whole stays on: without it a convolutional network's step is 90 times as slow.
GPU_OPTIONS = {
    "xla_gpu_enable_triton_gemm": False,
    "xla_gpu_experimental_enable_fusion_autotuner": False,
}
# A small program gains little from a second core, which another fit can use in full.
ONE_CORE_OPTIONS = {
    "xla_cpu_multi_thread_eigen": False,
    "xla_disable_hlo_passes": "cpu-parallel-task-assigner",
    "xla_cpu_enable_concurrency_optimized_scheduler": False,
}


def compiler_options(one_core: bool = False) -> dict[str, Any]:
    """Gives the options for the default device, less any that this version of JAX does not know."""
    wanted = {"gpu": GPU_OPTIONS, "cpu": ONE_CORE_OPTIONS if one_core else {}}
    options: dict[str, Any] = wanted.get(jax.default_backend(), {})  # type: ignore[assignment]
    return {name: value for name, value in options.items() if is_known_option(name, value)}


@functools.cache
def is_known_option(name: str, value: Any) -> bool:
    try:
        jax.jit(lambda: 0).lower().compile({name: value})
    except (jax.errors.JaxRuntimeError, ValueError):
        return False
    return True


def jit(function: Callable[..., Any], **settings: Any) -> Callable[..., Any]:
    """As `jax.jit` with `compiler_options`, which are looked up at the first call."""
    jitted = functools.cache(
        lambda: jax.jit(function, compiler_options=compiler_options(), **settings)
    )
    return functools.wraps(function)(lambda *arguments: jitted()(*arguments))


def host_device() -> Any:
    """Returns the CPU, for work that an accelerator would take longer to compile than to do."""
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError:  # JAX_PLATFORMS leaves it out
        return jax.local_devices()[0]
