"""What a user sees of training while it runs: a bar, or plain lines."""

import contextlib
import dataclasses
import logging
import threading
import time
from collections.abc import Iterator

from tqdm import tqdm

from csijax.training import hosts

_log = logging.getLogger(__name__)

History = list[dict[str, int | float]]
_SECONDS_BETWEEN_LINES = 30


@dataclasses.dataclass
class Timing:
    """The time in training steps, without compiling, validation and checkpoints.

    Attributes:
        seconds: Fits that train together under `jax.vmap` share theirs evenly.
        waiting: The seconds in getting batches that came after the device had run out of work.
    """

    steps: float = 0
    seconds: float = 0.0
    waiting: float = 0.0


class Progress:
    """The steps of all the fits that are being trained. Threads may share it."""

    def __init__(self, total: int) -> None:
        self.loss: float | None = None
        self._total, self._skipped, self._done = total, 0, 0
        self._started = self._printed = time.monotonic()
        self._lock = threading.Lock()
        hidden = None if hosts.is_lead() else True
        self._bar = tqdm(total=total, unit="step", leave=False, disable=hidden)

    @contextlib.contextmanager
    def shown(self) -> Iterator["Progress"]:
        """Keeps log lines clear of the bar, and removes the bar at the end."""
        with contextlib.ExitStack() as stack:
            stack.callback(self._bar.close)
            if not self._bar.disable and (logger := logging.getLogger("csijax")).handlers:
                from tqdm.contrib.logging import logging_redirect_tqdm

                stack.enter_context(logging_redirect_tqdm([logger]))
            yield self

    def skip(self, steps: int) -> None:
        """Counts steps that an earlier start has done."""
        with self._lock:
            self._skipped += steps
            self._bar.n = self._bar.last_print_n = self._skipped + self._done

    def add(self, steps: int) -> None:
        with self._lock:
            now, is_first, self._done = time.monotonic(), not self._done, self._done + steps
            loss = "" if self.loss is None else f"loss {self.loss:.3f}"
            if is_first:  # compiling says nothing of the speed
                self._started = self._printed = now
                self._bar.unpause()
            if not self._bar.disable:
                self._bar.set_postfix_str(loss, refresh=False)
                self._bar.update(steps)
            elif not is_first and now - self._printed > _SECONDS_BETWEEN_LINES:
                self._printed, step = now, self._skipped + self._done
                rate = self._done / (now - self._started)
                left = tqdm.format_interval((self._total - step) / rate)
                parts = [
                    f"step {step} of {self._total}",
                    f"{rate:.3g} steps/s",
                    f"{left} left",
                    loss,
                ]
                _log.info("  %s", ", ".join(filter(None, parts)))
