"""Programs are found again without tracing, and never after what they depend on has changed."""

import dataclasses
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

import csijax
from csijax import compiling, program_cache
from csijax.inference.heads.adaptation import Adaptation
from csijax.signals.features import Motion

# A decomposition, as a loaded program must find LAPACK although nothing was lowered.
PROBE = """
import jax, numpy
from csijax.compiling import jit

def probe(matrix):
    print("traced", end=" ")
    return 1 * jax.numpy.linalg.eigvalsh(matrix)[0]

print(jit(probe)(numpy.diag([2, 3]).astype("float32")))
"""


def python(code, folder):
    variables = {"PYTHONPATH": str(folder), "JAX_COMPILATION_CACHE_DIR": str(folder / "cache")}
    time.sleep(0.1)  # A file as new as the process is not trusted.
    command = [sys.executable, "-c", code]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=True
    )
    return done.stdout.strip(), done.stderr


@pytest.fixture
def copy(tmp_path):
    shutil.copytree(Path(csijax.__file__).parent, tmp_path / "csijax")
    return tmp_path


def test_a_later_process_traces_only_if_the_source_has_changed(copy):
    (copy / "csijax/probe.py").write_text(PROBE)
    assert python("import csijax.probe", copy)[0] == "traced 2.0"
    assert python("import csijax.probe", copy)[0] == "2.0"
    (copy / "csijax/probe.py").write_text(PROBE.replace("1 *", "5 *"))
    assert python("import csijax.probe", copy)[0] == "traced 10.0"


def test_an_entry_of_jax_that_was_cut_short_is_rewritten(copy):
    code = (
        "from csijax.cli.process import tune_for_training; tune_for_training();"
        "import jax; print(jax.jit(lambda: 7)())"
    )
    python(code, copy)
    (entry,) = (copy / "cache").glob("*-cache")
    size = entry.stat().st_size
    os.truncate(entry, size // 2)
    assert python(code, copy) == ("7", "")
    assert entry.stat().st_size > 0.9 * size


@pytest.fixture
def is_traced(tmp_path, monkeypatch):
    """Runs a program as a new process would, and tells whether that took tracing."""
    monkeypatch.setattr(program_cache, "_folder", str(tmp_path).__str__)
    monkeypatch.setattr(program_cache, "_process_start", np.inf.__float__)

    def run(settings):
        traces = []

        def scale(settings, x):
            traces.append(settings)
            return settings.frames * x

        assert compiling.jit(scale, static=1)(settings, np.float32(2)) == 2 * settings.frames
        return bool(traces)

    return run


def test_settings_are_part_of_the_key(is_traced):
    assert [is_traced(Motion(frames=n)) for n in (3, 3, 4, 3)] == [True, False, True, False]
    with jax.default_matmul_precision("highest"):
        assert is_traced(Motion(frames=3))


def test_programs_that_differ_in_the_arguments_they_ignore_are_told_apart(is_traced):
    def first(a, b):
        return -a

    def second(a, b):
        return -b

    second.__name__ = first.__name__
    assert [compiling.jit(function)(1.0, 2.0) for function in (first, second)] == [-1, -2]
    assert compiling.jit(first)(1.0, np.ones(3, np.float32)) == -1


def test_programs_that_differ_in_large_constants_are_told_apart(is_traced):
    def adapt(head, x):
        return x * head.weights

    for value in (2, 3):
        head = Adaptation(np.full(5000, value, np.float32), *np.ones((3, 1)))
        np.testing.assert_array_equal(compiling.jit(adapt, static=1)(head, 1.0), value)


def test_a_cut_entry_is_replaced(is_traced, tmp_path):
    is_traced(Motion())
    for entry in tmp_path.glob("*/*"):
        os.truncate(entry, entry.stat().st_size // 2)
    assert [is_traced(Motion()), is_traced(Motion())] == [True, False]


def test_code_that_no_key_describes_is_always_traced(is_traced, monkeypatch):
    @dataclasses.dataclass(frozen=True)
    class Mine(Motion):
        pass

    assert is_traced(Mine()) and is_traced(Mine())
    is_traced(Motion())
    with monkeypatch.context() as patch:
        patch.setattr(Motion, "cut", lambda self, receivers: None)
        assert is_traced(Motion())
    assert not is_traced(Motion())
    monkeypatch.setattr(program_cache, "_process_start", (0.0).__float__)  # edited since the start
    assert is_traced(Motion())
