"""The hidden Markov models of Yousefi et al., on STFT and wavelets. Needs the `classical` extra.

csijax crossval --data DATA --workdir RUN --config hmm
"""

from csijax.config import Config
from csijax.models import Hmm
from csijax.signals.examples import Windows


def get_config() -> Config:
    return Config(
        examples=Windows(seconds=2.0, step=0.25, rate=100.0, channels=52),
        model=Hmm(),
    )
