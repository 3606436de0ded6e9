"""Settings for the whole process, which a command may change and an import may not."""

import atexit
import functools
import gc
import glob
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from csijax.training.machine import keep_freed_memory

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
