import dataclasses
import sys
import types
import zlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy
from flax import nnx

from csijax.config import Config
from csijax.errors import InputError
from csijax.imaging import Imaging
from csijax.models.layers import accelerator_layers
from csijax.models.layers.depthwise import depthwise_convolve
from csijax.models.pretrained.imagenet import normalize_rgb
from csijax.models.pretrained.torch_weights import copy_weights, torch_variables
from csijax.models.pretrained.weight_files import read_weights
from csijax.models.resnet import ResNet18, ResNet50
from csijax.models.shufflenet import ShuffleNet
from csijax.models.vgg import Vgg19
from csijax.signals.examples import Series
from csijax.training.step import Steps

IMAGE = np.random.default_rng(0).random((1, 36, 28, 3), np.float32)
# Small networks, and the logits that PyTorch gives them on `IMAGE` with `state_dict`'s weights.
# benchmarks/torchvision_agreement.py checks these figures, and the reading of PyTorch's files.
PYTORCH_LOGITS = {
    ResNet18(depths=(1, 1), width=4): [-3.18211, 1.51104, -0.86253],
    ResNet50(depths=(2, 1), width=4): [19.07893, -16.77267, -12.28626],
    Vgg19(depths=(2, 1), width=4, hidden=8): [-1.0073, 1.62441, 1.85357],
    ShuffleNet(depths=(2,), widths=(4, 12, 16)): [3.17603, 2.34239, 1.53868],
}
SMALL = ResNet18(depths=(1, 1), width=4)


def quickly_compiled(function):
    return jax.jit(function, compiler_options={"xla_backend_optimization_level": 0})


def blank(sizes, classes=3, shape=IMAGE.shape[1:]):
    """A network of zeros, made without compiling."""
    network = nnx.eval_shape(lambda: sizes.build(shape, classes, nnx.Rngs(0)))
    for variable in torch_variables(network).values():
        variable.set_value(np.zeros(variable.shape, np.float32))
    return network


def state_dict(sizes, classes=3):
    """Weights in PyTorch's layout. Each tensor's values depend on its name alone."""
    tensors = {}
    for name, variable in torch_variables(blank(sizes, classes)).items():
        random, shape = np.random.default_rng(zlib.crc32(name.encode())), variable.shape
        if len(shape) > 1:
            values = random.normal(0, (2 / np.prod(shape[:-1])) ** 0.5, (*shape[::-1],))
        elif name.endswith(("weight", "running_var")):
            values = random.uniform(0.5, 1.5, shape)
        else:
            values = random.normal(0, 0.1, shape)
        tensors[name] = np.float32(values)
    return tensors


def saved(tensors, folder):
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
    return folder / "model.safetensors"


def loaded(weights, sizes=SMALL, **options):
    network = blank(sizes, **options)
    dataclasses.replace(sizes, weights=weights).load_pretrained(network)
    return {name: np.asarray(v.get_value()) for name, v in torch_variables(network).items()}


@pytest.fixture(scope="module")
def tensors():
    return state_dict(SMALL, classes=10)


@pytest.mark.parametrize("sizes", PYTORCH_LOGITS, ids=lambda sizes: type(sizes).__name__)
@pytest.mark.parametrize("as_accelerator", [False, True])
def test_logits_equal_those_recorded_from_pytorch(sizes, as_accelerator):
    network = blank(sizes)
    copy_weights(state_dict(sizes), network)
    network.eval()
    graph, state, unused = nnx.split(network, (nnx.Param, nnx.BatchStat), ...)
    with accelerator_layers(as_accelerator):
        logits = quickly_compiled(lambda state, x: nnx.merge(graph, state, unused)(x))(state, IMAGE)
    np.testing.assert_allclose(logits[0], PYTORCH_LOGITS[sizes], atol=1e-4)


@pytest.mark.parametrize("stride", [1, 2])
def test_depthwise_convolution_and_its_gradients_equal_xlas(stride):
    random = np.random.default_rng(stride)
    x, kernel = (np.float32(random.normal(size=shape)) for shape in [(2, 5, 6, 4), (3, 3, 1, 4)])

    def xla(x, kernel, stride):
        layouts = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(
            x, kernel, (stride,) * 2, [(1, 1)] * 2, None, None, layouts, feature_group_count=4
        )

    def results(convolve):
        y, pull_back = jax.vjp(lambda x, kernel: convolve(x, kernel, stride), x, kernel)
        return y, *pull_back(jnp.sin(y))

    ours, theirs = quickly_compiled(lambda: (results(depthwise_convolve), results(xla)))()
    for array, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(array, expected, atol=1e-4)


def test_only_rgb_is_normalised_and_it_keeps_its_precision():
    grey = np.ones((1, 2, 2, 1), np.float32)
    assert normalize_rgb(grey) is grey
    assert jax.eval_shape(normalize_rgb, IMAGE.astype(jnp.bfloat16)).dtype == jnp.bfloat16


def test_fine_tuning_loads_all_but_the_head(tensors, tmp_path):
    arrays = loaded(saved(tensors, tmp_path))
    assert {name for name, array in arrays.items() if not array.any()} == {"fc.weight", "fc.bias"}
    np.testing.assert_array_equal(arrays["bn1.running_var"], tensors["bn1.running_var"])
    assert arrays["conv1.weight"][5, 6, 2, 3] == tensors["conv1.weight"][3, 2, 5, 6]


def test_training_starts_from_the_weights_and_their_batch_statistics(tensors, tmp_path):
    sizes = dataclasses.replace(SMALL, weights=saved(tensors, tmp_path))
    steps = Steps(Config(examples=Series(), imaging=Imaging(size=8), model=sizes), (8, 1), 3)
    state = steps.with_pretrained(jax.eval_shape(steps.start, 0, *np.ones((2, 1), np.float32)))
    np.testing.assert_array_equal(state.weights["network"]["bn1"]["scale"], tensors["bn1.weight"])
    np.testing.assert_array_equal(
        state.buffers["network"]["bn1"]["mean"], tensors["bn1.running_mean"]
    )


@pytest.mark.parametrize("head", ["classifier.0", "pre_logits.fc1", "head.fc"])
def test_vgg_takes_the_convolutions_whatever_the_head_and_the_image_size(head, tmp_path):
    sizes = Vgg19(depths=(1, 1), width=4, hidden=8)
    tensors = {k.replace("classifier.0", head): v for k, v in state_dict(sizes).items()}
    arrays = loaded(saved(tensors, tmp_path), sizes, shape=(8, 8, 3))
    assert all(array.any() == name.startswith("features.") for name, array in arrays.items())


def test_random_weights_load_nothing():
    assert not any(array.any() for array in loaded("random").values())


@pytest.mark.parametrize(
    ("weights", "repository"),
    [("imagenet", "timm/resnet18.a1_in1k"), ("hf-hub:someone/resnet", "someone/resnet")],
)
def test_the_hub_is_asked_by_name(weights, repository, tensors, tmp_path, monkeypatch):
    files = {(repository, "model.safetensors"): saved(tensors, tmp_path).rename(tmp_path / "blob")}
    hub = types.SimpleNamespace(hf_hub_download=lambda *name: str(files[name]))
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    np.testing.assert_array_equal(loaded(weights)["bn1.bias"], tensors["bn1.bias"])


def test_weights_that_cannot_be_had_stop_the_run_with_both_remedies(monkeypatch):
    def offline(*name):
        raise OSError("No network.\nMore.")

    remedies = r".*\n.*download https://download.pytorch.org/models/.*\n.*weights='random'"
    with pytest.raises(InputError, match=f"no official copy{remedies}"):
        loaded("imagenet", ShuffleNet(depths=(1,), widths=(2, 2, 2)))
    with pytest.raises(InputError, match=f"absent.pth cannot be opened{remedies}"):
        loaded("absent.pth")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=f"`pretrained` extra{remedies}"):
        loaded("imagenet")
    hub = types.SimpleNamespace(hf_hub_download=offline)
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    with pytest.raises(InputError, match=rf"could not be downloaded.*\(No network\){remedies}"):
        loaded("imagenet")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (ResNet18(depths=(1,), width=4), "layer2.* missing"),
        (ResNet18(depths=(2, 1), width=4), r"layer1\.1\..* left over"),
        (ResNet18(depths=(1, 1), width=2), "other sizes"),
    ],
)
def test_another_networks_weights_are_refused(other, message, tmp_path):
    with pytest.raises(InputError, match=message):
        loaded(saved(state_dict(other), tmp_path))


def test_weights_with_nan_change_nothing(tensors):
    network = blank(SMALL, classes=10)
    with pytest.raises(InputError, match=r"layer2\.0\.bn2\.bias holds NaN"):
        copy_weights({**tensors, "layer2.0.bn2.bias": np.full(8, np.nan)}, network)
    assert not any(variable.get_value().any() for variable in torch_variables(network).values())


def test_a_hub_folder_in_half_precision_is_read(tensors, tmp_path):
    saved({name: array.astype(jnp.bfloat16) for name, array in tensors.items()}, tmp_path)
    bias = loaded(tmp_path)["bn1.bias"]
    assert bias.dtype == np.float32
    np.testing.assert_allclose(bias, tensors["bn1.bias"], rtol=2**-8)


def test_files_that_cannot_be_read_are_named_with_the_cause(tensors, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    for content, cause in [
        (saved(tensors, tmp_path).read_bytes()[:-4], "damaged or incomplete"),
        (b"<!DOCTYPE html>", "a web page"),
        (b"", "neither a safetensors nor a PyTorch file"),
        (b"PK\x03\x04" + bytes(20), "needs PyTorch"),
    ]:
        (tmp_path / "weights").write_bytes(content)
        with pytest.raises(InputError, match=f"weights .*{cause}"):
            read_weights(tmp_path / "weights")
