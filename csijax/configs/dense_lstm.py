"""An approximation of the DenseLSTM of Zhang et al., with its eight augmentations.

csijax crossval --data DATA --workdir RUN --config dense_lstm
"""

from csijax.config import Config, Optimizer
from csijax.models import DenseLstm
from csijax.signals.spectrograms import SpectrogramAugmentation, Spectrograms


def get_config() -> Config:
    return Config(
        examples=Spectrograms(),
        augmentation=SpectrogramAugmentation(),
        model=DenseLstm(),
        optimizer=Optimizer(learning_rate=3e-3, schedule="one_cycle"),
        epochs=60,
        batch_size=32,
    )
