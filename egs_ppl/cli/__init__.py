"""The `egs` command, which only parses arguments and prints.

Commands reach the library through lazily loaded packages (`egs`, `analysis`, `reports` and `cli.inputs`), so
`egs --help` imports neither pandas nor JAX.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
