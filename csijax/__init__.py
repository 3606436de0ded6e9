"""Activity recognition from WiFi channel state information (CSI).

Names load on first use, so that reading a capture never pays for importing JAX.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
