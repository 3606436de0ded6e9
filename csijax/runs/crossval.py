"""`crossval` and `train`: a dataset and a config in, scores on held-out people out."""

from collections.abc import Sequence

from csijax.config import Config, as_config
from csijax.datasets import DatasetLike, as_dataset
from csijax.datasets.selection import Selection, normalize
from csijax.errors import InputError
from csijax.files import PathLike
from csijax.runs.experiment import NO_SPLIT, Experiment, run_experiment
from csijax.runs.results import Results
from csijax.training.runtime import Runtime


def crossval(
    data: DatasetLike,
    workdir: PathLike | None = None,
    config: Config | PathLike = "default",
    *,
    split: str = "subject",
    folds: int | None = None,
    fold: int | None = None,
    seeds: Sequence[int] = (),
    target: str = "label",
    select: Selection | None = None,
    calibration: bool = False,
    runtime: Runtime | None = None,
) -> Results:
    """Scores every recording once, with a model that was trained on other people.

    Args:
        data: A `Dataset`, a folder that `prepare` wrote, a stacked .npz file, or a tuple
            `(signals, labels, subjects, rate)`.
        workdir: A folder for the report, the models and checkpoints. The same call continues an
            unfinished run there. Without one, nothing is written.
        config: A `Config`, the name of a recipe, or a config file.
        split: What training and test must not share: `subject`, another field, or several with
            commas between. `FIELD=VALUE` tests that value only, and `time-blocks` tests stretches
            of each capture. `random-recording` and `random-example` leak, and are for comparison.
        folds: Deal the people into this many groups, and not one each.
        fold: Run only this fold, counted from 0. The scores pool all the folds that are finished.
        seeds: Train each fold once with each of these, and average the scores. The first replaces
            the config's seed, and deals the folds.
        target: The field to predict, such as `subject`.
        select: Use only recordings with these values, as in `{"label": ["walk", "fall"]}`.
        calibration: Also score each person after calibrating on 1, 3 and 5 recordings per class.
        runtime: Devices, memory and checkpoints.
    """
    if split == NO_SPLIT:
        raise InputError("A cross-validation needs a split. Use `train` with `split='none'`.")
    experiment = Experiment(
        dataset=as_dataset(data),
        config=as_config(config),
        split=split,
        folds=folds,
        fold=fold,
        seeds=seeds,
        target=target,
        select=normalize(select),
        calibration=calibration,
    )
    return run_experiment(experiment, workdir, runtime or Runtime())


def train(
    data: DatasetLike,
    workdir: PathLike | None = None,
    config: Config | PathLike = "default",
    *,
    split: str = "subject",
    folds: int | None = None,
    target: str = "label",
    select: Selection | None = None,
    runtime: Runtime | None = None,
) -> Results:
    """Trains one model on 60% of the people, follows it on 20% and scores it on the rest.

    With `split="none"` the model is fitted on all recordings, and its score is that of a
    cross-validation of `folds` folds, by default at most five. The other arguments are those of
    `crossval`. The model is the result's `predictor`, and is saved in `workdir/model`.
    """
    if folds is not None and split != NO_SPLIT:
        raise InputError("`train` takes `folds=` only with `split='none'`. Or use `crossval`.")
    experiment = Experiment(
        dataset=as_dataset(data),
        config=as_config(config),
        split=split,
        is_holdout=split != NO_SPLIT,
        folds=folds,
        target=target,
        select=normalize(select),
    )
    return run_experiment(experiment, workdir, runtime or Runtime())
