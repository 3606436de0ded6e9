"""Files of PyTorch weights: downloading and reading them. No file can run code."""

import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from csijax.errors import InputError

_HUB_FILE = "model.safetensors"
_TORCH_SIGNATURES = (b"PK\x03\x04", b"\x80\x02", b"././@Pax")  # zip, bare pickle, tar
# Where training scripts keep the weights in a checkpoint, and what wrappers add to their names.
_CHECKPOINT_KEYS = ("state_dict", "model_state_dict", "model")
_WRAPPER_PREFIXES = ("module.", "_orig_mod.")


def download_weights(repository: str) -> Path:
    """The weights of a repository on the Hugging Face hub, from the hub's cache if it has them."""
    try:
        import huggingface_hub
    except ImportError as error:
        raise InputError(
            "downloading needs the `pretrained` extra: pip install 'csijax[pretrained]'."
        ) from error
    try:
        return Path(huggingface_hub.hf_hub_download(repository, _HUB_FILE))
    except Exception as error:  # The hub's errors share no base with those of its HTTP client.
        raise InputError(
            f"{_HUB_FILE} of {repository} could not be downloaded from the Hugging Face hub "
            f"({_first_line(error)})."
        ) from error


def read_weights(path: Path) -> dict[str, np.ndarray]:
    """The tensors of a safetensors file, a `torch.save` file or a hub folder, by name."""
    if path.is_dir():
        path /= _HUB_FILE
    try:
        with path.open("rb") as file:
            start = file.read(9)
    except OSError as error:
        raise InputError(f"{path} cannot be opened ({error.strerror}).") from error
    # By content, as the hub's cache and browsers do not keep the suffix.
    if start.endswith(b"{"):
        tensors = _read_safetensors(path)
    elif start.startswith(_TORCH_SIGNATURES):
        tensors = _read_torch(path)
    else:
        raise InputError(
            f"{path} is neither a safetensors nor a PyTorch file. It may be a web page or a "
            "Git LFS pointer that was saved in place of the weights."
        )
    for prefix in _WRAPPER_PREFIXES * 2:  # They nest in either order.
        tensors = {name.removeprefix(prefix): tensor for name, tensor in tensors.items()}
    return tensors


def _read_safetensors(path: Path) -> dict[str, np.ndarray]:
    try:
        return safetensors.numpy.load_file(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is damaged or incomplete ({error}).") from error


def _read_torch(path: Path) -> dict[str, np.ndarray]:
    try:
        import torch
    except ImportError as error:
        raise InputError(
            f"{path} is a PyTorch file, and reading one safely needs PyTorch. "
            "Run pip install torch, or use a .safetensors file."
        ) from error
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            content = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # A cut file raises whatever the unpickler meets first.
        # Not PyTorch's own message, which suggests turning the protection off.
        raise InputError(
            f"{path} cannot be read as plain tensors. It is incomplete, or holds Python objects "
            "(save `model.state_dict()`, not the model), or has PyTorch's early tar format."
        ) from error
    if isinstance(content, Mapping):
        inner = (content.get(key) for key in _CHECKPOINT_KEYS)
        content = next((part for part in inner if isinstance(part, Mapping)), content)
    if not isinstance(content, Mapping) or not all(map(torch.is_tensor, content.values())):
        raise InputError(f"{path} holds no state dict. Save `model.state_dict()` in it.")
    return {str(name): tensor.detach().float().numpy() for name, tensor in content.items()}


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
