"""From a run's predictions to its summary."""

import collections
import importlib.metadata
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from csijax.config import Config, describe, recipe_title
from csijax.datasets.quality import describe_invisible
from csijax.datasets.splits import TIME
from csijax.runs.plan import RunPlan
from csijax.scoring.intervals import group_interval
from csijax.scoring.metrics import mean_class_scores, mean_scores
from csijax.scoring.predictions import Predictions
from csijax.scoring.summary import NEW_DATA, Confusion, DataSummary, FoldSummary, Summary
from csijax.training.progress import History

_PACKAGES = ("csijax", "jax", "flax", "optax", "numpy")
_NEAR_CHANCE = 1 / 3  # of the way from chance to a perfect score


def summarize(
    plan: RunPlan,
    examples: Predictions,
    config: Config,
    histories: Mapping[int, History],
    known_people: Sequence[str] = (),
    **facts: Any,
) -> Summary:
    """Scores the tested `examples`.

    Args:
        histories: The training curves of each fold that tested them.
        known_people: Those whom the model was trained on outside this plan.
        **facts: The fields of `Summary` that only the caller knows.
    """
    recordings = examples.by_recording()
    scored = examples if plan.counts_examples else recordings
    counts, by_group = scored.confusions()[None], scored.confusions(scored.values(plan.group))
    occurs = np.flatnonzero(counts.sum(axis=(0, 1)) + counts.sum(axis=(0, 2)))
    classes, counts = scored.classes[occurs].tolist(), counts[:, occurs][:, :, occurs]
    folds = [
        FoldSummary(
            **vars(scores),
            fold=number,
            train=[*known_people, *plan.values("subject", plan.folds[number].train)],
            validation=plan.values("subject", plan.folds[number].validation),
            test=plan.values("subject", plan.folds[number].test),
            test_values={
                field: plan.values(field, plan.folds[number].test)
                for field in plan.split.fields
                if field != "subject"
            },
            history=histories[number],
        )
        for number, scores in scored.scores_by(scored.folds).items()
    ]
    shared = sorted({person for fold in folds for person in set(fold.test) & set(fold.train)})
    claims_new_people = plan.split.name == NEW_DATA or plan.split.is_published
    claims_new_people &= facts.get("target") != "subject"  # They must be in training.
    captures = None if plan.counts_examples else len(set(scored.values("capture")))
    by_person = scored.scores_by(scored.values("subject"))
    by_seed = dict(zip(map(str, scored.seeds), map(mean_scores, counts[:, None]), strict=True))
    scores, chance = mean_scores(counts), 1 / len(set(scored.true))
    if scores.macro_f1 - chance < _NEAR_CHANCE * (1 - chance):
        entries = [plan.dataset.index.entries[position] for position in plan.chosen]
        facts["cautions"] = [*describe_invisible(entries), *facts.get("cautions", [])]
    return Summary(
        **vars(scores),
        split=plan.split.name,
        held_out=["time"] if plan.split.name == TIME else list(plan.split.fields),
        unit="example" if plan.counts_examples else "recording",
        leaky=plan.split.is_random or (claims_new_people and bool(shared)),
        people_on_both_sides=shared,
        group=plan.group,
        interval=group_interval(np.array(list(by_group.values())), captures),
        chance=chance,
        per_recording=recordings.scores(),
        per_example=examples.scores(),
        per_group={name: mean_scores(each) for name, each in by_group.items()},
        per_person={name: scores for name, scores in by_person.items() if name},
        per_class=dict(zip(classes, mean_class_scores(counts), strict=True)),
        per_seed=by_seed if len(by_seed) > 1 else {},
        confusion=Confusion(classes, counts.sum(axis=0).tolist()),
        left_out=dict(plan.left_out),
        planned_folds=len(plan.folds),
        folds=folds,
        data=_summarize_data(plan),
        simulated=plan.dataset.simulated,
        data_fingerprint=plan.dataset.fingerprint,
        recipe=recipe_title(config),
        config=describe(config),
        processor=_processor(),
        versions={name: importlib.metadata.version(name) for name in _PACKAGES}
        | {"python": platform.python_version()},
        **facts,
    )


def _summarize_data(plan: RunPlan) -> DataSummary:
    entries = [plan.dataset.index.entries[position] for position in plan.chosen]

    def spread(values: list[float]) -> list[float]:
        return np.percentile(values, [0, 50, 100]).round(3).tolist()

    return DataSummary(
        name=plan.dataset.name,
        recordings=len(entries),
        people=len({recording.subject for recording in plan.recordings} - {""}),
        classes=len({recording.label for recording in plan.recordings}),
        trimmed=plan.dataset.index.trimmed,
        captures=len({recording.capture for recording in plan.recordings}),
        kinds=dict(collections.Counter(entry.kind for entry in entries).most_common()),
        rate=spread([(entry.packets - 1) / entry.seconds for entry in entries]),
        seconds=spread([entry.seconds for entry in entries]),
    )


def _processor() -> str:
    """`platform.processor` gives no model name on Linux."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.machine())
