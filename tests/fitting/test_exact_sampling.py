"""The exact learner inside the observer: lanes, the surrogate filter, and the corrected sampler."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pytest
from scipy import special, stats

import egs_ppl as egs
from egs_ppl.core.prior_counts import compute_strength_and_bias
from egs_ppl.execution.batch import BatchStrategy
from egs_ppl.execution.compilation import compile_function
from egs_ppl.execution.lanes import assign_lanes
from egs_ppl.fitting import exact_sampling
from egs_ppl.fitting.evaluation import DrawSource
from egs_ppl.models import learning
from egs_ppl.models.context import Context, Dataset
from tests.exact_references import compute_unpruned_rates
from tests.models.helpers import build_trials, encode_with_percept

SESSION_LENGTHS = (70, 5, 1, 30, 34)
PRIOR_COUNTS = {"phi": 6.0, "theta": 3.0}
VALUES = {"change_probability": 0.2} | compute_strength_and_bias(**PRIOR_COUNTS)
DISTORTION = 1.5


@pytest.fixture
def displays(float64):
    trials = build_trials("priming-of-popout", sum(SESSION_LENGTHS))
    return encode_on_host(trials.assign(session=np.repeat(range(len(SESSION_LENGTHS)), SESSION_LENGTHS)))


def encode_on_host(trials):
    return jax.device_get(encode_with_percept(trials, history=())[0])


def build_batch_dataset(displays):
    return Dataset(displays, BatchStrategy(displays.participant, displays.participant_count))


def build_context(observer, dataset):
    specs = observer.get_parameter_specs(dataset.displays.structure)
    return Context(dataset, DrawSource(specs, {}, dataset.displays, {}, None))


def compute_rates(observer, dataset, values):
    context = build_context(observer, dataset)
    return observer.learning.map_rates(
        context, lambda *arguments: arguments[-1], values, observer.perception(context)
    )


def build_surrogate(observer, dataset, anchor):
    context = build_context(observer, dataset)
    return observer.learning.build_surrogate(context, anchor, observer.perception(context))


def compute_expected_rates(displays, change_probability, is_independent=False):
    percept = displays.trials.inputs
    sums = np.moveaxis(percept.activity_sums, -1, 0)
    counts = percept.item_counts.T
    processes = np.split(sums, sums.shape[2] if is_independent else 1, axis=2)
    sessions = np.split(np.arange(len(sums)), np.flatnonzero(displays.trials.starts_session)[1:])
    compute = partial(compute_unpruned_rates, change_probability=change_probability, **PRIOR_COUNTS)
    rates = [[[compute(process[rows], counts[rows]) for process in processes]] for rows in sessions]
    return np.moveaxis(np.block(rates), 0, -1)


def test_assign_lanes_short_sessions_share_a_lane(displays):
    trial_index, _ = assign_lanes(displays.participant, displays.trials.starts_session, whole_sessions=True)
    assert trial_index[0].tolist() == [0, 70]


@pytest.mark.parametrize("learner", ["exact", "exact-independent"])
def test_rates_in_lanes_and_unmerged_surrogate_match_each_session(displays, learner):
    def assert_rates_are_exact(dataset):
        rates = dataset.strategy.restore(compile_function(compute_rates)(observer, dataset, VALUES))
        np.testing.assert_allclose(rates, expected, rtol=0, atol=1e-9)

    observer = egs.Observer(learner, components=80)
    expected = compute_expected_rates(displays, 0.2, is_independent=learner != "exact")
    dataset = observer.build_dataset(displays)
    assert_rates_are_exact(dataset)

    # Nothing is merged, so the surrogate must be exact even far from its anchor.
    anchor = {"change_probability": 0.6} | compute_strength_and_bias(40.0, 2.0)
    surrogate = compile_function(build_surrogate)(observer, dataset, anchor)
    trials = replace(dataset.displays.trials, surrogate=surrogate)
    assert_rates_are_exact(dataset._replace(displays=replace(dataset.displays, trials=trials)))


def test_rates_without_components_meet_tolerance_or_warn(displays):
    compute_exact_rates = partial(compute_rates, egs.Observer("exact"), build_batch_dataset(displays))
    expected = compute_expected_rates(displays, 0.2)
    np.testing.assert_allclose(compute_exact_rates(VALUES), expected, rtol=0, atol=1e-4)
    with pytest.warns(UserWarning, match="cannot check its error"):
        jax.eval_shape(compute_exact_rates, VALUES)


def test_observer_components_with_decaying_learner_raises():
    with pytest.raises(egs.InputError, match="applies to the exact learners"):
        egs.Observer("decaying", components=8)


@pytest.mark.slow
def test_fit_with_distorted_surrogate_samples_exact_posterior(monkeypatch, tmp_path):
    fixed = PRIOR_COUNTS | {"priority_noise": 0.2, "mu0": 400, "mu1": 60}
    fixed |= {"residual_sd": 20, "residual_tail": 20, "inspection_sd": 10, "lapse": 1e-4}
    trials = egs.simulate("priming-of-popout", trials=160, learner="exact", change_probability=0.3, **fixed)
    build_undistorted = learning.build_surrogate

    def build_distorted(*arguments):
        surrogate = build_undistorted(*arguments)
        return surrogate._replace(
            spike_counts=DISTORTION * surrogate.spike_counts,
            failure_counts=DISTORTION * surrogate.failure_counts,
        )

    monkeypatch.setattr(learning, "build_surrogate", build_distorted)
    monkeypatch.setattr(exact_sampling, "_MIN_ACCEPTANCE_RATE", 0)
    jax.clear_caches()
    try:
        egs.fit(
            trials, "exact", priors=fixed, history=(), tolerance=1e-3, chains=2, draws=600, progress=False
        ).save(tmp_path / "fit.nc")
    finally:
        jax.clear_caches()
    fit = egs.load(tmp_path / "fit.nc")
    assert fit.convergence.converged
    assert fit.settings["sketch_acceptance"] < 0.8, "the distortion must affect the acceptance rate"

    grid = np.linspace(0.01, 0.99, 99)
    grid_draws = fit.posterior.isel(chain=[0], draw=slice(99))
    grid_draws = grid_draws.assign(change_probability=(("chain", "draw"), grid[None]))
    unpruned_fit = replace(fit, observer=replace(fit.observer, components=160), posterior=grid_draws)
    log_likelihood = unpruned_fit.log_likelihood()["rt"].sum("trial")[0].to_numpy()
    cdf = special.softmax(log_likelihood + stats.beta.logpdf(grid, 2, 3)).cumsum()
    draws = fit.posterior["change_probability"].to_numpy().ravel()
    assert stats.kstest(np.interp(draws, grid + 0.005, cdf), "uniform").statistic < 0.07

    displays = encode_on_host(trials)
    rates = compute_rates(
        fit.observer, build_batch_dataset(displays), VALUES | {"change_probability": draws.min()}
    )
    np.testing.assert_allclose(rates, compute_expected_rates(displays, draws.min()), rtol=0, atol=1e-3)
