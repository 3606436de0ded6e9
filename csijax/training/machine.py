"""The cores and memory that this process may really use."""

import contextlib
import math
import os
from pathlib import Path
from typing import Any

_CGROUP_ROOT = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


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
