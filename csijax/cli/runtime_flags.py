"""The flags for devices, hosts, memory and checkpoints."""

import dataclasses
import logging
import os
from typing import Any

from absl import flags as absl_flags

from csijax.training.runtime import Runtime


def define_runtime_flags(flags: absl_flags.FlagValues) -> None:
    string, integer = absl_flags.DEFINE_string, absl_flags.DEFINE_integer
    number, switch = absl_flags.DEFINE_float, absl_flags.DEFINE_bool
    for define, name, meaning in (
        (string, "accelerator", "cpu, gpu or tpu: stop unless the run gets this kind of device"),
        (number, "memory_mb", "stream examples that need more memory than this (default: 1024)"),
        (number, "checkpoint_seconds", "the time between checkpoints (default: about 30)"),
        (
            integer,
            "parallel_fits",
            "the most folds or seeds to train at once (default: all that fit)",
        ),
        (switch, "vectorize", "train fits together under vmap (default: on an accelerator)"),
        (integer, "steps_per_dispatch", "updates in one call to the device"),
        (switch, "profile", "write a profiler trace of a few steps into the fold's folder"),
        (switch, "distributed", "join the other hosts of a Slurm job or TPU pod"),
        (string, "coordinator", "HOST:PORT of process 0, to join hosts by hand"),
        (integer, "processes", "the number of processes, with --coordinator"),
        (integer, "process_id", "this process's number from 0, with --coordinator"),
    ):
        define(name, None, meaning, flag_values=flags)


def start_runtime(flags: absl_flags.FlagValues) -> Runtime:
    """Joins the other hosts, if any. Call it before JAX looks for its devices."""
    names = [field.name for field in dataclasses.fields(Runtime)]
    given: dict[str, Any] = {n: flags[n].value for n in names if flags[n].value is not None}
    runtime = Runtime(**given)
    if runtime.accelerator == "cpu":
        os.environ["JAX_PLATFORMS"] = "cpu"
    by_hand = (flags.coordinator, flags.processes, flags.process_id)
    if flags.distributed or by_hand != (None, None, None):
        from csijax.training import hosts

        hosts.join(*by_hand)
        if not hosts.is_lead():
            logging.getLogger("csijax").setLevel(logging.WARNING)
    return runtime
