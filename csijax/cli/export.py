"""usage: csijax export RUN --out FOLDER

Writes the weights as safetensors, and preprocessing and model as one jax.export artefact for CPU,
GPU and TPU. It loads under JAX from 0.10.0 up to six months newer than the JAX that exports it.
FOLDER/export.json describes its input, names the classes and states those versions.
"""

from absl import flags as absl_flags

from csijax.cli.capture_flags import one_path
from csijax.cli.model_flags import define_model_flags, model_options, require_out
from csijax.cli.process import tune_for_training


def define_flags(flags: absl_flags.FlagValues) -> None:
    absl_flags.DEFINE_string("out", None, "a new or empty folder", flag_values=flags)
    define_model_flags(flags)


def run(flags: absl_flags.FlagValues, arguments: list[str]) -> None:
    tune_for_training()
    options = model_options(flags, arguments)
    folder = one_path(arguments, "csijax export RUN --out FOLDER")
    require_out(flags)

    from csijax.inference.export import ARTEFACT_FILE, export

    description = export(folder, flags.out, **options)
    print(f"{flags.out}/{ARTEFACT_FILE} gives (batch, class) probabilities from")
    for argument in description["inputs"]:
        shape = ", ".join(map(str, argument["shape"]))
        print(f"  {argument['name']}: {argument['dtype']} ({shape})")
    print(f"It loads under {description['loads_under']}.")
