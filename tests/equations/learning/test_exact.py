"""The exact learner against enumeration, an unpruned recursion and another package."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from numpyro.infer import Predictive
from scipy import stats

import egs_ppl as egs
from egs_ppl.equations.learning.exact import Exact
from egs_ppl.models.learner_session import build_padded_statistics
from tests.compilation import jit_unoptimized
from tests.exact_references import compute_unpruned_rates, enumerate_change_patterns, sample_stream

TRIAL_COUNT = 600
"""Most tests have this length, so that they share compilations."""


def learn(sums, counts, change_probability, phi=6, theta=3, learner="exact", **options):
    return egs.learn(sums, counts, phi, theta, change_probability, learner, **options)


def assert_within(actual, expected, tolerance):
    assert_allclose(actual, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("change", "evidence", "items", "channel_count"),
    [
        (0.3, 50, (3, 1), 2),
        (0.02, 1, (3, 1), 2),
        (0.9, 50, (0, 1), 2),
        (0.2, 1, (0, 1), 1),
        (0.2, 1, (1, 0), 1),
    ],
)
def test_learn_matches_enumeration_of_every_change_pattern(
    change, evidence, items, channel_count, unoptimized
):
    sums, counts, _ = sample_stream(1, 11, 0.3, items=items, channels=channel_count, evidence=evidence)
    beliefs = learn(sums, counts, change, evidence_per_item=evidence)
    for trial_count in (1, 2, 6, 10):
        stream = evidence * sums[:trial_count], evidence * counts[:trial_count]
        log_marginal, last_change, mean, variance = enumerate_change_patterns(*stream, 6, 3, change)
        assert_within(beliefs.log_predictive[:trial_count].sum(), log_marginal, 1e-9)
        assert_within(beliefs.just_changed[trial_count - 1], last_change[-1], 1e-9)
        assert_within(beliefs.last_change(trial_count - 1), last_change, 1e-9)
        assert_within(beliefs.rates[trial_count], mean, 1e-9)
        assert_within(beliefs.variances[trial_count], variance, 1e-9)


def test_learn_with_independent_changes_matches_enumeration_of_each_channel(unoptimized):
    sums, counts, _ = sample_stream(2, 9, 0.4, channels=3, evidence=50)
    beliefs = learn(sums, counts, 0.2, learner="exact-independent", evidence_per_item=50)
    for channel in range(3):
        stream = 50 * sums[:8, :, [channel]], 50 * counts[:8]
        log_marginal, last_change, mean, _ = enumerate_change_patterns(*stream, 6, 3, 0.2)
        assert_within(beliefs.log_predictive[:8, channel].sum(), log_marginal, 1e-9)
        assert_within(beliefs.just_changed[7, channel], last_change[-1], 1e-9)
        assert_within(beliefs.last_change(7)[:, channel], last_change, 1e-9)
        assert_within(beliefs.rates[8, :, channel], mean[:, 0], 1e-9)
    assert_within(beliefs.cdf(8, beliefs.interval(8)[0]), 0.025, 1e-9)


@pytest.mark.parametrize("hazard", [0.02, 0.3])
@pytest.mark.parametrize("algorithm", ["window", "merging"])
def test_learn_matches_fast_bocpd(hazard, algorithm, unoptimized):
    fast_bocpd = pytest.importorskip("fast_bocpd")
    sums, counts, _ = sample_stream(3, 120, hazard, 1.5, 1, items=(0, 1), channels=1)
    model = fast_bocpd.BernoulliBeta(1.5, 1)
    detector = fast_bocpd.BOCPD(model, fast_bocpd.ConstantHazard(1 / hazard), max_run_length=120)
    posteriors = np.array([detector.update(spike)[0] for spike in sums[:, 1, 0]])
    if algorithm == "merging":
        # An empty last trial changes no earlier belief, but the stream is then not a Bernoulli one.
        sums = np.concatenate([sums, np.zeros((1, 2, 1))])
        counts = np.concatenate([counts, np.zeros((1, 2))])
    beliefs = learn(sums, counts, hazard, 1.5, 1, tolerance=0)
    # fast_bocpd allows a change before the first trial, which splits the weight of the first run in two.
    assert_within(beliefs.just_changed[1:120], posteriors[1:, 0], 1e-9)
    assert_within(beliefs.last_change(119)[:0:-1], posteriors[119, :119], 1e-9)


@pytest.mark.parametrize("change", [0, 1])
@pytest.mark.parametrize("options", [{}, {"items": (0, 1), "channels": 1}], ids=["merging", "window"])
def test_learn_at_the_limits_of_lambda_equals_the_decaying_learner(change, options):
    sums, counts, _ = sample_stream(5, TRIAL_COUNT, 0.1, **options)
    beliefs = learn(sums, counts, change)
    assert_within(beliefs.rates, learn(sums, counts, change, learner="decaying").rates, 1e-10)
    assert beliefs.last_change(99)[99 if change else 0] == 1
    assert_within(beliefs.just_changed[1:], change, 1e-9)


def create_edge_case_stream(case):
    sums, counts, _ = sample_stream(6, TRIAL_COUNT, 0.01, evidence=50)
    trial = np.arange(TRIAL_COUNT)[:, None, None]
    match case:
        case "absent targets":
            sums[::3, 1] = 0
            counts[::3, 1] = 0
        case "zeros and ones":
            sums[:] = counts[..., None] * (trial // 150 % 2 == np.eye(2))
        case "small change":
            sums[:] = counts[..., None] * np.where(trial < 250, 0.5, 0.52)
        case "outlier":
            sums[:] = np.where(trial == 400, 0.8, 1) * sums[0]
    return sums, counts


@pytest.mark.parametrize("case", ["typical", "absent targets", "zeros and ones", "small change", "outlier"])
@pytest.mark.parametrize(("change", "evidence"), [(1e-6, 50), (0.002, 1), (0.3, 1), (1 - 1e-6, 50)])
def test_learn_is_within_the_default_tolerance_of_the_unpruned_filter(case, change, evidence):
    sums, counts = create_edge_case_stream(case)
    expected = compute_unpruned_rates(evidence * sums, evidence * counts, 6, 3, change)
    assert_within(learn(sums, counts, change, evidence_per_item=evidence).rates, expected, 1e-4)


def test_learn_with_a_smaller_tolerance_uses_more_components_and_meets_it():
    sums, counts, _ = sample_stream(7, TRIAL_COUNT, 0.02)
    expected = compute_unpruned_rates(sums, counts, 6, 3, 0.02)
    coarse = learn(sums, counts, 0.02, tolerance=1e-2)
    fine = learn(sums, counts, 0.02, tolerance=1e-5)
    assert coarse.components < fine.components < TRIAL_COUNT
    assert np.abs(fine.rates - expected).max() < 1e-5 < np.abs(coarse.rates - expected).max() < 1e-2


@pytest.mark.parametrize("is_constant", [True, False])
def test_learn_widens_the_window_only_if_the_oldest_run_has_weight(is_constant, unoptimized):
    sums, counts, _ = sample_stream(8, TRIAL_COUNT, 0.3, 30, 29, items=(0, 1), channels=1)
    if is_constant:
        sums[:] = 0
    beliefs = learn(sums, counts, 0.3, 30, 29)
    assert_within(beliefs.rates, compute_unpruned_rates(sums, counts, 30, 29, 0.3), 1e-4)
    assert (beliefs.components >= TRIAL_COUNT) == is_constant


@pytest.mark.parametrize(
    "change", [1e-6, *(pytest.param(change, marks=pytest.mark.slow) for change in (0.002, 0.3, 1 - 1e-6))]
)
def test_learn_stays_accurate_over_100_000_trials(change):
    """The data exclude every run before the last change, so the reference can start shortly before it."""
    sums, counts, _ = sample_stream(9, 100_000, 0.001, evidence=50)
    sums[-620:-600] = 0
    sums[-600:] = counts[-600:, :, None] * np.eye(2)
    sums[::7, 1] = 0
    counts[::7, 1] = 0
    beliefs = learn(sums, counts, change, evidence_per_item=50)
    assert np.isfinite([beliefs.rates, beliefs.variances]).all()
    assert np.isfinite(beliefs.log_marginal_likelihood)
    assert beliefs.components <= 256
    for rows, first_compared in ((slice(1500), 0), (slice(-700, None), 110)):
        expected = compute_unpruned_rates(50 * sums[rows], 50 * counts[rows], 6, 3, change)
        assert_within(beliefs.rates[rows][first_compared:], expected[first_compared:], 1e-4)


def test_cdf_and_interval_are_calibrated_on_environment_model(float64):
    @jit_unoptimized
    def sample_sites():
        predictive = Predictive(egs.environment_model, num_samples=300)
        sites = predictive(jax.random.key(0), 11, phi=6, theta=3, change_probability=0.1)
        return sites["activity_sums"], sites["item_counts"], sites["rates"][:, 10]

    levels = []
    misspecified_levels = []
    is_covered = []
    for sums, counts, true_rates in zip(*jax.device_get(sample_sites()), strict=True):
        beliefs = learn(sums, counts, 0.1, evidence_per_item=50)
        levels.append(beliefs.cdf(10, true_rates)[1, 0])
        lower, upper = beliefs.interval(10, 0.8)
        is_covered.append((lower < true_rates) & (true_rates < upper))
        misspecified = learn(sums, counts, 0.1, evidence_per_item=500)
        misspecified_levels.append(misspecified.cdf(10, true_rates)[1, 0])
    assert stats.kstest(levels, "uniform").pvalue > 0.01
    assert np.mean(is_covered) == pytest.approx(0.8, abs=0.04)
    assert stats.kstest(misspecified_levels, "uniform").pvalue < 0.01


@pytest.mark.slow
def test_filter_trials_gradient_through_merges_matches_finite_differences(float64):
    statistics = build_padded_statistics(*sample_stream(10, 48, 0.1)[:2])

    @jit_unoptimized
    @jax.value_and_grad
    def differentiate(values):
        parameters = dict(zip(("change_probability", "phi", "theta"), values, strict=True))
        result = Exact(components=8).filter_trials(statistics, parameters)
        return result.log_predictive.sum() + (result.rates**2).sum()

    values = np.array([0.1, 6, 3])
    differences = [
        differentiate(values + step)[0] - differentiate(values - step)[0] for step in 1e-6 * np.eye(3)
    ]
    assert_allclose(differentiate(values)[1], np.array(differences) / 2e-6, rtol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tolerance": -1}, "tolerance must be"),
        ({"tolerance": float("nan")}, "tolerance must be"),
        ({"slow_weight": 0.2}, "Unknown parameter of the exact learner"),
        ({"phi": [7, 8]}, "one number"),
        ({"sums": [[[0.5], [0.5]], [[0.5], [1.5]]]}, "trial 1: exact inference needs activities from 0 to 1"),
    ],
)
def test_learn_invalid_input_raises(options, message):
    arguments = {"sums": np.zeros((2, 2, 1)), "counts": np.ones((2, 2)), "change_probability": 0.3}
    with pytest.raises(egs.InputError, match=message):
        learn(**arguments | options)
