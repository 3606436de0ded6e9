"""Networks in Flax NNX, and classical models. Each name is a frozen dataclass of settings."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
