"""Holding back SIGTERM and Ctrl-C until the work is saved."""

import contextlib
import dataclasses
import signal
import threading
from collections.abc import Iterator


@dataclasses.dataclass
class Pending:
    """The signal that has come, or 0, and whether the fits are to save and stop."""

    number: int = 0
    must_stop: bool = False


@contextlib.contextmanager
def deferred_signals() -> Iterator[Pending]:
    """Notes a signal, and raises it again at the end of the block. A second Ctrl-C acts at once."""
    pending = Pending()

    def note(number: int, frame: object) -> None:
        if pending.number == number == signal.SIGINT:
            raise KeyboardInterrupt
        pending.number = number

    # Python lets only the main thread set a handler.
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {
        number: signal.signal(number, note)
        for number in numbers
        if signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield pending
    finally:
        pending.must_stop = True
        for number, handler in before.items():
            signal.signal(number, handler)
    if pending.number:
        signal.raise_signal(pending.number)
