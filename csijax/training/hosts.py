"""The devices of a run, and the little that its hosts must tell each other."""

import collections
import ipaddress
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from csijax.errors import InputError

_SECONDS_TO_MISS_A_HOST = 60
_EXTRAS = {"gpu": "cuda", "tpu": "tpu"}


def join(
    coordinator: str | None = None, processes: int | None = None, process_id: int | None = None
) -> None:
    """Joins the other hosts of a Slurm job or TPU pod, or those that the arguments describe.

    Call it before JAX looks for its devices.

    Args:
        coordinator: HOST:PORT of process 0.
    """
    settings: dict[str, Any] = {"heartbeat_timeout_seconds": _SECONDS_TO_MISS_A_HOST}
    if (coordinator, processes, process_id) != (None, None, None):
        if not (coordinator and processes and process_id in range(processes)):
            raise InputError(
                "Give `coordinator=HOST:PORT`, `processes=N` and `process_id=` from 0 to N − 1."
            )
        settings |= {
            "coordinator_address": coordinator,
            "coordinator_bind_address": bind_address(coordinator),
            "num_processes": processes,
            "process_id": process_id,
            "cluster_detection_method": "deactivate",
        }
    # That service would swallow SIGTERM, on which the training loop saves.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        jax.distributed.initialize(**settings)
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"Cannot join the other hosts ({error}). Outside a Slurm job or TPU pod, give "
            "`coordinator=`, `processes=` and `process_id=`."
        ) from error
    if jax.default_backend() == "cpu":
        # In jax 0.12, CPU hosts that find their step in the cache wait for each other forever.
        jax.config.update("jax_enable_compilation_cache", False)


def bind_address(coordinator: str) -> str:
    """Says where process 0 listens: at the given address, or for a name on every interface.

    A host's own name may resolve to loopback there, as on Debian, where no other could reach it.
    """
    host, _, port = coordinator.rpartition(":")
    try:
        ipaddress.ip_address("::1" if host == "localhost" else host.strip("[]"))
    except ValueError:
        return f"[::]:{port}"
    return coordinator


def require_accelerator(kind: str | None) -> None:
    """Raises if JAX would run on another kind of device."""
    if kind not in (None, found := jax.default_backend()):
        remedy = (
            f"Check the driver, and install csijax with its `{_EXTRAS[kind]}` extra."
            if kind in _EXTRAS
            else "Set JAX_PLATFORMS=cpu."
        )
        raise InputError(
            f"The run asks for a {str(kind).upper()}, but JAX uses a {found.upper()}. {remedy}"
        )


def describe_devices() -> list[str]:
    """Such as ["8 × NVIDIA H100 on 2 hosts"]."""
    kinds = collections.Counter(device.device_kind for device in jax.devices())
    where = f" on {jax.process_count()} hosts" if jax.process_count() > 1 else ""
    return [f"{count} × {kind}{where}" for kind, count in kinds.items()]


def is_lead() -> bool:
    """Whether this is the one host that writes the run's results."""
    return jax.process_index() == 0


def own_share(count: int) -> range:
    """This host's part of `range(count)`."""
    host, hosts = jax.process_index(), jax.process_count()
    return range(count * host // hosts, count * (host + 1) // hosts)


def gather(values: np.ndarray) -> np.ndarray:
    """(host, ...): every host's `values`. It returns once all hosts have called it."""
    if jax.process_count() == 1:
        return values[None]
    from jax.experimental import multihost_utils

    # As bytes, since JAX would round 64-bit values.
    gathered = multihost_utils.process_allgather(np.frombuffer(values.tobytes(), np.uint8))
    return np.asarray(gathered).view(values.dtype).reshape(-1, *values.shape)


def wait_for_all() -> None:
    gather(np.zeros(1))


def lead_decides(value: int) -> int:
    """The lead's `value`. Hosts that look at the disk at different moments must not disagree."""
    return int(gather(np.array([value]))[0, 0])


def in_shares(count: int, rows_of: Callable[[range], np.ndarray]) -> np.ndarray:
    """`rows_of(range(count))`, with each host computing its share."""
    rows, hosts = rows_of(own_share(count)), jax.process_count()
    padded = np.zeros((-(-count // hosts), *rows.shape[1:]), rows.dtype)
    padded[: len(rows)] = rows
    lengths = np.diff(count * np.arange(hosts + 1) // hosts)
    return np.concatenate(
        [own[:length] for own, length in zip(gather(padded), lengths, strict=True)]
    )
