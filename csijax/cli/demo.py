"""usage: csijax demo [--workdir RUN] [--config NAME|FILE]

Simulates captures of several people, prepares them, and scores a recipe twice: with recordings
split at random, as many papers do, and on people whom it has never seen.
"""

import logging
import tempfile
from pathlib import Path

from absl import flags as absl_flags

from csijax.cli.config_flags import define_config_flag, read_config
from csijax.cli.process import tune_for_training
from csijax.errors import InputError

_log = logging.getLogger(__name__)

_FOLDS = 3
_MARK = ".csijax-demo"


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string(
        "workdir", None, "keep the captures, the dataset and both runs here", flag_values=flags
    )
    define_config_flag(flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    tune_for_training()
    config = read_config(flags, arguments)

    from csijax.datasets import prepare, simulate
    from csijax.datasets.storage.index import is_prepared
    from csijax.reporting.scores import side_by_side
    from csijax.runs.crossval import crossval

    with tempfile.TemporaryDirectory() as scratch:
        workdir = Path(flags.workdir or scratch)
        data = workdir / "data"
        _claim(workdir)
        if not is_prepared(data):
            _log.info("Simulating captures")
            simulate(workdir / "captures")
            prepare(workdir / "captures", data, dataset="simulated")
        runs = [
            crossval(data, workdir / split, config, split=split, folds=_FOLDS)
            for split in ("random-recording", "subject")
        ]
    print(side_by_side(runs))


def _claim(workdir: Path) -> None:
    """Takes a new or empty folder, or one that holds an earlier demo."""
    if not (workdir / _MARK).exists() and (workdir.is_file() or any(workdir.glob("[!.]*"))):
        raise InputError(f"{workdir} holds other files. Choose an empty or new --workdir.")
    workdir.mkdir(parents=True, exist_ok=True)
    (workdir / _MARK).touch()
