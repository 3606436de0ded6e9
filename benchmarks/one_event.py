"""The share of held-out recordings that give exactly one event, with the right label.

    csijax crossval --data data/uabc --workdir runs/uabc
    python -m benchmarks.one_event --data data/uabc --run runs/uabc

It is a proxy, for data with no event times. Each recording meets the model of the fold that held
its person out. That model's threshold for "unknown" comes from the people of the other folds.
"""

import collections
import functools
import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from absl import app, flags

from benchmarks.race import print_row
from csijax.cli.process import tune_for_training
from csijax.datasets import Dataset
from csijax.inference.model import Model
from csijax.inference.predictor import Predictor
from csijax.inference.storage import load_model
from csijax.inference.timeline import events_in
from csijax.reporting.tables.events import describe_event_scores
from csijax.runs.final_model import fit_novelty, held_out_distances
from csijax.scoring.event_scores import Timeline, TrueEvent, score_events
from csijax.signals.preprocessing import preprocess
from csijax.training.cutting import cut_examples

_DATA = flags.DEFINE_string("data", None, "a prepared dataset", required=True)
_RUN = flags.DEFINE_string("run", None, "its finished cross-validation", required=True)
_WHOLE = flags.DEFINE_string("whole", None, "if --data is trimmed: the same, prepared without")


def fold_models(dataset: Dataset, run: Path) -> Iterator[tuple[Model, np.ndarray]]:
    """Each fold's model, able to say "unknown", and its test recordings."""
    folds = json.loads((run / "results.json").read_bytes())["folds"]
    models = [load_model(run, fold["fold"]) for fold in folds]
    people, labels = np.array([(each.subject, each.label) for each in dataset.recordings]).T
    cut = functools.partial(preprocess, models[0].config.examples)
    examples = cut_examples(dataset, range(len(people)), labels, cut)
    heads, distances = [], []
    for fold, model in zip(folds, models, strict=True):
        training, test = (
            examples.subset(np.flatnonzero(np.isin(people[examples.owners], fold[part])))
            for part in ("train", "test")
        )
        heads.append(fit_novelty(model, training))
        distances.append(held_out_distances(model, heads[-1], test))
    for number, (fold, model) in enumerate(zip(folds, models, strict=True)):
        others = np.concatenate(distances[:number] + distances[number + 1 :])
        tested = np.flatnonzero(np.isin(people, fold["test"]))
        yield model.with_heads(heads[number].with_threshold(others)), tested


def main(_: Sequence[str]) -> None:
    tune_for_training()
    dataset, whole = Dataset(_DATA.value), Dataset(_WHOLE.value or _DATA.value)
    if whole.index.trimmed or whole.recordings != dataset.recordings:
        raise app.UsageError("Give the same recordings, untrimmed, as --whole.")
    rows, timelines = collections.defaultdict(list), []
    for model, tested in fold_models(dataset, Path(_RUN.value)):
        predictor = Predictor(model)
        for index in tested:
            label = dataset.recordings[index].label
            captures = whole.load(index)
            events = events_in(predictor, captures)
            timelines.append(Timeline(captures[0].times[-1], events, [TrueEvent(label)]))
            activities, nearest = [e.activity for e in events], [e.nearest for e in events]
            outcome = {
                "one event, right label": activities == [label],
                "one, unknown": activities == ["unknown"],
                "one, wrong": len(events) == 1 and activities[0] not in (label, "unknown"),
                "none": not events,
                "several": len(events) > 1,
                "one, right nearest class": nearest == [label],
            }
            rows[label].append(list(outcome.values()))
    print_row("% of recordings", "count", *outcome, header=True)
    everything = [row for some in rows.values() for row in some]
    for label, some in [*sorted(rows.items()), ("all", everything)]:
        print_row(label, len(some), *(f"{100 * share:.1f}" for share in np.mean(some, axis=0)))
    print(describe_event_scores(score_events(timelines, rows)))


if __name__ == "__main__":
    app.run(main)
