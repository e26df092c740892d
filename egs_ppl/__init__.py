"""Experience-Guided Search as a probabilistic program.

`__init__.pyi` lists the public names. Each is imported on first use, so `egs --help` and `read_trials` do not
import JAX.
"""

from importlib.metadata import version

import lazy_loader

# This import hashes the source, so that the result store detects any later edit.
import egs_ppl.utils.software  # noqa: F401

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = version("egs-ppl")
