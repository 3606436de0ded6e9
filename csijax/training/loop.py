"""The training loop that serves every neural model: one fit or several, on one device or many."""

import dataclasses
import logging
import math
import time
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from csijax.errors import InputError
from csijax.inference.model import Model
from csijax.models.architecture import PartlyClosedForm
from csijax.training import hosts
from csijax.training.batches import Feeder
from csijax.training.checkpoints import Checkpoints
from csijax.training.fit import Fit, Trained, predict
from csijax.training.interruption import Pending
from csijax.training.placement import Placement
from csijax.training.progress import History, Progress, Timing
from csijax.training.runtime import Runtime
from csijax.training.step import Timetable, TrainState, map_values, on_host, steps_of
from csijax.training.tensorboard import write_tensorboard_log

_log = logging.getLogger(__name__)

_MOST_REPORTS = 20
_SECONDS_BETWEEN_SAVES = 30
_SAVING_SHARE = 1 / 20
_DISPATCHES_BETWEEN_VOTES = 10
_PROFILED_STEPS = 8


class _Member:
    """One fit's place in its schedule, and its training curves."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.step = fit, 0
        self.history: History = []
        self.times: dict[float, float] = {}
        self.timing = Timing()
        self.total = fit.config.steps(len(fit.train))
        self.per_epoch = len(fit.train) / fit.config.batch_size
        self.checkpoints = Checkpoints(fit.folder / "checkpoints") if fit.folder else None

    @property
    def next_report(self) -> int:
        interval = math.ceil(max(self.per_epoch, self.total / _MOST_REPORTS))
        return min((self.step // interval + 1) * interval, self.total)

    def write_log(self) -> None:
        if self.fit.folder and self.history and hosts.is_lead():
            write_tensorboard_log(self.fit.folder, self.history, self.times)


class Loop:
    """Trains fits of one network and set of examples, at most `placement.fits` of them, together.

    Each follows its own fixed schedule, and continues from its own checkpoint.
    """

    def __init__(
        self, fits: Sequence[Fit], placement: Placement, runtime: Runtime, progress: Progress
    ) -> None:
        self._placement, self._runtime, self._progress = placement, runtime, progress
        self._steps = steps_of(fits[0].untrained.forward)
        self._members = list(map(_Member, fits))
        states = self._padded(list(map(self._resume, self._members)))
        self._states = self._place(map_values(lambda *values: np.stack(values), *states))
        totals, per_epoch = np.transpose(
            self._padded([(m.total, m.per_epoch) for m in self._members])
        )
        self._timetables = self._place(
            Timetable(totals.astype(np.int32), per_epoch.astype(np.float32))
        )
        self._feeder = Feeder(self._padded(fits), placement)
        self._advance = self._steps.program(placement)
        self._plan_next_save(0)

    def run(self, pending: Pending) -> list[Trained] | None:
        """Trains to the end of every schedule. None if it was asked to stop, and has saved."""
        if self._runtime.profile and (folder := self._members[0].fit.folder):
            with jax.profiler.trace(folder):
                self._stretch(pending, _PROFILED_STEPS)
        while any(member.step < member.total for member in self._members):
            must_save = self._stretch(pending)
            if self._vote(pending) or must_save:
                self._save(pending.must_stop)
            if pending.must_stop:
                return None
        trained = []
        for number, member in enumerate(self._members):
            member.write_log()
            trained.append(Trained(self._finished(number), member.history, member.timing))
        return trained

    def _resume(self, member: _Member) -> TrainState:
        fit = member.fit
        initial = self._steps.first_state(fit.config.seed, **fit.untrained.arrays)
        restored = member.checkpoints and member.checkpoints.restore(lambda: self._place(initial))
        if not restored:
            return self._steps.with_pretrained(initial)
        state, notes = restored
        member.step, member.history = int(state.step), notes["history"]
        member.timing = Timing(**notes["timing"])
        self._progress.skip(member.step)
        _log.info("%s: continuing from step %d of %d", fit.name, member.step, member.total)
        return state

    def _stretch(self, pending: Pending, most: float = math.inf) -> bool:
        """Trains each fit to its next report, or until a checkpoint is due. Says whether one is."""
        members, ends = self._members, [member.next_report for member in self._members]
        spans = [range(m.step, int(min(m.next_report, m.step + most))) for m in members]
        spans += [range(0)] * (self._placement.fits - len(members))
        is_due, running, waiting = False, None, 0.0
        asked = started = time.perf_counter()
        for number, (stack, counts) in enumerate(self._feeder.batches(spans), 1):
            if running is None or running.is_ready():
                waiting += time.perf_counter() - asked
            self._states, queued = self._advance(self._states, stack, counts, self._timetables)
            # One dispatch stays queued: the device never idles, and a signal is answered soon.
            jax.block_until_ready(running)
            running = queued
            for member, count in zip(members, counts.tolist(), strict=False):
                member.step += count
                member.timing.steps += count
            self._progress.add(int(counts.sum()))
            may_vote = jax.process_count() == 1 or number % _DISPATCHES_BETWEEN_VOTES == 0
            if is_due := may_vote and self._vote(pending):
                break
            asked = time.perf_counter()

        totals, seconds = on_host(self._states.totals).copy(), time.perf_counter() - started
        for number, (member, end) in enumerate(zip(members, ends, strict=True)):
            member.timing.seconds += seconds / len(members)
            member.timing.waiting += waiting / len(members)
            _check_finite(member, totals[number])
            if spans[number] and member.step == end:
                self._report(number, totals[number])
                totals[number] = 0
        self._states = self._states._replace(totals=self._place(totals))
        return is_due

    def _vote(self, pending: Pending) -> bool:
        """Tells whether any host wants a checkpoint. A signal to one host stops all."""
        wishes = np.array([pending.number, time.monotonic() > self._next_save])
        number, is_due = hosts.gather(wishes).max(axis=0).tolist()
        if number:
            pending.number, pending.must_stop = number, True
        return bool(pending.must_stop or is_due)

    def _report(self, number: int, totals: np.ndarray) -> None:
        """Adds a point to a fit's training curves, which count examples."""
        member = self._members[number]
        since = member.step - (member.history[-1]["step"] if member.history else 0)
        loss, accuracy = (totals / since).tolist()
        epoch = member.step / member.per_epoch
        point = {"step": member.step, "epoch": epoch, "loss": loss, "accuracy": accuracy}
        if len(validation := member.fit.examples.subset(member.fit.validation)):
            scores = predict(model := self._model(number), validation)
            is_true = validation.labels[:, None] == np.array(model.classes)
            is_right = is_true[range(len(scores)), scores.argmax(axis=1)]
            point["validation_accuracy"] = float(is_right.mean())
            if is_true.any():
                point["validation_loss"] = float(-scores[is_true].mean())
        member.history.append(point)
        member.times[member.step], self._progress.loss = time.time(), loss

    def _save(self, is_last: bool) -> None:
        started = time.monotonic()
        for number, member in enumerate(self._members):
            if member.checkpoints:
                timing = Timing(
                    *hosts.gather(np.array(dataclasses.astuple(member.timing)))[0].tolist()
                )
                notes = {"history": member.history, "timing": vars(timing)}
                member.checkpoints.save(self._place(self._state(number)), notes)
                member.write_log()
                if is_last:
                    message = "%s: saved step %d. The same command continues from there."
                    _log.warning(message, member.fit.name, member.step)
        self._plan_next_save(time.monotonic() - started)

    def _plan_next_save(self, saving_took: float) -> None:
        interval = self._runtime.checkpoint_seconds
        if interval is None:
            interval = max(_SECONDS_BETWEEN_SAVES, saving_took / _SAVING_SHARE)
        self._next_save = time.monotonic() + interval

    def _state(self, number: int) -> TrainState:
        """Copies one fit's state, since the next update overwrites the original."""
        state = map_values(lambda values: np.array(values[number]), self._states)
        for weights in jax.tree.leaves(state.weights):
            _check_finite(self._members[number], weights)
        return state

    def _model(self, number: int) -> Model:
        arrays = self._steps.classifier(self._state(number)).arrays()
        return dataclasses.replace(self._members[number].fit.untrained, arrays=arrays)

    def _finished(self, number: int) -> Model:
        """Completes a trained model with whatever its architecture fits in closed form."""
        fit, model = self._members[number].fit, self._model(number)
        if not isinstance(fit.config.model, PartlyClosedForm):
            return model

        def inputs(positions: np.ndarray) -> np.ndarray:
            return model.inputs(fit.examples.stack(fit.train[positions]))

        classifier = self._steps.classifier(self._state(number))
        fit.config.model.fit_closed_form(classifier.network, inputs, fit.targets, fit.config.seed)
        return dataclasses.replace(model, arrays=classifier.arrays())

    def _padded(self, items: Sequence[Any]) -> list[Any]:
        """Fills the places that no fit takes with the first, which gets no steps there."""
        return [*items, *[items[0]] * (self._placement.fits - len(items))]

    def _place(self, tree: Any) -> Any:
        """Puts a copy on each of the devices. All hosts give the same values."""
        sharding, devices = self._placement.replicated, self._placement.local_devices

        def placed(array: Any) -> jax.Array:
            copies = [jax.device_put(array, device, may_alias=False) for device in devices]
            return jax.make_array_from_single_device_arrays(array.shape, sharding, copies)

        return jax.tree.map(placed, tree)


def _check_finite(member: _Member, values: np.ndarray) -> None:
    if not np.isfinite(values).all():
        raise InputError(
            f"{member.fit.name}: the loss became NaN or infinite by step {member.step}. Lower "
            "`config.optimizer.learning_rate=`. Finished folds and checkpoints are kept."
        )
