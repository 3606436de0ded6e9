"""How a run uses its machine. None of it changes the result beyond rounding."""

import dataclasses

from csijax.errors import require_not_negative, require_positive, unknown_name

ACCELERATORS = ("cpu", "gpu", "tpu")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Runtime:
    """Settings that may differ between the starts of one run.

    Attributes:
        accelerator: Stop unless JAX runs on this kind of device. None takes what JAX finds.
        memory_mb: Examples that need more than this are streamed from the run's folder.
        parallel_fits: The most fits (folds × seeds) to train at once. None is as many as the cores
            and the memory allow.
        vectorize: Whether fits train together under `jax.vmap`, with their examples on the device.
            None does so on an accelerator, and trains one fit on each core of a CPU.
        steps_per_dispatch: Updates in one call to the device. None suits it to the batch's size.
        checkpoint_seconds: The time between checkpoints. None is 30, or more for a model so large
            that saving would take over a twentieth of the time.
        profile: Whether to write a profiler trace of a few steps.
    """

    accelerator: str | None = None
    memory_mb: float = 1024
    parallel_fits: int | None = None
    vectorize: bool | None = None
    steps_per_dispatch: int | None = None
    checkpoint_seconds: float | None = None
    profile: bool = False

    def __post_init__(self) -> None:
        if self.profile:  # JAX takes one trace at a time
            object.__setattr__(self, "parallel_fits", 1)
        require_positive(self, "parallel_fits", "steps_per_dispatch")
        require_not_negative(self, "memory_mb", "checkpoint_seconds")
        if self.accelerator not in (None, *ACCELERATORS):
            raise unknown_name("accelerator", str(self.accelerator), ACCELERATORS)
