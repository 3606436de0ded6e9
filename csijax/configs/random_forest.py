"""The random forest of Yousefi et al., on PCA and STFT features. Needs the `classical` extra.

csijax crossval --data DATA --workdir RUN --config random_forest
"""

from csijax.config import Config
from csijax.models import RandomForest
from csijax.signals.examples import Windows


def get_config() -> Config:
    return Config(
        examples=Windows(seconds=2.0, step=0.25, rate=100.0, channels=52),
        model=RandomForest(),
    )
