"""Studies that use many fits or simulations. They return records; `reports` turns those into output."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
