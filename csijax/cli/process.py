"""Settings for the whole process, which a command may change and an import may not."""

import atexit
import ctypes
import functools
import gc
import glob
import os
import platform
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

# The parameters of glibc's mallopt, from malloc.h.
_MXFAST, _TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = 1, -1, -4, -8
_UNREADABLE_ENTRY = re.compile("Error reading persistent compilation cache entry for '(.+?)'")


def collect_garbage_less() -> None:
    """Spares searching JAX's many lasting objects for cycles, while it loads and at the exit."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)


def tune_for_training() -> None:
    """Keeps freed memory and compiled programs. Call it before JAX is imported."""
    keep_freed_memory()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "csijax")
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(cache))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    warnings.filterwarnings("always", _UNREADABLE_ENTRY.pattern)
    if getattr(warnings.showwarning, "func", None) is not _remove_unreadable_entry:
        warnings.showwarning = functools.partial(_remove_unreadable_entry, warnings.showwarning)


def _remove_unreadable_entry(show: Callable[..., None], message: object, *details: Any) -> None:
    """Lets JAX write a cache entry again that a kill has cut short. It never replaces one."""
    if not (match := _UNREADABLE_ENTRY.match(str(message))):
        show(message, *details)
        return
    # The warning names only the program, so its other entries are compiled once more too.
    for entry in Path(os.environ["JAX_COMPILATION_CACHE_DIR"]).glob(
        f"{glob.escape(match[1])}-*-cache"
    ):
        entry.unlink(missing_ok=True)


def keep_freed_memory() -> None:
    """Stops glibc from unmapping each step's buffers: mapping them again takes half the step."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_MAX, 0)
        mallopt(_TRIM_THRESHOLD, -1)
        mallopt(_ARENA_MAX, 1)
        # Small free chunks must merge, or they pin each step's buffer and the next gets a new one.
        mallopt(_MXFAST, 0)
