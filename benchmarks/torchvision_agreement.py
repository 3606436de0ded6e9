"""Compares the logits of the ImageNet networks with torchvision's and timm's.

    pip install torchvision timm pytest
    python -m benchmarks.torchvision_agreement

Weights reach csijax through files, as a user's do. Exits with 1 if any comparison fails.
"""

import sys
import tempfile
from pathlib import Path

import jax
import numpy as np
import safetensors.torch
import timm
import torch
import torchvision
from flax import nnx

from benchmarks import torch_image_models as twins
from csijax.errors import InputError
from csijax.imaging import Imaging
from csijax.models.pretrained.imagenet import ImageNetArchitecture
from csijax.models.pretrained.torch_weights import copy_weights
from csijax.models.pretrained.weight_files import download_weights, read_weights
from csijax.models.resnet import ResNet18, ResNet50
from csijax.models.shufflenet import ShuffleNet
from csijax.models.vgg import Vgg19
from tests.models import test_imagenet

TOLERANCE = 1e-4  # of the largest logit
NETWORKS = {
    "resnet18": ResNet18,
    "resnet50": ResNet50,
    "vgg19": Vgg19,
    "shufflenet_v2_x0_5": ShuffleNet,
}


def randomized(model: torch.nn.Module) -> torch.nn.Module:
    """Gives biases and normalisation values that differ, so that mixing two up would show."""
    for name, tensor in model.state_dict().items():
        if tensor.ndim == 1:
            positive = name.endswith(("running_var", "weight"))
            tensor.uniform_(*((0.5, 1.5) if positive else (-0.1, 0.1)))
        elif tensor.ndim == 4:
            torch.nn.init.kaiming_normal_(tensor)
    return model.eval()


def csijax_logits(sizes: ImageNetArchitecture, file: Path, images: np.ndarray) -> np.ndarray:
    """Loads the head too, which fine-tuning leaves out."""
    network = nnx.eval_shape(lambda: sizes.build(images.shape[1:], 1000, nnx.Rngs(0)))
    copy_weights(read_weights(file), network)
    network.eval()
    graph, state, unused = nnx.split(network, (nnx.Param, nnx.BatchStat), ...)
    return jax.jit(lambda state, x: nnx.merge(graph, state, unused)(x))(state, images)


def agrees(title: str, logits: np.ndarray, expected: torch.Tensor) -> bool:
    difference = np.abs(np.asarray(logits) - expected.numpy()).max() / float(expected.abs().max())
    print(f"{title:60} {difference:.1e}", flush=True)
    return bool(difference < TOLERANCE)


@torch.no_grad()
def compare(folder: Path) -> list[bool]:
    images = np.array(Imaging()(np.random.default_rng(0).normal(size=(2, 224, 1)).cumsum(1)))
    pixels = torch.from_numpy(images).permute(0, 3, 1, 2)
    results = []
    for name, kind in NETWORKS.items():
        published = torchvision.models.get_model_weights(name).IMAGENET1K_V1
        results.append(published.url.endswith(f"/{kind.torchvision_file}"))
        preset = published.transforms()
        model = randomized(torchvision.models.get_model(name))
        expected = model(torchvision.transforms.Normalize(preset.mean, preset.std)(pixels))
        torch.save(model.state_dict(), folder / "weights.pth")
        logits = csijax_logits(kind(), folder / "weights.pth", images)
        results.append(agrees(f"{name}: torchvision, random weights", logits, expected))
        twin = getattr(twins, kind.__name__)(1000).eval()
        twin.load_state_dict(model.state_dict())
        results.append(agrees("  and the twin in torch_image_models", twin(pixels), expected))

    for kind in (ResNet18, ResNet50):
        model = timm.create_model(f"hf-hub:{kind.repository}", pretrained=True).eval()
        preset = model.pretrained_cfg
        expected = model(torchvision.transforms.Normalize(preset["mean"], preset["std"])(pixels))
        logits = csijax_logits(kind(), download_weights(kind.repository), images)
        results.append(agrees(f"{kind.repository}: timm, ImageNet weights", logits, expected))

    model = randomized(timm.create_model("vgg19"))
    safetensors.torch.save_file(model.state_dict(), folder / "timm.safetensors")
    sizes = Vgg19(hidden=1, weights=str(folder / "timm.safetensors"))
    network = nnx.eval_shape(lambda: sizes.build(images.shape[1:], 1, nnx.Rngs(0)))
    sizes.load_pretrained(network)
    features = nnx.jit(lambda layers, x: layers(x))(network.features, images)
    expected = model.forward_features(pixels).permute(0, 2, 3, 1)
    results.append(agrees("vgg19: timm, random weights, features only", features, expected))
    return results


@torch.no_grad()
def check_recorded_logits() -> list[bool]:
    """The tests run without PyTorch, on logits that were recorded from it."""
    results = []
    for sizes, recorded in test_imagenet.PYTORCH_LOGITS.items():
        name = type(sizes).__name__
        options = {k: v for k, v in vars(sizes).items() if k not in ("weights", "dropout")}
        twin = getattr(twins, name)(len(recorded), **options).eval()
        tensors = test_imagenet.state_dict(sizes)
        twin.load_state_dict({key: torch.tensor(array) for key, array in tensors.items()})
        expected = twin(torch.tensor(test_imagenet.IMAGE).permute(0, 3, 1, 2))[0]
        results.append(agrees(f"{name}: the logits in the tests", np.array(recorded), expected))
    return results


def check_files(file: Path) -> list[bool]:
    """Files are read in the ways that people save them, or refused with the cause."""
    bias = torch.nn.Parameter(torch.rand(99))
    checkpoint = {"model": "resnet18", "model_state_dict": {"_orig_mod.module.bias": bias}}
    results = []
    for title, content, is_zip in (
        ("a state dict from before PyTorch 1.6", {"bias": bias}, False),
        ("a checkpoint of a wrapped model", checkpoint, True),
    ):
        torch.save(content, file, _use_new_zipfile_serialization=is_zip)
        results.append(agrees(title, read_weights(file)["bias"], bias.detach()))
    file.write_bytes(file.read_bytes()[:-99])
    results.append(is_refused(file, "incomplete"))
    for content, cause in ((torch.nn.Linear(2, 2), "Python objects"), ([bias], "no state dict")):
        torch.save(content, file)
        results.append(is_refused(file, cause))
    return results


def is_refused(file: Path, cause: str) -> bool:
    try:
        read_weights(file)
    except InputError as error:
        print(f"refused: {error}")
        return cause in str(error)
    return False


if __name__ == "__main__":
    torch.manual_seed(0)
    print(f"torchvision {torchvision.__version__}, timm {timm.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        results = check_recorded_logits() + check_files(Path(folder, "saved.pth"))
        results += compare(Path(folder))
    sys.exit(0 if all(results) else "Some results differ.")
