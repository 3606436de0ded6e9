"""The default recipe's model: small convolutional networks and a ridge regression, which vote."""

import dataclasses
import functools
from typing import TYPE_CHECKING

import numpy as np

from csijax.errors import (
    InputError,
    require_not_negative,
    require_positive,
    require_share,
)
from csijax.models.architecture import check_series_shape

if TYPE_CHECKING:
    from flax import nnx

    from csijax.models.kernel_ridge import Rows
    from csijax.models.motion_ensemble import Ensemble


@dataclasses.dataclass(frozen=True)
class MotionNet:
    """The members of the vote, and their sizes.

    Attributes:
        kernels: One network for each entry: the frames that its convolutions see.
        width: Channels of each layer. The last has twice as many.
        depth: Convolutions, each of which halves the length until about 8 frames are left.
        dropout: The share dropped before the output.
        random_kernels: Of a ridge regression that joins the vote, for each of its 8 time scales.
            With 0 there is none.
    """

    kernels: tuple[int, ...] = (3, 5, 7)
    width: int = 48
    depth: int = 3
    dropout: float = 0.2
    random_kernels: int = 0

    def __post_init__(self) -> None:
        require_positive(self, "width", "depth")
        if not self.kernels or not all(isinstance(k, int) and k > 0 for k in self.kernels):
            raise InputError(f"kernels must be whole numbers above 0, not {self.kernels}.")
        require_share(self, "dropout")
        require_not_negative(self, "random_kernels")

    def build(
        self, input_shape: tuple[int, ...], num_classes: int, rngs: "nnx.Rngs"
    ) -> "nnx.Module":
        from csijax.models.kernel_ridge import KernelRidge
        from csijax.models.motion_ensemble import Ensemble, Member

        check_series_shape("MotionNet", input_shape)
        members = [
            Member(self, kernel, input_shape[-1], num_classes, rngs) for kernel in self.kernels
        ]
        if not self.random_kernels:
            return Ensemble(members)
        learnt = sum(member.output.in_features for member in members)
        ridge = KernelRidge(input_shape[-1], self.random_kernels, learnt, num_classes)
        return Ensemble(members, ridge)

    def fit_closed_form(
        self, network: "Ensemble", inputs: "Rows", classes: np.ndarray, seed: int
    ) -> None:
        from flax import nnx

        from csijax.models.motion_ensemble import Ensemble, embed_members

        if network.ridge is not None:
            network.eval()
            embed = functools.partial(embed_members, *nnx.split(Ensemble(list(network.members))))
            network.ridge.fit(inputs, embed, classes, seed)
