"""A methods paragraph for a paper. Every sentence states something that the run recorded."""

from collections.abc import Iterable, Mapping
from typing import Any

from csijax.config import Optimizer
from csijax.reporting import statements
from csijax.reporting.recipe_words import is_idle, part_words
from csijax.reporting.statements import counted, listed, percent, span
from csijax.scoring.summary import NEW_DATA, Summary

_RANDOM_UNITS = {"random-recording": "Recordings", "random-example": "Examples"}
_ADAM_SETTINGS = {"beta1": "β₁", "beta2": "β₂", "epsilon": "ε", "weight_decay": "weight decay"}
_SCHEDULES = {"one_cycle": "one-cycle schedule"}


def methods_paragraph(summary: Summary) -> str:
    parts = (_data, _split, _leaks, _recipe, _training, _scoring, _final_model, _software)
    return " ".join(filter(None, (part(summary) for part in parts)))


def _data(summary: Summary) -> str:
    data = summary.data
    noun = "simulated recording" if summary.simulated else "recording"
    chosen = "; ".join(f"{field}: {listed(values)}" for field, values in summary.select.items())
    return (
        f"We used {counted(data.recordings, noun)} of {counted(data.classes, 'class')} by "
        f"{counted(data.people, 'person')} from the dataset “{data.name}”"
        f"{f' (selected by {chosen})' if chosen else ''}."
        + (" Each was trimmed to the part with motion." if data.trimmed else "")
    )


def _split(summary: Summary) -> str:
    folds, planned, split = summary.folds, summary.planned_folds, summary.split
    if split == NEW_DATA:
        adapted = summary.calibrated_on
        return (
            "They were scored by a model that had been trained beforehand"
            + (f" and calibrated on {counted(adapted, 'other recording')}" if adapted else "")
            + ", and was not refitted."
        )
    how = (
        f"{_RANDOM_UNITS[split]} were split at random"
        if split in _RANDOM_UNITS
        else f"They were split by {' and '.join(map(str.strip, split.split(',')))}"
    )
    if planned == 1 and split in _RANDOM_UNITS:
        return f"{how} into training, validation and test sets of about 60%, 20% and 20%."
    if planned == 1 and folds[0].validation:
        sizes = [
            counted(len(getattr(folds[0], part)), "person")
            for part in ("train", "validation", "test")
        ]
        return (
            f"{how} into a training set ({sizes[0]}), a validation set ({sizes[1]}) and a test set "
            f"({sizes[2]})."
        )
    if split == "subject" and planned == summary.data.people:
        words = f"They were scored by leave-one-subject-out cross-validation ({planned} folds)"
    else:
        words = f"{how} for {planned}-fold cross-validation"
    partial = f"; the scores cover only {counted(len(folds), 'fold')}"
    return f"{words}{partial if statements.is_partial(summary) else ''}."


def _leaks(summary: Summary) -> str:
    if shared := len(summary.people_on_both_sides):
        words = (
            f"Training and test data shared {counted(shared, 'person')}, so the scores do not "
            "measure performance on new people."
        )
    else:
        words = "No person was in both the training and the test data of a model."
    if copies := len(summary.left_out):
        words += f" We excluded {counted(copies, 'test recording')} with a copy in training."
    return words


def _recipe(summary: Summary) -> str:
    config = summary.config
    steps = [f"Each recording was turned into {part_words(config['examples'])}"]
    if config["standardize"]:
        steps.append("standardised per channel with the training data's statistics")
    if config["imaging"]:
        steps.append(f"drawn as {part_words(config['imaging'])}")
    comma = "," if len(steps) > 1 else ""
    return f"{', '.join(steps)}{comma} and classified by {part_words(config['model'])}."


def _training(summary: Summary) -> str:
    config = summary.config
    ends = [fold.history[-1] for fold in summary.folds if fold.history]
    if not ends:
        return "" if summary.split == NEW_DATA else f"The random seed was {config['seed']}."
    optimizer = config["optimizer"]
    details = [f"learning rate {optimizer['learning_rate']:g}"]
    if optimizer["schedule"] != "exponential":
        details.append(_SCHEDULES.get(optimizer["schedule"], optimizer["schedule"]))
    elif optimizer["decay"] != 1:
        details.append(f"multiplied by {optimizer['decay']:g} each epoch")
    details += [
        f"{name} {optimizer[field]:g}"
        for field, name in _ADAM_SETTINGS.items()
        if optimizer[field] != getattr(Optimizer, field)
    ]
    extras = [f"batch size {config['batch_size']}"]
    if config["label_smoothing"]:
        extras.append(f"label smoothing {config['label_smoothing']:g}")
    if config["precision"] != "float32":
        extras.append(f"{config['precision']} arithmetic")
    return (
        f"Training ran for {_range(end['step'] for end in ends)} steps "
        f"({_range(round(end['epoch'], 1 if end['epoch'] < 10 else 0) for end in ends)} epochs) "
        f"of {'AdamW' if optimizer['weight_decay'] else 'Adam'} ({', '.join(details)}) with "
        f"{', '.join(extras)} and seed {config['seed']}, and the final weights were scored."
        f"{_augmentation(config['augmentation'])}"
    )


def _augmentation(part: Mapping[str, Any]) -> str:
    return "" if is_idle(part) else f" Training examples were augmented by {part_words(part)}."


def _scoring(summary: Summary) -> str:
    interval, words = summary.interval, ""
    if summary.unit == "recording" and summary.per_example.count > summary.count:
        words = "A recording's class probabilities were the mean over its examples. "
    pooled = ", pooled over folds" if len(summary.folds) > 1 else ""
    words += (
        f"On {counted(summary.count, 'test ' + summary.unit)}{pooled}, macro F1 was "
        f"{percent(summary.macro_f1)}% and accuracy {percent(summary.accuracy)}% "
        f"(chance {percent(summary.chance)}%)."
    )
    if interval.macro_f1 is None:
        return f"{words} One test person allows no confidence interval."
    return (
        f"{words} The {interval.level:.0%} confidence interval of macro F1, with people as the "
        f"unit (jackknife variance, Korn–Graubard interval), was {span(interval.macro_f1)}%"
        + (f", but rests on only {interval.people} people." if interval.too_few else ".")
    )


def _final_model(summary: Summary) -> str:
    if not summary.final_model:
        return ""
    return "A final model was then trained on all recordings, and was not itself scored."


def _software(summary: Summary) -> str:
    versions = summary.versions
    used = " and ".join(f"{name} {versions[name]}" for name in ("csijax", "jax"))
    if summary.split == NEW_DATA:  # how the model was trained is in its own run's report
        return f"The software was {used}."
    return f"The software was {used}, with csijax's defaults for all other settings."


def _range(values: Iterable[float]) -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(f"{value:,.10g}" for value in (ordered[0], ordered[-1])))
