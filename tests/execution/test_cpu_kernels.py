"""`optimize_kernels` must change the compiled program, and none of its results."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from egs_ppl.equations.learning.bernoulli import run_window_filter
from egs_ppl.execution.compilation import compile_function
from egs_ppl.execution.cpu_kernels import mark_array_code, mark_kernel, optimize_kernels
from tests.compilation import jit_unoptimized

KERNEL_ATTRIBUTE = "xla_cpu_small_call"
ROWS = np.random.default_rng(0).uniform(0.5, 1.5, (5, 8, 3, 16))
WEIGHTS = np.linspace(-1, 1, 16)


def reduce_row(weights, row):
    """An expensive intermediate array with several consumers, and every kind of rewritten reduction."""
    terms = jnp.log1p(jnp.exp(weights * row)) / row
    short_sum = terms.sum(1).max(0)
    long_sum = (terms**2).sum((0, 1))
    integer_sum = (row > 1).sum((0, 1))
    return short_sum + long_sum * terms.min((0, 1)) + integer_sum + terms.sum(-1).mean()


def scan_rows(weights, rows):
    def step(state, row):
        state = jnp.tanh(0.5 * state + 0.01 * reduce_row(weights, row))
        return state, state

    return jax.lax.scan(step, jnp.zeros_like(weights), rows)[1]


PROGRAMS = {
    "kernel": lambda mark, weights, rows: mark(scan_rows)(weights, rows),
    "unused argument": lambda mark, weights, rows: mark(lambda x, _: jnp.cumsum(x**2))(weights, rows),
    "inside a loop": lambda mark, weights, rows: jax.lax.map(
        lambda row: mark(reduce_row)(weights, row), rows
    ),
}


@pytest.mark.parametrize(
    ("name", "mark"), [*((name, mark_kernel) for name in PROGRAMS), ("kernel", mark_array_code)]
)
def test_optimize_kernels_preserves_values_and_gradients(name, mark, float64):
    def differentiate(mark):
        return jax.value_and_grad(lambda *arrays: jnp.sin(PROGRAMS[name](mark, *arrays)).sum(), (0, 1))

    expected = jit_unoptimized(differentiate(lambda function: function))(WEIGHTS, ROWS)
    lowered = compile_function(differentiate(mark), 0).lower(WEIGHTS, ROWS)
    assert (KERNEL_ATTRIBUTE in lowered.as_text()) == (mark is mark_kernel)
    actual = lowered.compile()(WEIGHTS, ROWS)
    jax.tree.map(lambda *pair: assert_allclose(*pair, rtol=1e-10, atol=1e-13), actual, expected)


def test_optimize_kernels_replaces_reductions_only_in_marked_code():
    def lower_sum(mark):
        return jax.jit(optimize_kernels(mark(lambda rows: rows.sum(0)))).lower(ROWS).as_text()

    assert "stablehlo.reduce" in lower_sum(lambda function: function)
    assert "stablehlo.reduce" not in lower_sum(mark_array_code)


@pytest.mark.parametrize(("backend", "has_attribute"), [("cpu", True), ("gpu", False)])
def test_optimize_kernels_sets_the_attribute_only_on_a_cpu(backend, has_attribute, monkeypatch, float64):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    run_filter = mark_kernel(lambda spikes: run_window_filter(16, spikes, 1.0, 1.0, 0.1))
    lowered = jax.jit(optimize_kernels(run_filter)).lower(np.zeros(16, bool))
    assert (KERNEL_ATTRIBUTE in lowered.as_text()) == has_attribute
