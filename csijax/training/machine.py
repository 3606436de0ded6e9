"""The cores and memory that this process may really use, and how it holds that memory."""

import contextlib
import ctypes
import math
import os
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# The parameters of glibc's mallopt, from malloc.h.
_MXFAST, _TRIM_THRESHOLD, _MMAP_THRESHOLD, _MMAP_MAX, _ARENA_MAX = 1, -1, -3, -4, -8
# Small free chunks must merge, or they pin each step's buffer and the next gets a new one.
_KEEPING = {_MMAP_MAX: 0, _TRIM_THRESHOLD: -1, _ARENA_MAX: 1, _MXFAST: 0}
# What glibc's own settings grow to in a process that has freed large arrays.
_USUAL = {_MMAP_MAX: 65536, _MMAP_THRESHOLD: 32 << 20, _TRIM_THRESHOLD: 64 << 20, _MXFAST: 128}


def usable_cores() -> int:
    """Counts the cores that the process's affinity and its control groups' quotas allow."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = [*_limits("", "cpu.max"), *_limits("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([allowed or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def usable_memory(device: Any) -> int:
    """Gives a device's bytes. For a CPU, the machine's or a control group's limit."""
    if limit := (device.memory_stats() or {}).get("bytes_limit"):
        return int(limit)
    limits = [*_limits("", "memory.max"), *_limits("memory", "memory.limit_in_bytes")]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(n for (n,) in limits)])


def keep_freed_memory() -> None:
    """Stops glibc from unmapping each step's buffers: mapping them again takes half the step."""
    _set_allocator(_KEEPING)


@contextlib.contextmanager
def keeping_freed_memory() -> Iterator[None]:
    """As `keep_freed_memory` for one block, after which a notebook gets its memory back."""
    _set_allocator(_KEEPING)
    try:
        yield
    finally:
        if libc := _set_allocator(_USUAL):
            libc.malloc_trim(0)


def _set_allocator(settings: dict[int, int]) -> ctypes.CDLL | None:
    if platform.libc_ver()[0] != "glibc":
        return None
    libc = ctypes.CDLL(None)
    for parameter, value in settings.items():
        libc.mallopt(parameter, value)
    return libc


def _limits(controller: str, *files: str) -> list[list[int]]:
    """Reads numbers from the process's group and each above it. Version 2 has no `controller`."""
    found = []
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for folder in (_CGROUP_ROOT / controller / each for each in (group, *group.parents)):
                with contextlib.suppress(OSError, ValueError):  # no such group here, or "max"
                    text = " ".join((folder / file).read_text() for file in files)
                    found.append(list(map(int, text.split())))
    return [numbers for numbers in found if min(numbers) > 0]
