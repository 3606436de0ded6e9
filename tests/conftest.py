import dataclasses
import io
import logging
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


def pytest_configure(config):
    """Tests and their commands share compiled programs, outside the user's home."""
    cache = tempfile.TemporaryDirectory()
    config.add_cleanup(cache.cleanup)
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", cache.name)
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    os.environ["JAX_PLATFORMS"] = "cpu"
    # The tests' own programs run once. Those that csijax compiles set their own level.
    os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings, which cannot be shipped with the project."""
    folder = os.environ.get("CSIJAX_TEST_DATA")
    if not folder:
        pytest.skip("CSIJAX_TEST_DATA is not set")
    return Path(folder)


@pytest.fixture(scope="session")
def tiny_captures(tmp_path_factory):
    """Simulated captures: 4 people, 3 activities, 3 repetitions."""
    from csijax.datasets import simulate

    folder = tmp_path_factory.mktemp("tiny") / "captures"
    simulate(folder, people=4, activities=3, repetitions=3)
    return folder


@pytest.fixture(scope="session")
def tiny_data(tiny_captures):
    from csijax.datasets import prepare

    return prepare(tiny_captures, tiny_captures.parent / "data", dataset="simulated").path


@pytest.fixture(scope="session")
def tiny_config():
    """The default recipe, cut short."""
    from csijax import load_config

    return dataclasses.replace(load_config(), max_steps=40)


@pytest.fixture(scope="session")
def tiny_run(tiny_data, tiny_config):
    """The folder of a `train`. Tests that change it work on a copy."""
    from csijax import train

    train(tiny_data, tiny_data.parent / "run", tiny_config)
    return tiny_data.parent / "run"


@pytest.fixture(scope="session")
def tiny_folds(tiny_data):
    """The folder and the results of an undisturbed `crossval` with `tests/tiny.py`."""
    from csijax import crossval
    from tests import tiny

    workdir = tiny_data.parent / "folds"
    return workdir, crossval(tiny_data, workdir, tiny.__file__)


@pytest.fixture
def said(monkeypatch):
    """A function that gives all that csijax has logged in this test."""
    stream, logger = io.StringIO(), logging.getLogger("csijax")
    monkeypatch.setattr(logger, "handlers", [logging.StreamHandler(stream)])
    logger.setLevel(logging.INFO)
    return stream.getvalue
