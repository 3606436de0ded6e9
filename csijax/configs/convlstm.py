"""The ConvLSTM of Forbes et al., a baseline of Moshiri et al. (2021): windows of 100 rows.

csijax crossval --data DATA --workdir RUN --config convlstm
"""

from csijax.config import Config, Optimizer
from csijax.models import ConvLstm
from csijax.signals.examples import Windows


def get_config() -> Config:
    return Config(
        examples=Windows(seconds=1.0, step=0.25, rate=100.0, channels=52),
        standardize=True,
        model=ConvLstm(),
        optimizer=Optimizer(learning_rate=1e-4, epsilon=1e-7),
        epochs=60,
        batch_size=64,
    )
