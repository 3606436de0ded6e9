"""ImgFi as Varga (2024) trained it: a recurrence plot of each of 15 subcarriers of one antenna.

csijax train --data DATA --workdir RUN --config imgfi
"""

from csijax.config import Config, Optimizer
from csijax.imaging import Imaging
from csijax.models import ImgFi
from csijax.signals.examples import Series


def get_config() -> Config:
    return Config(
        examples=Series(count=15, length=224, one_antenna=True),
        imaging=Imaging(method="rp", size=224),
        model=ImgFi(),
        precision="auto",
        optimizer=Optimizer(learning_rate=1e-3, decay=0.8, beta2=0.99, epsilon=1e-9),
        epochs=20,
        batch_size=128,
    )
