"""Narrowing a file's packets to one consistent series, with an account of the rest."""

import collections
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from csijax.captures import clock
from csijax.captures.capture import Capture
from csijax.captures.options import ReadOptions, StreamOptions
from csijax.errors import InputError

DAMAGED = "cut or damaged"
ALL_ZERO = "all zero"
NO_ADDRESS = -1


class PacketFilter:
    """Tracks which packets are still wanted. Every argument has one entry for each packet."""

    def __init__(self, packets: int, options: ReadOptions) -> None:
        self.kept = np.ones(packets, bool)
        self.notes: list[str] = []
        self._options = options
        self._chosen = options.chosen if isinstance(options, StreamOptions) else {}
        self._dropped: collections.Counter[str] = collections.Counter()
        self._timestamps: np.ndarray | None = None
        self._transmitter: str | None = None

    def count(self, packets: int, reason: str) -> None:
        """Records the loss of packets, which need not be among those tracked."""
        if packets:
            self._dropped[reason] += int(packets)

    def keep(self, wanted: np.ndarray, reason: str) -> None:
        before = np.count_nonzero(self.kept)
        self.kept &= wanted
        after = np.count_nonzero(self.kept)
        self.count(int(before - after), reason)
        if not after:
            losses = "; ".join(f"{reason}: {n}" for reason, n in self._dropped.items())
            raise InputError(f"No usable packet ({losses or 'none found'}). Record it again.")

    def keep_among_kept(self, wanted: np.ndarray, reason: str) -> None:
        """As `keep`, given one entry for each packet that is still kept."""
        if np.count_nonzero(wanted) < len(wanted):
            everywhere = self.kept.copy()
            everywhere[self.kept] = wanted
            self.keep(everywhere, reason)

    def choose(
        self, values: np.ndarray, wanted: int | None, noun: str, show: Callable[[int], str] = str
    ) -> int:
        """Keeps the packets whose value is `wanted`, or else the commonest value, and gives it."""
        wanted, present = self._chosen.get(noun, wanted), values[self.kept]
        if wanted in (None, int(present[0])) and not np.count_nonzero(present != present[0]):
            return self.settle(noun, int(present[0]))
        distinct, counts = np.unique(present, return_counts=True)
        ranking = np.argsort(-counts, kind="stable")
        found = ", ".join(f"{show(int(distinct[i]))} ({counts[i]})" for i in ranking[:8])
        if wanted is None:
            wanted = int(distinct[ranking[0]])
        elif wanted not in distinct.tolist():
            raise InputError(f"No packet has the {noun} {show(wanted)}. Choose from: {found}.")
        self.notes.append(f"Kept the {noun} {show(wanted)}. Packets by {noun}: {found}.")
        self.keep(values == wanted, f"other {noun}")
        return self.settle(noun, wanted)

    def settle(self, noun: str, value: int) -> int:
        """`value`, unless an earlier stretch of the same stream had another."""
        return self._chosen.setdefault(noun, value)

    def choose_transmitter(self, addresses: np.ndarray) -> None:
        """`addresses` are MAC addresses as integers, or `NO_ADDRESS`."""
        if (text := self._options.transmitter) == "any":
            return
        wanted = int(re.sub("[:-]", "", text), 16) if text else None
        address = self.choose(addresses, wanted, "transmitter", _show_address)
        self._transmitter = None if address == NO_ADDRESS else _show_address(address)

    def choose_bandwidth(self, megahertz: np.ndarray) -> int:
        return self.choose(megahertz, self._options.bandwidth, "bandwidth", "{} MHz".format)

    def choose_antennas(self, rx: np.ndarray, tx: np.ndarray) -> tuple[int, int]:
        counts = self._options.antennas
        wanted = None if counts is None else counts[0] * 256 + counts[1]
        pairs = rx * np.uint16(256) + tx
        pair = self.choose(pairs, wanted, "antenna count", lambda n: f"{n // 256}x{n % 256}")
        return divmod(pair, 256)

    def set_clock(self, seconds: np.ndarray, period: float | None = None) -> None:
        """Takes the timestamps, leaving out packets with stray ones. Call it after all else."""
        if isinstance(self._options, StreamOptions):
            self._timestamps = seconds[self.kept]
            return
        mended = clock.mend(seconds[self.kept], period)
        self.keep_among_kept(mended.believable, "stray timestamp")
        self._timestamps = mended.seconds
        if mended.seconds is None:
            self.notes.append("The timestamps never advance and were left out.")
        if mended.jumps:
            self.notes.append(f"Closed {mended.jumps} jump(s) where the clock was reset or set.")

    def capture(
        self, csi: np.ndarray, subcarriers: np.ndarray, format: str, **more: Any
    ) -> Capture:
        """The result, given the CSI of the kept packets."""
        return Capture(
            csi,
            subcarriers.copy(),
            self._timestamps,
            format,
            dropped=dict(self._dropped),
            notes=tuple(self.notes),
            transmitter=self._transmitter,
            **more,
        )


def _show_address(address: int) -> str:
    return "unknown" if address == NO_ADDRESS else address.to_bytes(6).hex(":")
