"""What the networks do differently on a GPU or TPU, as far as a CPU can tell."""

import dataclasses
import subprocess
import sys
from types import SimpleNamespace

import jax
import numpy as np
import pytest

import csijax
from csijax.config.overrides import with_changes
from csijax.models.layers import accelerator_layers
from csijax.training.batches import Batch
from csijax.training.placement import Placement
from csijax.training.step import Steps, Timetable

IMAGE_CONFIGS = ["imgfi", "resnet18", "resnet50", "shufflenet", "vgg19"]
QUICKLY = {"xla_backend_optimization_level": 0}
SMALL = {
    "imgfi": {"model.widths": (4, 8)},
    "resnet18": {"model.depths": (1,), "model.width": 4},
    "shufflenet": {"model.depths": (1,), "model.widths": (4, 8, 8)},
}


def small(name):
    changes = {"imaging.size": 16, "examples.length": 16, "examples.count": 2, "batch_size": 6}
    return with_changes(csijax.load_config(name), changes | SMALL[name])


@pytest.mark.parametrize(
    ("device", "expected"),
    [
        (SimpleNamespace(platform="cpu"), "float32"),
        (SimpleNamespace(platform="tpu"), "bfloat16"),
        (SimpleNamespace(platform="gpu", compute_capability="7.5"), "float32"),
        (SimpleNamespace(platform="gpu", compute_capability="9.0"), "bfloat16"),
        (SimpleNamespace(platform="gpu", compute_capability="10.0"), "bfloat16"),
        (SimpleNamespace(platform="gpu", compute_capability="gfx90a"), "bfloat16"),
    ],
)
def test_only_the_image_networks_precision_depends_on_the_device(monkeypatch, device, expected):
    monkeypatch.setattr(jax, "local_devices", lambda: [device])
    assert {csijax.load_config(name).resolved().precision for name in IMAGE_CONFIGS} == {expected}
    assert csijax.load_config("default").resolved().precision == "float32"


def test_loading_a_config_starts_no_backend():
    code = f"import csijax; [csijax.load_config(name) for name in {IMAGE_CONFIGS}]"
    setup = "import jax; jax.config.update('jax_platforms', 'none'); "  # starting one would fail
    subprocess.run([sys.executable, "-c", setup + code], check=True)


def test_a_run_stores_the_precision_that_it_used_and_resumes_under_either_name(tiny_data, tmp_path):
    config = dataclasses.replace(small("imgfi"), max_steps=1)
    results = csijax.crossval(tiny_data, tmp_path, config=config, fold=0)
    assert results["config"]["precision"] == "float32"
    assert '"auto"' not in (tmp_path / "fold_0/model/model.json").read_text()
    explicit = dataclasses.replace(config, precision="float32")
    assert (
        csijax.crossval(tiny_data, tmp_path, config=explicit, fold=0).macro_f1 == results.macro_f1
    )


def test_fits_of_a_blstm_lower_together_with_one_loop_each_way_for_both_directions():
    steps = Steps(with_changes(csijax.load_config("blstm_attention"), {"batch_size": 2}), (5, 3), 3)
    with accelerator_layers(True):
        lowered = steps.lower(Placement(tuple(jax.devices()[:1]), fits=2), ("cuda", "tpu"))
    loops = [line for line in lowered.as_text().splitlines() if "stablehlo.while" in line]
    assert sum("x5x2x800xf32" in line for line in loops) == 2


@pytest.mark.parametrize("name", SMALL)
def test_fits_of_an_image_network_lower_together_for_gpu_and_tpu(name):
    steps = Steps(dataclasses.replace(small(name), precision="bfloat16"), (16, 1), 3)
    placement = Placement(tuple(jax.devices()[:1]), fits=2, steps_per_dispatch=2)
    text = steps.lower(placement, ("cuda", "tpu")).as_text()
    convolutions = [line for line in text.splitlines() if "stablehlo.convolution" in line]
    assert convolutions
    assert all(line.endswith("bf16>") for line in convolutions)
    assert "select_and_scatter" not in text


def test_the_accelerators_layers_give_fits_under_vmap_the_gradients_of_the_cpus():
    steps, random = Steps(small("imgfi").resolved(), (16, 1), 3), np.random.default_rng(0)
    start = jax.jit(jax.vmap(steps.start, (0, None, None)), compiler_options=QUICKLY)
    states = start(np.arange(2), np.zeros(1), np.ones(1))
    batches = Batch(random.normal(size=(2, 6, 16, 1)), random.integers(3, size=(2, 6)))
    update = jax.jit(jax.vmap(steps.update, (0, 0, None)), compiler_options=QUICKLY)
    on_cpu = update(states, batches, Timetable(10, 2.0))
    with accelerator_layers(True):
        forced = update(states, batches, Timetable(10, 2.0))
    for ours, expected in zip(
        *(jax.tree.leaves(state.optimizer) for state in (forced, on_cpu)), strict=True
    ):
        np.testing.assert_allclose(ours, expected, atol=1e-5)
