"""From a dataset's recordings to examples, once for all folds."""

import collections
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
from tqdm import tqdm

from csijax.compiling import host_device
from csijax.datasets import Dataset
from csijax.errors import InputError
from csijax.signals.examples import Examples
from csijax.training import example_files, hosts
from csijax.training.example_set import ExampleSet
from csijax.training.machine import usable_cores

_RECORDINGS_PER_FILE = 64


def cut_examples(
    dataset: Dataset,
    chosen: Sequence[int],
    labels: Sequence[str],
    cut: Examples,
    folder: Path | None = None,
    memory_bytes: float = np.inf,
    on_first: Callable[[np.ndarray], object] = lambda examples: None,
) -> ExampleSet:
    """Cuts the `chosen` recordings, which have these `labels`, on all cores.

    Examples that outgrow `memory_bytes` go to files in `folder`, where a later call finds them.
    So do those of several hosts, each of which cuts its share. `on_first` gets the first
    recording's examples as soon as they are cut.
    """
    cutter = _Cutter(dataset, chosen[0], cut)
    on_first(cutter.first_examples)
    cuts: collections.deque[np.ndarray] = collections.deque()
    with tqdm(desc="Preprocessing", total=len(chosen), leave=False, disable=None) as bar:
        if folder is None or not (folder.exists() or jax.process_count() > 1):
            for examples in cutter.each(chosen):
                cuts.append(examples)
                bar.update()
                memory_bytes -= example_files.as_rows(examples)[0].nbytes
                if folder and memory_bytes < 0:
                    break
        if folder is None or len(cuts) == len(chosen):
            signals: Sequence[np.ndarray] = [example for examples in cuts for example in examples]
            counts = [len(examples) for examples in cuts]
        else:
            signals = _store(cutter, chosen, cuts, folder, bar)
            counts = signals.counts
    owners = np.repeat(np.arange(len(chosen)), counts)
    return ExampleSet.of(signals, np.array(labels)[owners], owners)


def _store(
    cutter: "_Cutter",
    chosen: Sequence[int],
    ready: collections.deque[np.ndarray],
    folder: Path,
    bar: tqdm,
) -> example_files.StoredExamples:
    """Writes the files that `folder` lacks. `ready` holds the cuts of the first recordings."""
    starts = range(0, len(chosen), _RECORDINGS_PER_FILE)
    paths = [folder / f"part_{number}" for number in range(len(starts))]

    def cuts_of(part: Sequence[int]) -> Iterator[np.ndarray]:
        taken = min(len(ready), len(part))
        yield from (ready.popleft() for _ in range(taken))
        for examples in cutter.each(part[taken:]):
            yield examples
            bar.update()

    for number in hosts.own_share(len(paths)):
        part = chosen[starts[number] : starts[number] + _RECORDINGS_PER_FILE]
        if ready or not example_files.is_whole(paths[number]):
            example_files.write(paths[number], cuts_of(part))
        else:
            bar.update(len(part))
    hosts.wait_for_all()
    return example_files.StoredExamples(paths, cutter.shape)


class _Cutter:
    """Cuts recordings into examples of the shape that recording `first` gives."""

    def __init__(self, dataset: Dataset, first: int, cut: Examples) -> None:
        self._dataset, self._first, self._cut = dataset, first, cut
        self.first_examples = self._one(first)
        self.shape = self.first_examples.shape[1:]

    def each(self, indices: Sequence[int]) -> Iterator[np.ndarray]:
        """Only a few recordings are cut ahead, so that the caller can bound the memory."""
        workers = usable_cores()
        pending: collections.deque[Future[np.ndarray]] = collections.deque()
        with ThreadPoolExecutor(workers) as pool:
            for index in indices:
                pending.append(pool.submit(self._checked, index))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _one(self, index: int) -> np.ndarray:
        captures = self._dataset.load(index)
        try:
            # Recordings differ in length, and an accelerator would compile for each.
            with jax.default_device(host_device()):
                return self._cut(captures)
        except InputError as error:
            raise InputError(f"Cannot use {self._name(index)}: {error}") from error

    def _checked(self, index: int) -> np.ndarray:
        examples = self._one(index)
        if examples.shape[1:] != self.shape:
            raise InputError(
                f"{self._name(index)} gives examples of shape {examples.shape[1:]} and "
                f"{self._name(self._first)} of {self.shape}, so one model cannot take both. "
                "Prepare each kind of recording as its own dataset, or choose one with `select=`."
            )
        return examples

    def _name(self, index: int) -> str:
        return self._dataset.recordings[index].name
