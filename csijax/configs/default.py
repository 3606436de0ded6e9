"""The recipe for people whom the model has never seen. docs/training.md explains it.

csijax crossval --data DATA --workdir RUN
"""

from csijax.config import Config, Optimizer
from csijax.models.motion_net import MotionNet
from csijax.signals.augmentation import Augmentation
from csijax.signals.features import Motion


def get_config() -> Config:
    return Config(
        examples=Motion(centering=0.6, repair=True, roots=True, views=5),
        standardize=True,
        augmentation=Augmentation(
            shift=0.06, stretch=0.15, warp=0.03, level_shift=0.4, noise=0.4, channel_dropout=0.05
        ),
        model=MotionNet(random_kernels=48),
        optimizer=Optimizer(
            method="muon", learning_rate=0.025, schedule="one_cycle", beta2=0.99, weight_decay=0.15
        ),
        label_smoothing=0.1,
        batch_size=72,
        min_epochs=5,
        min_steps=500,
    )
