"""An approximation of the twin network on Gabor features, a baseline of Moshiri et al. (2021).

csijax crossval --data DATA --workdir RUN --config gabor_fc
"""

from csijax.config import Config, Optimizer
from csijax.models import TwinFc
from csijax.signals.gabor import Gabor


def get_config() -> Config:
    return Config(
        examples=Gabor(),
        standardize=True,
        model=TwinFc(),
        optimizer=Optimizer(learning_rate=1e-3, schedule="one_cycle"),
        epochs=100,
        batch_size=32,
    )
