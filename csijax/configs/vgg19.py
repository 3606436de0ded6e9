"""VGG19 on the images and schedule of `imgfi`, fine-tuned from ImageNet as in Varga (2024).

csijax train --data DATA --workdir RUN --config vgg19

--config.model.weights=random trains from scratch.
"""

import dataclasses

from csijax.config import Config
from csijax.configs import imgfi
from csijax.models import Vgg19


def get_config() -> Config:
    return dataclasses.replace(imgfi.get_config(), model=Vgg19(weights="imagenet"))
