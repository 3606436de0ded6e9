"""Saving and restoring a fold's training with Orbax."""

import json
import logging
import re
import shutil
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

from csijax.training import hosts
from csijax.training.step import TrainState, on_host

_log = logging.getLogger(__name__)

_KEPT = 2
_CHECKPOINT = re.compile(r"\d+(\.orbax-checkpoint-tmp.*)?")  # whole, or cut short
_ORBAX_LOCK = threading.Lock()  # it numbers its operations across the whole process


class Checkpoints:
    """The newest two checkpoints in a folder: a state, and JSON notes on how it was reached."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()

    def restore(self, like: Callable[[], TrainState]) -> tuple[TrainState, dict[str, Any]] | None:
        """The newest whole checkpoint, placed on the devices as `like()` is."""
        for path in self._newest_first():
            from orbax.checkpoint import v1 as ocp  # slow to import, and short fits never need it

            try:
                with _ORBAX_LOCK:
                    notes: Any = ocp.metadata(path).custom_metadata
                    state = ocp.load(path, like())
                if notes.pop("crc32") == _checksum(state, notes):
                    return state, notes
            except Exception:  # Orbax and TensorStore report damage with many types
                _log.debug("Cannot read %s", path, exc_info=True)
            _log.warning("  the checkpoint %s is damaged: going back to what came before", path)
        return None

    def save(self, state: TrainState, notes: dict[str, Any]) -> None:
        from orbax.checkpoint import v1 as ocp

        step = int(state.step)
        # Later steps are damaged ones, which `restore` passed over.
        earlier = [path for path in self._newest_first() if int(path.name) < step]
        self._keep_only(earlier[:_KEPT])
        path = self._folder / str(step)
        try:
            with _ORBAX_LOCK:
                ocp.save(path, state, custom_metadata={**notes, "crc32": _checksum(state, notes)})
        except (OSError, ValueError, RuntimeError) as error:
            cause = str(error).partition(" [")[0]
            raise OSError(
                f"Cannot write the checkpoint {path} ({cause}). Earlier work is kept. "
                "Make room on that disk, and repeat the command to continue."
            ) from error
        self._keep_only([path, *earlier][:_KEPT])

    def _newest_first(self) -> list[Path]:
        whole = [path for path in self._folder.glob("*") if path.name.isdigit()]
        return sorted(whole, key=lambda path: -int(path.name))

    def _keep_only(self, kept: list[Path]) -> None:
        hosts.wait_for_all()
        if hosts.is_lead():
            for path in set(self._folder.glob("*/")) - set(kept):
                if _CHECKPOINT.fullmatch(path.name):
                    shutil.rmtree(path)
        hosts.wait_for_all()


def _checksum(state: TrainState, notes: dict[str, Any]) -> int:
    """Orbax does not notice every changed byte."""
    checksum = zlib.crc32(json.dumps(notes, sort_keys=True).encode())
    for array in jax.tree.leaves(state):
        checksum = zlib.crc32(on_host(array).tobytes(), checksum)
    return checksum
