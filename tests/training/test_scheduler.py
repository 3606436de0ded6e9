"""Where fits are placed, and that their placement changes no result."""

import dataclasses
import json
import signal
import time
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import csijax
from csijax import compiling
from csijax.inference.forward import Forward
from csijax.training import hosts, machine, placement
from csijax.training.example_set import ExampleSet
from csijax.training.fit import Fit
from csijax.training.placement import StepCost, place_fits
from csijax.training.progress import Progress
from csijax.training.runtime import Runtime
from csijax.training.scheduler import compile_ahead, train_all
from csijax.training.step import steps_of
from tests import tiny

CONFIG = tiny.get_config()
SMALL, LARGE = StepCost(2**26, 2**20, 1e9), StepCost(2**31, 2**20, 1e11)
PLACEMENTS = {
    "in turn": Runtime(parallel_fits=1),
    "side by side": Runtime(parallel_fits=3),
    "vectorized": Runtime(vectorize=True),
    "vectorized in groups": Runtime(vectorize=True, parallel_fits=2, steps_per_dispatch=2),
}


def placed(monkeypatch, count, cost, *, cores=2, memory=2**34, gpus=0, **runtime):
    monkeypatch.setattr(placement, "usable_cores", lambda: cores)
    monkeypatch.setattr(placement, "usable_memory", lambda device: memory)
    if gpus:
        devices = [SimpleNamespace(platform="gpu", process_index=0, id=n) for n in range(gpus)]
        monkeypatch.setattr(jax, "devices", lambda: devices)
    return place_fits(count, cost, 2**20, Runtime(**runtime))


@pytest.mark.parametrize(
    ("count", "cost", "machine", "threads", "one_core"),
    [
        (10, SMALL, {}, 2, True),
        (3, SMALL, {}, 3, True),
        (16, SMALL, {"cores": 8}, 8, True),
        (2, SMALL, {"cores": 16}, 2, False),
        (10, SMALL, {"cores": 1}, 1, False),
        (1, SMALL, {}, 1, False),
        (10, LARGE, {}, 1, False),
        (16, SMALL, {"cores": 8, "memory": 2**28}, 2, False),
    ],
)
def test_a_cpu_runs_as_many_fits_as_its_cores_and_memory_allow(
    monkeypatch, count, cost, machine, threads, one_core
):
    placements = placed(monkeypatch, count, cost, **machine)
    assert [(each.fits, each.one_core) for each in placements] == [(1, one_core)] * threads


@pytest.mark.parametrize(
    ("count", "cost", "machine", "shares"),
    [
        (40, SMALL, {"gpus": 1}, [(1, 40)]),
        (40, SMALL, {"gpus": 1, "memory": 2**31}, [(1, 14)]),
        (12, SMALL, {"gpus": 4}, [(1, 3)] * 4),
        (8, LARGE, {"gpus": 2}, [(1, 1)] * 2),
        (2, LARGE, {"gpus": 4}, [(4, 1)]),
        (8, LARGE, {"gpus": 2, "memory": 2**31}, [(2, 1)]),
    ],
)
def test_accelerators_take_their_own_fits_unless_a_batch_needs_them_all(
    monkeypatch, count, cost, machine, shares
):
    placements = placed(monkeypatch, count, cost, **machine)
    assert [(len(each.devices), each.fits) for each in placements] == shares


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/a/b",
            {"a/cpu.max": "50000 100000", "a/b/cpu.max": "max 100000", "a/b/memory.max": "4096"},
        ),
        (
            "2:cpu,cpuacct:/gone\n1:memory:/a",
            {
                "cpu/cpu.cfs_quota_us": "100000\n",
                "cpu/cpu.cfs_period_us": "100000\n",
                "memory/a/memory.limit_in_bytes": "4096",
            },
        ),
    ],
)
def test_control_groups_limit_the_cores_and_memory(tmp_path, monkeypatch, membership, files):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine.os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr(machine, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIP", tmp_path / "membership")
    assert (machine.usable_cores(), machine.usable_memory(jax.devices()[0])) == (1, 4096)


def trained(signals, runtime):
    """Three fits of different sizes and seeds. None trains on the last ten examples."""
    labels = np.array(list("abc") * 20)
    examples, results = ExampleSet.of(list(signals), labels, np.arange(60)), {}
    fits = [
        Fit(
            config=dataclasses.replace(CONFIG, seed=size),
            examples=examples,
            train=np.arange(size),
            finish=lambda result, size=size: results.update({size: result}),
        )
        for size in (20, 35, 50)
    ]
    train_all(fits, runtime)
    return [results[size] for size in (20, 35, 50)]


@pytest.mark.parametrize("name", PLACEMENTS)
def test_placement_changes_no_result_and_shows_no_fit_its_test(name):
    signals = np.random.default_rng(0).normal(size=(60, 20, 6)).astype(np.float32)
    expected = trained(signals, PLACEMENTS["in turn"])
    signals[50:] = 1e6
    for found, alone in zip(trained(signals, PLACEMENTS[name]), expected, strict=True):
        assert [point["step"] for point in found.history] == [p["step"] for p in alone.history]
        assert found.history[-1]["loss"] == pytest.approx(alone.history[-1]["loss"], abs=1e-5)
        for path, array in alone.model.arrays.items():
            np.testing.assert_allclose(found.model.arrays[path], array, atol=1e-5)
    assert not np.allclose(*(each.model.arrays["network/output/kernel"] for each in expected[:2]))


@pytest.mark.parametrize("vectorize", [False, True])
def test_ctrl_c_stops_every_fit_and_each_continues(
    tiny_data, tiny_folds, tmp_path, said, vectorize
):
    def add(self, steps):
        self._done += steps
        if self._done - steps < 9 <= self._done:
            signal.raise_signal(signal.SIGINT)
            time.sleep(0.3)  # These steps take less time than the main thread does to wake.

    runtime = Runtime(vectorize=vectorize)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Progress, "add", add)
            csijax.crossval(tiny_data, tmp_path, CONFIG, runtime=runtime)
    finally:
        signal.signal(signal.SIGINT, before)
    assert "saved step" in said() and not (tmp_path / "results.json").exists()
    csijax.crossval(tiny_data, tmp_path, CONFIG, runtime=runtime)
    assert "continuing from step" in said()
    for fold in range(4):
        np.testing.assert_allclose(
            tiny.weights(tmp_path, fold), tiny.weights(tiny_folds[0], fold), atol=1e-5
        )


def test_seeds_give_the_mean_and_spread_of_separate_runs(tiny_data, tiny_folds, tmp_path):
    both = csijax.crossval(tiny_data, tmp_path, CONFIG, seeds=[0, 5])
    alone = [tiny_folds[1], csijax.crossval(tiny_data, None, dataclasses.replace(CONFIG, seed=5))]
    scores = [results.macro_f1 for results in alone]
    assert scores[0] != scores[1]
    assert [each.macro_f1 for each in both.per_seed.values()] == pytest.approx(scores)
    assert both.macro_f1 == pytest.approx(np.mean(scores)) and both.count == 36
    assert {row["seed"] for row in tiny.predictions(tmp_path)} == {"0", "5"}
    stored = json.loads((tmp_path / "seed_5/fold_0/model/model.json").read_text())
    assert stored["config"]["seed"] == 5


def test_folds_of_different_sizes_learn_through_one_compiled_step(tiny_data):
    config = csijax.load_config("cnn2d")
    imaging, optimizer = dataclasses.replace(config.imaging, size=16), type(config.optimizer)(3e-3)
    config = dataclasses.replace(
        config, epochs=12, batch_size=8, imaging=imaging, optimizer=optimizer
    )
    results = csijax.crossval(tiny_data, None, config, folds=3)
    assert len({fold.history[-1]["step"] for fold in results.folds}) == 2
    assert all(fold.history[-1]["loss"] < fold.history[0]["loss"] / 2 for fold in results.folds)
    assert len(steps_of(Forward(config, (64, 52), 3))._programs) == 1


def test_the_step_that_is_compiled_ahead_is_the_one_that_trains(tiny_data):
    config = dataclasses.replace(CONFIG, batch_size=15)
    forward = Forward(config, (20, 6), 3)
    assert [future.result() for future in compile_ahead(forward, 4, Runtime())] == [None, None]
    ready = dict(steps_of(forward)._programs)
    csijax.crossval(tiny_data, None, config)
    assert steps_of(forward)._programs == ready and len(ready) == 1


def test_only_a_cpu_gets_the_quick_options_and_only_when_asked():
    assert compiling.compiler_options("cpu") == compiling.compiler_options("tpu", quick=True) == {}
    assert compiling.compiler_options("cpu", quick=True)["xla_backend_optimization_level"] == 1


def test_an_option_that_jax_does_not_know_is_left_out(monkeypatch):
    wanted = {"xla_gpu_enable_triton_gemm": False, "xla_gpu_no_such_option": False}
    monkeypatch.setattr(compiling, "GPU_OPTIONS", wanted)
    assert compiling.compiler_options("gpu") == {"xla_gpu_enable_triton_gemm": False}


@pytest.mark.parametrize(
    ("coordinator", "address"),
    [
        ("node1:7000", "[::]:7000"),
        ("127.0.0.1:7000", "127.0.0.1:7000"),
        ("localhost:7000", "localhost:7000"),
        ("[::1]:7000", "[::1]:7000"),
    ],
)
def test_a_coordinator_with_a_name_listens_on_every_interface(coordinator, address):
    assert hosts.bind_address(coordinator) == address
