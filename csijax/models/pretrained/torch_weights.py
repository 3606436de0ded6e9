"""From a PyTorch state dict to the variables of a network whose layers have the same names."""

from collections.abc import Mapping

import jax
import numpy as np
from flax import nnx

from csijax.errors import InputError

_TORCH_NAMES = {
    "kernel": "weight",
    "scale": "weight",
    "bias": "bias",
    "mean": "running_mean",
    "var": "running_var",
}
_COUNTER = ".num_batches_tracked"


def torch_variables(network: nnx.Module) -> dict[str, nnx.Variable]:
    """A network's parameters and batch statistics, by their names in a state dict."""
    state = nnx.to_flat_state(nnx.state(network, (nnx.Param, nnx.BatchStat)))
    named = {tuple(map(str, path)): variable for path, variable in state}
    return {
        ".".join([*(part for part in path if part != "layers"), _TORCH_NAMES[kind]]): variable
        for (*path, kind), variable in named.items()
    }


def copy_weights(
    tensors: Mapping[str, np.ndarray], network: nnx.Module, except_for: tuple[str, ...] = ()
) -> None:
    """Overwrites the network's variables, all or none.

    Args:
        tensors: a state dict, with exactly the network's layers. A larger network's is refused,
            though it may have every name that a smaller one needs.
        network: is changed in place.
        except_for: names that start with one of these are left out on both sides.
    """
    variables = {
        name: variable
        for name, variable in torch_variables(network).items()
        if not name.startswith(except_for)
    }
    given = {n for n in tensors if not n.startswith(except_for) and not n.endswith(_COUNTER)}
    if missing := sorted(variables.keys() - given):
        raise InputError(f"they are another network's: {_some(missing)} missing.")
    if surplus := sorted(given - variables.keys()):
        raise InputError(f"they are another network's: {_some(surplus)} left over.")
    arrays = {name: _flax_layout(np.asarray(tensors[name], np.float32)) for name in variables}
    for name, array in arrays.items():
        if array.shape != variables[name].shape:
            raise InputError(
                f"they are for other sizes: {name} has shape {array.shape} in Flax's order, "
                f"and the network needs {variables[name].shape}."
            )
        if not np.isfinite(array).all():
            raise InputError(f"{name} holds NaN or infinite values.")
    for name, array in arrays.items():
        variables[name].set_value(jax.device_put(array))


def _flax_layout(tensor: np.ndarray) -> np.ndarray:
    """(out, in, height, width) → (height, width, in, out), and (out, in) → (in, out)."""
    return tensor.transpose(2, 3, 1, 0) if tensor.ndim == 4 else tensor.T


def _some(names: list[str]) -> str:
    return f"{names[0]} is" if len(names) == 1 else f"{names[0]} and {len(names) - 1} more are"
