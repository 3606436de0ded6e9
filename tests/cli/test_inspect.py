import re
import subprocess
import sys
from pathlib import Path

import pytest

from csijax.cli.main import main
from csijax.datasets import prepare
from tests.datasets.files import write_amplitudes, write_captures, write_manifest

PATTERN = "{subject}/{label}.dat"


@pytest.fixture(autouse=True)
def captures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_captures(tmp_path / "in", "ann/sit.dat", "bob/sit.dat")
    (tmp_path / "in/bob/empty.dat").touch()
    header = "path,subject,label,start,end"
    write_manifest(tmp_path, header, "ann\\sit.dat,ann,early,0,1", "bob/sit.dat,bob,late,50,60")


def inspect(capsys, *arguments):
    main(["inspect", *arguments])
    return capsys.readouterr().out


def test_a_capture_is_described_without_the_slow_imports():
    script = (
        "import sys; from csijax.cli.main import main; main(['inspect', 'in/ann/sit.dat']);"
        "assert not {'jax', 'matplotlib', 'tensorflow_datasets'} & set(sys.modules)"
    )
    text = subprocess.check_output([sys.executable, "-c", script], encoding="utf-8")
    for fact in ["intel5300", "2 rx × 1 tx", "30 subcarriers", "10.0 Hz", "1.90 s"]:
        assert fact in text


def test_a_rate_is_never_made_up(tmp_path, capsys):
    write_amplitudes(tmp_path, "a.csv", packets=101)
    assert "Hz" not in inspect(capsys, "a.csv")
    assert "4.00 s" in inspect(capsys, "a.csv", "--rate=25")


def test_a_folder_needs_no_labels(capsys):
    text = inspect(capsys, "in")
    assert re.search(r"recordings +2\n", text)
    assert "bob/empty.dat: The file is empty" in text


def test_a_folder_reads_as_the_dataset_that_it_would_become(capsys):
    before = inspect(capsys, "in", "--pattern", PATTERN)
    fingerprint = prepare("in", "data", pattern=PATTERN).fingerprint
    after = inspect(capsys, "data", "--plot=counts.svg")
    assert after == f"{before}\nfingerprint {fingerprint}\n"
    assert ">bob<" in Path("counts.svg").read_text()


@pytest.mark.parametrize(
    ("path", "drawn"), [("in/ann/sit.dat", ["early"]), ("in", ["early", "late"])]
)
def test_a_manifests_labels_are_drawn_even_past_the_end(capsys, path, drawn):
    inspect(capsys, path, "--manifest=manifest.csv", "--plot=plots/motion.svg")
    assert re.findall(">(early|late)<", Path("plots/motion.svg").read_text()) == drawn


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.dat"], "absent.dat"),
        (["in", "--plot=x.png"], "needs --dataset"),
        (["in/ann/sit.dat", "--dataset=wiar"], "applies to a folder"),
    ],
)
def test_bad_input_is_a_message(arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(["inspect", *arguments])
