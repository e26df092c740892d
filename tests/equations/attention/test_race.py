import jax
import jax.numpy as jnp
import numpy as np
import pytest

from egs_ppl.equations.attention.race import (
    RaceWeights,
    Singleton,
    compute_parallel_steps,
    group_steps,
    run_race,
)

MAX_SET_SIZE = 6


def enumerate_race(target, distractors, increment, rejected_count=0):
    """Return P(found) and P(abandoned) by the number of items identified, from every order of the items."""
    quit_weight = increment * rejected_count
    total = target + sum(distractors) + quit_weight
    result = np.zeros((2, MAX_SET_SIZE + 1))
    result[0, rejected_count] = target / total
    result[1, rejected_count - 1] += quit_weight / total
    for index, weight in enumerate(distractors):
        remaining = distractors[:index] + distractors[index + 1 :]
        result += weight / total * enumerate_race(target, remaining, increment, rejected_count + 1)
    return result


def run_single_race(*weights):
    *others, singleton_weight, singleton_count = jnp.array(weights)[:, None]
    race_weights = RaceWeights(*others, Singleton(singleton_weight, singleton_count))
    return jax.jit(run_race, static_argnums=1)(race_weights, MAX_SET_SIZE)


@pytest.mark.parametrize(
    ("target", "plain_count", "singleton_count"),
    [(3.0, 4, 1), (3.0, 5, 0), (0.0, 5, 1), (0.5, 0, 1), (2.0, 0, 0)],
)
def test_run_race_matches_enumeration(target, plain_count, singleton_count):
    outcomes = run_single_race(target, plain_count, 0.4, 7.0, singleton_count)
    expected = enumerate_race(target, [1.0] * plain_count + [7.0] * singleton_count, 0.4)
    np.testing.assert_allclose(np.array(outcomes)[..., 0], expected[:, :MAX_SET_SIZE], atol=1e-6)


def test_group_steps_preserves_the_moments_given_an_answer():
    outcomes = run_single_race(0.8, 4, 0.1, 3.0, 1)
    groups = group_steps(outcomes)
    mean, variance = groups.compute_moments(0.3)
    weights = 0.3 * groups.probabilities.found + 0.7 * groups.probabilities.abandoned
    joint = np.array(0.3 * outcomes.found + 0.7 * outcomes.abandoned)[:, 0]
    steps = np.arange(1, MAX_SET_SIZE + 1)
    assert len(weights) < MAX_SET_SIZE
    moments = [(weights * values).sum() for values in (1, mean, mean**2 + variance)]
    np.testing.assert_allclose(moments, [joint @ steps**power for power in range(3)], rtol=1e-5)


def test_compute_parallel_steps_is_the_log_sum_with_a_target_and_otherwise_zero():
    weights = RaceWeights(
        jnp.array([2.0, 0.0]), jnp.full(2, 3.0), None, Singleton(jnp.full(2, 5.0), jnp.ones(2))
    )
    np.testing.assert_allclose(compute_parallel_steps(weights), [np.log((2 + 3 + 5) / 2), 0], rtol=1e-6)
