"""Compile for speed on a CPU, and once for inputs of similar size."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, wraps
from threading import RLock
from typing import Any

import jax
from jaxtyping import Array

from egs_ppl.execution.cpu_kernels import optimize_kernels

_CPU_OPTIONS: dict[str, str | int] = {
    # The first pass would remove optimisation barriers before they take effect. The second would split
    # work across cores that are already running other chains.
    "xla_disable_hlo_passes": "cse_barrier_expander,cpu-parallel-task-assigner",
    # That library's reductions are slow over a short axis.
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_prefer_vector_width": 512,
}

TRACING_LOCK = RLock()
"""NumPyro keeps one stack of handlers for all threads, so only one thread at a time may trace a model."""


@cache
def compile_function(function: Callable[..., Any], static_count: int = 1) -> Callable[..., Any]:
    """Return `jax.jit(function)`, optimised for the device. The result cannot be differentiated or nested.

    Args:
        function: Its arguments are positional.
        static_count: The number of leading arguments that are hashed instead of traced.
    """

    @wraps(function)
    def trace(*arguments: Any) -> Any:
        bound = partial(function, *arguments[:static_count])
        with TRACING_LOCK:
            return optimize_kernels(bound)(*arguments[static_count:])

    return jax.jit(trace, static_argnums=range(static_count), compiler_options=_get_compiler_options())


def materialize(values: Array) -> Array:
    """Return `values`, computed once and stored. XLA would otherwise recompute them in each consumer."""
    return jax.lax.optimization_barrier(values)


def round_up_size(size: int, digits: int) -> int:
    """Round up to a multiple of 16 with at most `digits` significant binary digits."""
    multiple = 1 << max(size.bit_length() - digits, 4)
    return size + -size % multiple


@cache
def _get_compiler_options() -> dict[str, str | int]:
    """The options affect only speed, so those that this XLA does not know are omitted."""
    if jax.default_backend() != "cpu":
        return {}
    probe = jax.jit(lambda x: x).lower(0)
    supported = {}
    for name, value in _CPU_OPTIONS.items():
        with suppress(jax.errors.JaxRuntimeError):
            probe.compile({name: value})
            supported[name] = value
    return supported
