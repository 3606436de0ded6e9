"""usage: csijax predict RUN FILE... [--events [--truth MANIFEST] | --window] [--plot FILE]

Labels captures, or folders of them, with the model of RUN, and prints one CSV row for each
recording. For a long capture, --events prints a row for each movement, and --window one for each
lasting state. With - as FILE it watches standard input.
"""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags as absl_flags

from csijax.cli import events
from csijax.cli.capture_flags import define_read_flags, read_options
from csijax.cli.model_flags import define_hardware_flag, define_model_flags, model_options
from csijax.cli.process import tune_for_training
from csijax.errors import InputError
from csijax.files import print_csv

if TYPE_CHECKING:
    from csijax.inference.predictor import Predictor

_log = logging.getLogger(__name__)


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_bool(
        "probabilities", False, "add a column for each class's probability", flag_values=flags
    )
    events.define_flags(flags)
    define_model_flags(flags)
    define_hardware_flag(flags)
    define_read_flags(flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    options = model_options(flags, arguments)
    if len(arguments) < 2:
        raise InputError("Give a run and at least one capture. Usage: csijax predict RUN FILE...")
    folder, *files = arguments
    if flags.window and (lengths := [name for name in files if _is_length(name)]):
        raise InputError(f"Leave out {lengths[0]}: the windows are as long as those of training.")
    wants_timeline = events.is_wanted(flags, files)
    tune_for_training()

    from csijax.inference.predictor import load_predictor

    predictor = load_predictor(folder, **options)
    if predictor.model.provenance.simulated:
        _log.warning("This model was trained on SIMULATED data.")
    if predictor.temperature is None:
        _log.warning("This model has no temperature, so its confidence is not calibrated.")
    if wants_timeline:
        events.run(predictor, flags, files)
    else:
        _label(predictor, flags, files)


def _is_length(argument: str) -> bool:
    return argument.replace(".", "", 1).isdigit() and not Path(argument).exists()


def _label(predictor: "Predictor", flags: absl_flags.FlagValues, files: list[str]) -> None:
    outcomes = predictor.label_files(files, flags.rate, **read_options(flags))
    classes = predictor.classes if flags.probabilities else ()
    labelled = failed = 0
    for name, outcome in outcomes:
        if isinstance(outcome, InputError):
            _log.error("csijax: %s", outcome)
            failed += 1
            continue
        if not labelled:
            header = ["recording", "predicted", "confidence", *(f"p({each})" for each in classes)]
            print_csv(sys.stdout, [header])
        shares = [outcome.confidence, *outcome.probabilities[: len(classes)]]
        print_csv(sys.stdout, [[name, outcome.label, *(f"{share:.4f}" for share in shares)]])
        labelled += 1
    if failed:
        raise InputError(f"Labelled {labelled} of {labelled + failed} recordings.")
