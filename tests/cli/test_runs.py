import json
import os
import subprocess
import sys

import pytest
from absl import flags as absl_flags

from csijax.cli.config_flags import define_config_flag, read_config
from csijax.cli.main import COMMANDS, main
from csijax.errors import InputError
from tests import tiny


def configured(*argv):
    flags = absl_flags.FlagValues()
    define_config_flag(flags)
    return read_config(flags, flags(["csijax", *argv], known_only=True)[1:])


def csijax(*argv, cwd):
    command = [sys.executable, "-m", "csijax", *map(str, argv)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=True)


def test_overrides_reach_every_kind_of_field_in_any_order():
    config = configured(
        "--config.epochs", "2", "--config=imgfi", "--config.max_steps=5", "--config.standardize",
        "--config.imaging.method=gasf", "--config.model.widths=(4,8)",
        "--config.optimizer.learning_rate=1",
    )  # fmt: skip
    assert (config.epochs, config.max_steps, config.standardize) == (2, 5, True)
    assert (config.imaging.method, config.model.widths) == ("gasf", (4, 8))
    assert (config.optimizer.learning_rate, config.optimizer.decay) == (1.0, 0.8)


def test_a_config_can_be_a_file(tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("from csijax.configs.cnn2d import get_config")
    assert configured(f"--config={file}", "--config.seed=4").epochs == 150
    file.write_text("get_config = dict")
    with pytest.raises(InputError, match=r"mine\.py must define get_config"):
        configured(f"--config={file}")


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--config.epoch=2", "Did you mean 'epochs'"),
        ("--config.learning_rate=2", "'optimizer.learning_rate'"),
        ("--config.imaging.method=gsaf", "Did you mean 'gasf'"),
        ("--config.epochs=many", "many"),
        ("--config.batch_size=0", "batch_size must be above 0"),
        ("--config=imgfy", "Did you mean 'imgfi'"),
        ("--fodls=2", "Did you mean: folds"),
        ("--fold=4", "from 0 to 3"),
        ("--select=label=wlak", "Did you mean 'walk'"),
        ("--select=label=walk", "needs at least two"),
        ("--data=nowhere", "nowhere"),
        ("--workdir=other", "--workdir is given 2 times"),
        ("stray", "Unexpected argument 'stray'"),
    ],
)
def test_bad_input_is_a_message_and_takes_no_folder(tiny_data, tmp_path, flag, message):
    flags = [flag] if flag.startswith("--config=") else ["--config=imgfi", flag]
    with pytest.raises(SystemExit, match=message):
        main(["crossval", f"--data={tiny_data}", f"--workdir={tmp_path}/run", *flags])
    assert not (tmp_path / "run").exists()


def test_train_runs_in_a_relative_folder_and_labels_its_score(tiny_data, tmp_path):
    done = csijax(
        "train", "--data", tiny_data, "--workdir", "run", "--split", "random-recording",
        "--config.max_steps=2", "--select", "label=walk,wave", cwd=tmp_path,
    )  # fmt: skip
    results = json.loads((tmp_path / "run/results.json").read_text())
    assert f"Macro F1 {100 * results['macro_f1']:.1f} per recording" in done.stdout
    assert "LEAKY" in done.stdout and "SIMULATED" in done.stdout
    assert list(results["per_class"]) == ["walk", "wave"]
    for left in ("run/report.html", "run/model"):
        assert left in done.stdout and (tmp_path / left).exists()


def test_data_given_twice_is_joined(tiny_captures, tmp_path):
    flags = [f"--workdir={tmp_path}/run", f"--config={tiny.__file__}"]
    for person in ("person1", "person2"):
        pattern = f"{{subject:{person}}}/{{label}}_*"
        main(["prepare", str(tiny_captures), f"--pattern={pattern}", f"--out={tmp_path / person}"])
        flags.append(f"--data={tmp_path / person}")
    main(["crossval", *flags])
    results = json.loads((tmp_path / "run/results.json").read_text())
    assert (list(results["per_person"]), results["count"]) == (["person1", "person2"], 18)


def test_demo_prints_both_splits_and_recognises_new_people(tmp_path):
    printed = csijax("demo", "--workdir", "demo", "--config.max_steps=50", cwd=tmp_path).stdout
    assert "SIMULATED" in printed
    for split in ("random-recording", "subject"):
        results = json.loads((tmp_path / "demo" / split / "results.json").read_text())
        assert [split, f"{100 * results['macro_f1']:.1f}"] in [
            line.split()[:2] for line in printed.splitlines()
        ]
    assert results["macro_f1"] > 3 * results["chance"]


def test_help_imports_no_training_library():
    script = (
        "import sys; from csijax.cli.main import COMMANDS, main\n"
        "for command in COMMANDS: main([command, '--help'])\n"
        "sys.exit('jax' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("usage: csijax")) == (0, len(COMMANDS))


def test_a_closed_pipe_ends_a_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "csijax"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
