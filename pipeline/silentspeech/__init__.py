"""Speech recognition from ultrasound images of the tongue and video of the lips.

Each command of `ssi` is a function here. Names are imported when first used, so the import costs nothing.
"""

import lazy_loader

__version__ = "0.4.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
