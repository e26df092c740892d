"""Compile test functions on small arrays, for which optimising takes longer than running."""

from functools import partial

import jax

jit_unoptimized = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
