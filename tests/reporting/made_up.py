"""Results of runs that never trained: random guesses, scored by the real code."""

import numpy as np
from csijax.scoring.results import Plan, prediction_rows, summarize

from csijax.datasets import Recording, splits
from csijax.files import write_csv, write_json
from csijax.runs.workdir import FORMAT_VERSION, FoldResult

AWKWARD_NAMES = (
    "<script>document.title = 'ran'</script>",
    '"><img src=x onerror=alert(1)>',
    "$x$ & 50% \\input{a}",
    "=1+1",
    "走路",
    "سقوط",
    "a_very_long_name_" * 6,
)
CONFIG = {
    "type": "csijax.config.Config",
    "examples": {"type": "csijax.signals.examples.Whole", "length": 64, "channels": 52},
    "standardize": True,
    "augmentation": {"type": "csijax.signals.augmentation.Augmentation", "warp": 0.0, "noise": 0.7},
    "imaging": None,
    "model": {"type": "csijax.models.motion_net.MotionNet", "kernels": [3, 5]},
    "precision": "float32",
    "optimizer": {
        "type": "csijax.config.Optimizer",
        **{"learning_rate": 0.02, "schedule": "exponential", "decay": 0.8, "weight_decay": 0.0},
        **{"beta1": 0.9, "beta2": 0.99, "epsilon": 1e-8},
    },
    **{"label_smoothing": 0.0, "batch_size": 96, "seed": 0, "name": "mine"},
}
CONFIDENCE = {
    **{"temperature": 0.7, "error_before": 0.123, "error_after": 0.031, "count": 30},
    "bins": [
        {"confidence": 0.5, "accuracy": 0.4, "count": 10},
        {"confidence": 0.9, "accuracy": 0.95, "count": 20},
    ],
    "method": "Other folds fitted it.",
}
CALIBRATED = {
    "5": {
        **{"macro_f1": 0.987, "accuracy": 0.986, "count": 40, "people": 4},
        "uncalibrated": {"macro_f1": 0.456, "accuracy": 0.5},
    }
}


def made_up_run(
    folder=None,
    people=("p1", "p2", "p10", "p4"),
    classes=("fall", "sit", "walk"),
    *,
    split="subject",
    folds=None,
    holdout=False,
    finished=None,
    points=5,
    skill=1.5,
    seed=0,
    **changes,
):
    """The results, which go into `folder` too. `changes` replace their entries."""
    random = np.random.default_rng([seed, round(100 * skill)])
    names = [(f"{p}/{c}/{n}", p, c) for p in people for c in classes for n in range(5)]
    recordings = [Recording(name, person, label, name) for name, person, label in names]
    if holdout:
        planned = [splits.holdout(recordings, split, seed)]
    else:
        planned = splits.cross_validation(recordings, split, folds, seed)
    plan = Plan(recordings, np.arange(len(recordings)), planned, per_example=False)
    is_true = np.array([label for _, _, label in names])[:, None] == plan.classes
    guesses = np.exp(skill * is_true + random.normal(size=is_true.shape))
    guesses /= guesses.sum(axis=1, keepdims=True)
    done = {
        number: FoldResult(guesses[planned[number].test], _history(points, holdout, random))
        for number in (range(len(planned)) if finished is None else finished)
    }
    results = {
        **{"format_version": FORMAT_VERSION, "split": split, "simulated": False, "select": {}},
        **{"data_fingerprint": "f00d", "config": CONFIG, "devices": ["1 × cpu"]},
        **summarize(plan, done),
        "data": {
            **{"name": "kitchen", "recordings": len(recordings)},
            **{"people": len(people), "classes": len(classes)},
        },
        "throughput": {"ms_per_step": 4.25 if points else None, "examples_per_second": 22588.0},
        "versions": {"csijax": "0.1.0", "jax": "0.10.2"},
        **changes,
    }
    if folder:
        write_json(folder / "results.json", results)
        write_csv(folder / "predictions.csv", prediction_rows(plan, done))
    return results


def made_up_samples(classes, shape=(16, 8)):
    random = np.random.default_rng(0)
    return {name: random.random((3, *shape), np.float32) for name in classes}


def _history(points, is_validated, random):
    history = []
    for epoch in range(1, points + 1):
        loss = 1.5 / epoch + 0.1 * random.random()
        point = {"step": 200 * epoch, "epoch": epoch, "loss": loss, "accuracy": 1 - loss / 2}
        if is_validated:
            point |= {"validation_loss": loss + 0.3, "validation_accuracy": 0.85 - loss / 2}
        history.append(point)
    return history
