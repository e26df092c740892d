"""Each operation of both strategies against a NumPy loop, and their gradients against each other.

The sessions have unequal lengths, so lanes are padded and, unless sessions are kept whole, split.
"""

from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from egs_ppl.execution.batch import BatchStrategy
from egs_ppl.execution.cpu_kernels import optimize_kernels
from egs_ppl.execution.row_scan import RowScanStrategy
from tests.compilation import jit_unoptimized

SESSION_LENGTHS = [41, 1, 7, 23, 2, 9]
PARTICIPANT = np.repeat([0, 0, 0, 1, 2, 2], SESSION_LENGTHS)
PARTICIPANT_COUNT = 4
"""The last participant has no trials."""
TRIAL_COUNT = len(PARTICIPANT)
STARTS_SESSION = np.diff(np.repeat(range(6), SESSION_LENGTHS), prepend=-1) > 0
MASK = (np.arange(TRIAL_COUNT) % 3 != 1) & (PARTICIPANT != 1)
"""It selects the last trial of participant 0, which padding repeats, and no trial of participant 1."""

VALUES = {"decay": np.array([0.9, 0.5, 0.7, 0.6]), "gain": np.array(1.3)}
DATA = np.random.default_rng(0).normal(size=(3, TRIAL_COUNT))


def compute_term(parameters, trials):
    return jnp.sin(parameters["gain"] * parameters["decay"] * trials["data"]).sum(0)


def compute_masked_term(parameters, trials):
    return jnp.where(trials["mask"], compute_term(parameters, trials), 0)


def compute_coefficients(parameters, trials):
    return parameters["decay"], compute_term(parameters, trials)


def step_session(state, parameters, trials):
    state = jnp.where(trials["starts_session"], 0, state)
    return parameters["decay"] * state + compute_term(parameters, trials), state


def run_session(parameters, trials):
    by_trial = {name: jnp.broadcast_to(value, trials["mask"].shape) for name, value in parameters.items()}
    inputs = by_trial, jax.tree.map(jnp.transpose, trials)
    return jax.lax.scan(lambda state, inputs: step_session(state, *inputs), 0.0, inputs)[1]


def run_operation(name, strategy, values, trials):
    match name:
        case "map_trials":
            return strategy.map_trials(compute_term, values, trials)
        case "map_sessions":
            return strategy.map_sessions(run_session, values, trials)
        case "scan_sessions":
            return strategy.scan_sessions(step_session, jnp.zeros(()), values, trials)
        case "solve_linear_recurrence":
            starts_session = trials["starts_session"]
            return strategy.solve_linear_recurrence(
                compute_coefficients, lambda state, *_: state, values, trials, starts_session
            )
        case "sum_by_participant":
            total, by_participant = strategy.sum_by_participant(compute_masked_term, values, trials)
            return jnp.append(by_participant, total)
        case "average_by_participant":
            terms = strategy.map_trials(compute_term, values, trials)
            return strategy.average_by_participant(terms, trials["mask"])
        case "minimize_by_participant":
            return strategy.minimize_by_participant(strategy.map_trials(compute_term, values, trials))


def compute_reference(name, values, data):
    decay = values["decay"][PARTICIPANT]
    terms = np.sin(values["gain"] * decay * data).sum(0)
    sums = np.bincount(PARTICIPANT, MASK * terms, PARTICIPANT_COUNT)
    match name:
        case "map_trials":
            return terms
        case "sum_by_participant":
            return np.append(sums, sums.sum())
        case "average_by_participant":
            return sums / np.maximum(np.bincount(PARTICIPANT, MASK, PARTICIPANT_COUNT), 1)
        case "minimize_by_participant":
            return np.array([terms[index == PARTICIPANT].min(initial=np.inf) for index in range(4)])
    states = np.zeros(TRIAL_COUNT)
    for trial in np.flatnonzero(~STARTS_SESSION):
        states[trial] = decay[trial - 1] * states[trial - 1] + terms[trial - 1]
    return states


def build_row_scan(whole_sessions):
    return RowScanStrategy.from_trials(PARTICIPANT, PARTICIPANT_COUNT, STARTS_SESSION, whole_sessions)


def compute_loss(name, strategy, trials, values, data):
    """`data` is arranged by `look_up`, so that its gradient has one layout for both strategies."""
    output = run_operation(name, strategy, values, trials | {"data": strategy.look_up(data, trials["index"])})
    mask = jnp.isfinite(output) if name.endswith("by_participant") else trials["is_valid"]
    return jnp.sin(jnp.where(mask, output, 0)).sum(), output


def evaluate_operation(name, strategy):
    """Return the output, and the gradient of a loss with respect to `VALUES` and `DATA`."""
    trials = strategy.arrange(
        {
            "index": np.arange(TRIAL_COUNT),
            "mask": MASK,
            "starts_session": STARTS_SESSION,
            "is_valid": np.ones(TRIAL_COUNT, bool),
        }
    )
    differentiate = optimize_kernels(jax.grad(partial(compute_loss, name), (2, 3), has_aux=True))
    gradient, output = jax.device_get(jit_unoptimized(differentiate)(strategy, trials, VALUES, DATA))
    return output if name.endswith("by_participant") else strategy.restore(output), gradient


@cache
def evaluate_batch(name):
    return evaluate_operation(name, BatchStrategy(PARTICIPANT, PARTICIPANT_COUNT))


@pytest.mark.parametrize(
    ("name", "whole_sessions"),
    [
        ("map_trials", False),
        ("map_sessions", True),
        ("scan_sessions", True),
        ("solve_linear_recurrence", False),
        ("solve_linear_recurrence", True),
        ("sum_by_participant", False),
        ("average_by_participant", False),
        ("minimize_by_participant", False),
    ],
)
def test_operation_matches_a_loop_with_equal_gradients_in_both_strategies(name, whole_sessions, float64):
    strategy = build_row_scan(whole_sessions)
    assert not strategy.valid_mask.all()
    row_output, row_gradient = evaluate_operation(name, strategy)
    batch_output, batch_gradient = evaluate_batch(name)
    expected = compute_reference(name, VALUES, DATA)
    assert_allclose(batch_output, expected, atol=1e-12)
    assert_allclose(row_output, expected, atol=1e-12)
    assert batch_gradient[1].any()
    jax.tree.map(partial(assert_allclose, atol=1e-12), row_gradient, batch_gradient)


def test_sum_by_participant_gradient_for_data_matches_finite_differences(float64):
    """Only the total has a gradient, so the participants' sums must add nothing."""

    def compute_total_loss(data):
        return np.sin(compute_reference("sum_by_participant", VALUES, data)[-1])

    _, (_, gradient) = evaluate_operation("sum_by_participant", build_row_scan(whole_sessions=False))
    steps = 1e-6 * np.eye(DATA.size).reshape(-1, *DATA.shape)
    differences = [compute_total_loss(DATA + step) - compute_total_loss(DATA - step) for step in steps]
    assert_allclose(gradient.ravel(), np.array(differences) / 2e-6, atol=1e-7)


@pytest.mark.parametrize("whole_sessions", [False, True])
def test_restore_inverts_arrange_and_boolean_padding_is_false(whole_sessions):
    strategy = build_row_scan(whole_sessions)
    assert_array_equal(strategy.restore(strategy.arrange(DATA)), DATA)
    assert strategy.arrange(np.ones(TRIAL_COUNT, bool)).sum() == TRIAL_COUNT
