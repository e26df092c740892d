"""The HMC kernel and its correction, on Neal's funnel: v ~ Normal(0, 1.5) and x ~ Normal(0, exp(v))."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from egs_ppl.mcmc.hmc import HMCState, HMCTuning, PhasePoint, build_hmc_kernel, integrate_trajectory
from egs_ppl.mcmc.surrogate import CorrectedState, build_corrected_kernel

CHAIN_COUNT = 16
DRAW_COUNT = 2000


def evaluate_funnel(position):
    def compute_potential(position):
        v, x = position
        return v**2 / 4.5 + v + (x * jnp.exp(-v)) ** 2 / 2

    return HMCState(position, *jax.value_and_grad(compute_potential)(position))


def scan_chains(kernel, state):
    """Run the kernel under `scan` and `vmap`, and return all states and infos."""

    def step(state, key):
        state, info = kernel(key, state)
        return state, (state, info)

    keys = jax.random.split(jax.random.key(0), (CHAIN_COUNT, DRAW_COUNT))
    return jax.vmap(lambda keys: jax.lax.scan(step, state, keys)[1])(keys)


@jax.jit
def run_funnel(retry_threshold):
    kernel = build_hmc_kernel(evaluate_funnel, HMCTuning(0.6, 4.0, retry_threshold))
    return scan_chains(kernel, evaluate_funnel(jnp.zeros(2)))


@cache
def sample_funnel(retry_threshold):
    states, infos = jax.device_get(run_funnel(retry_threshold))
    return states.position[..., 0], infos


def test_hmc_kernel_with_retry_reaches_funnel_neck():
    with_retry, _ = sample_funnel(8.0)
    without_retry, _ = sample_funnel(np.inf)
    assert (with_retry > 0).mean() == pytest.approx(0.5, abs=0.04)
    assert (with_retry < -2).mean() == pytest.approx(0.091, abs=0.02)
    assert (without_retry < -2).mean() < 0.06


def test_hmc_kernel_info_includes_retries():
    draws, infos = sample_funnel(8.0)
    has_moved = np.diff(draws, prepend=0) != 0
    acceptance_rates = np.exp(np.minimum(infos.log_acceptance_ratio, 0))
    assert acceptance_rates[infos.is_retried].mean() == pytest.approx(
        has_moved[infos.is_retried].mean(), abs=0.02
    )
    assert infos.is_retry_rejected.sum() > 10
    assert not (has_moved | infos.is_divergent)[infos.is_retry_rejected].any()


def test_hmc_kernel_has_one_call_site_and_counts_its_evaluations():
    traces = []
    evaluations = []

    def evaluate(position):
        traces.append(position)
        jax.debug.callback(evaluations.append, position)
        return evaluate_funnel(position)

    kernel = jax.jit(build_hmc_kernel(evaluate, HMCTuning(0.6, 4.0, 1e-6)))
    _, info = kernel(jax.random.key(0), jax.jit(evaluate_funnel)(np.ones(2)))
    assert info.is_retried
    jax.effects_barrier()
    assert len(traces) == 1
    assert len(evaluations) == info.step_count


def test_integrate_trajectory_is_reversible_and_conserves_energy():
    @jax.jit
    def integrate_forward_and_back(position, momentum):
        start = PhasePoint(evaluate_funnel(position), momentum)
        end, _ = integrate_trajectory(evaluate_funnel, start, 0.01, 150)
        restored, _ = integrate_trajectory(evaluate_funnel, end._replace(momentum=-end.momentum), 0.01, 150)
        return end.state.position, end.energy - start.energy, restored.state.position

    end, energy_error, restored = jax.device_get(integrate_forward_and_back(np.ones(2), np.ones(2)))
    assert np.abs(end - 1).max() > 1
    assert abs(energy_error) < 1e-4
    np.testing.assert_allclose(restored, 1, atol=1e-10)


def test_corrected_kernel_follows_exact_density():
    """The correction multiplies the density of v by Normal(1, 1.5)."""

    def compute_log_correction(state):
        return -((state.position[0] - 1) ** 2) / 4.5

    @jax.jit
    def run():
        propose = build_hmc_kernel(evaluate_funnel, HMCTuning(0.4, 6.0, 8.0, is_adjusted=False))
        start = evaluate_funnel(jnp.zeros(2))
        kernel = build_corrected_kernel(propose, compute_log_correction)
        return scan_chains(kernel, CorrectedState(start, compute_log_correction(start)))[0].state.position

    draws = np.asarray(run())[..., 0]
    assert (draws.mean(), draws.std()) == pytest.approx((0.5, 1.5 / 2**0.5), abs=0.05)
