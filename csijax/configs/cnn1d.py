"""The 1D-CNN of Moshiri et al. (2021): windows of 300 rows that step by 50.

csijax crossval --data DATA --workdir RUN --config cnn1d
"""

from csijax.config import Config, Optimizer
from csijax.models import Cnn1d
from csijax.signals.examples import Windows


def get_config() -> Config:
    return Config(
        examples=Windows(seconds=1.5, step=0.25, rate=200.0, channels=52),
        standardize=True,
        model=Cnn1d(),
        optimizer=Optimizer(learning_rate=1e-4, epsilon=1e-7),
        epochs=300,
        batch_size=64,
    )
