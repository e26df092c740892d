"""Competitive Guided Search against a simulation of its process, and its positive non-decision time."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import xarray as xr
from scipy import integrate, stats

import egs_ppl as egs
from egs_ppl.analysis.recovery.experiment import simulate_experiment
from egs_ppl.fitting.config import FitConfig
from egs_ppl.fitting.evaluation import DrawSource, PosteriorEvaluator
from egs_ppl.models.context import Context
from egs_ppl.models.rivals import RIVALS
from egs_ppl.models.rivals.competitive import compute_log_barrier
from tests.models.helpers import (
    build_ring_trials,
    build_unguided_trials,
    compute_log_densities,
    find_repeated_locations,
    get_mean_rt,
    get_responses,
    jit_unoptimized,
    query_rival,
)

NAME = "competitive-guided-search"
PROCESS_VALUES = {
    "target_weight": 3.0,
    "quit_increment": 0.15,
    "motor_error": 0.02,
    "mu0": 380,
    "mu1": 40,
    "inspection_sd": 50,
    "residual_tail": 80,
    "absent_cost": 30,
    "onset_scale": 0,
}
RT_GRID = np.arange(150, 3000, 2.0)

NON_DECISION_CONFIG = FitConfig(
    RIVALS[NAME],
    {"history": ()},
    {
        "mu0": "Normal(0, 100)",
        "mu1": 1,
        "inspection_sd": 0.1,
        "residual_tail": 1,
        "onset_scale": 0,
        "lapse": 0,
        "target_weight": 1,
    },
)
"""The RT is the non-decision time, mu0 - 1 ms, plus 2 ms on average."""


def build_design(trial_count, **columns):
    table = build_unguided_trials(set_size=np.ones(trial_count), **columns)
    return egs.read_trials(table, require_rt=False, rt_range=(0, 10_000))


def simulate_race(generator, is_present):
    """Return whether the target is found among 7 items, and the time spent identifying items."""
    weights = [1.0] * (7 - is_present) + [3.0] * is_present
    quit_weight = 0
    time = 0
    while True:
        cumulative = np.cumsum([*weights, quit_weight])
        index = np.searchsorted(cumulative, generator.uniform(0, cumulative[-1]))
        if index == len(weights):
            return False, time
        time += generator.wald(40, 40**3 / 50**2)
        if weights.pop(index) == 3:
            return True, time
        quit_weight += 0.15


def compute_density_and_accuracy(trace):
    return jnp.exp(trace["rt"]["fn"].log_prob(np.tile(RT_GRID[:, None], 4))), trace["correct"]["fn"].mean


@pytest.fixture(scope="module")
def race_trials():
    generator = np.random.default_rng(0)
    is_present = np.arange(6000) % 2
    is_found, time = np.array([simulate_race(generator, x) for x in is_present]).T
    is_yes = is_found.astype(bool) ^ (generator.random(6000) < 0.02)
    rt = 300 + 30 * ~is_yes + time + generator.exponential(80, 6000)
    return build_unguided_trials(set_size=7, target_present=is_present, correct=is_yes == is_present, rt=rt)


def test_density_matches_simulated_process(race_trials):
    cells = race_trials.groupby(["target_present", "correct"])
    densities, accuracy = query_rival(
        compute_density_and_accuracy, NAME, cells.first().reset_index(), PROCESS_VALUES
    )
    cdfs = integrate.cumulative_trapezoid(densities, RT_GRID, axis=0, initial=0).T
    quantiles = [np.interp(rt, RT_GRID, cdf) for (_, rt), cdf in zip(cells["rt"], cdfs, strict=True)]
    assert stats.kstest(np.concatenate(quantiles), "uniform").statistic < 0.022
    expected_accuracy = race_trials.groupby("target_present")["correct"].mean()
    np.testing.assert_allclose(accuracy[::2], expected_accuracy, atol=0.012)


def test_sampled_rts_match_simulated_process(race_trials):
    sampled = query_rival(get_responses, NAME, race_trials, PROCESS_VALUES, is_observed=False)
    assert stats.ks_2samp(sampled["rt"], race_trials["rt"]).statistic < 0.03


def test_ex_gaussian_variant_with_two_items_matches_closed_form():
    """The distractor is first with probability 1/2, and the search then quits with probability 1/3."""
    rt = [450.0, 700, 600]
    trials = build_unguided_trials(set_size=2, target_present=[1, 1, 0], correct=True, rt=rt)
    values = {"target_weight": 1, "quit_increment": 0.5, "motor_error": 0, "mu1": 80, "inspection_sd": 0}
    actual = query_rival(compute_log_densities, "competitive-ex-gaussian", trials, values)
    one_step, two_steps = (stats.exponnorm(100 / 48, 300 + 80 * steps, 48).pdf(rt) for steps in (1, 2))
    expected = np.array([1 / 2, 1 / 2, 1 / 3]) * one_step + np.array([1 / 3, 1 / 3, 2 / 3]) * two_steps
    np.testing.assert_allclose(actual["rt"] + actual["correct"], np.log(expected), atol=1e-4)


def test_repeated_location_lowers_the_mean():
    trials = build_ring_trials(200)
    values = {"location_gain": 1, "location_change_probability": 0.8}
    means = query_rival(get_mean_rt, NAME, trials, values, ("location",))
    is_repeated = find_repeated_locations(trials)
    assert means[is_repeated].mean() < means[~is_repeated].mean() - 1


def test_fit_keeps_non_decision_time_positive_although_rts_favour_a_negative_one():
    generator = np.random.default_rng(0)
    rt = -400 + generator.wald(900, 900**3 / 80**2, 2000) + generator.exponential(40, 2000)
    trials = build_design(2000, rt=rt)
    fit = egs.fit(trials, rival=NAME, history=(), priors={"target_weight": 1}, progress=False)
    assert fit.convergence.converged
    assert (fit.posterior["mu0"] - fit.posterior["residual_tail"]).min() > 0


def test_constraint_applies_to_the_shortest_time_over_answers_and_conditions():
    indices = np.arange(40)
    design = build_design(40, participant=indices // 20, target_present=indices % 2, cue=indices % 4 // 2)
    options = {"formulas": "mu0 ~ cue", "history": ()}
    encoder, model, _ = FitConfig(RIVALS[NAME], options).build_setup(design)
    specs = model.get_parameter_specs(encoder.structure)
    values = {name: spec.default for name, spec in specs.items()}
    values |= {"mu0": 200, "residual_tail": 100, "absent_cost": -50, "mu0(cue)": 60}
    priors = FitConfig(model, options, values).build_setup(design).priors

    @jit_unoptimized
    def compute_log_factor(dataset):
        source = DrawSource(specs, priors, dataset.displays, {}, jax.random.key(0))
        model(Context(dataset, source))
        return source.log_factors["positive_non_decision_time"]

    # The shortest time is 200 - 100 - 50 - 60 / 2 = 20 ms.
    log_factor = compute_log_factor(model.build_dataset(model.encode(encoder)))
    np.testing.assert_allclose(log_factor, [6 * np.log(np.tanh(1))] * 2, rtol=1e-4)


def test_compute_log_barrier_excludes_a_negative_time():
    assert jit_unoptimized(compute_log_barrier)(-5.0) < -300


def test_new_participants_are_sampled_from_the_constrained_population():
    setup = NON_DECISION_CONFIG.build_setup(build_design(2, participant=["a", "b"]))
    coordinates = {"chain": [0], "draw": range(150), "participant": ["a", "b"]}
    missing = xr.DataArray(np.full((1, 150, 2), np.nan), coordinates)
    ones = xr.ones_like(missing.isel(participant=0, drop=True))
    posterior = xr.Dataset({"mu0": ones, "mu0_spread": 100 * ones, "mu0_participant": missing})
    rt = PosteriorEvaluator(*setup, posterior).sample_responses(seed=0)["rt"]
    times = np.linspace(0.5, 500, 1000)
    expected = np.average(times, weights=stats.norm.pdf(times, 0, 100) * np.tanh(times / 20) ** 6)
    assert float(rt.mean(skipna=False)) == pytest.approx(expected + 2, abs=10)


@pytest.mark.parametrize(
    ("participants", "truth"), [(["a", "a"], {}), (["a", "b"], {"mu0_spread": 500.0})], ids=["one", "group"]
)
def test_simulate_experiment_samples_the_constrained_prior(participants, truth):
    design = build_design(2, participant=participants)
    for seed in range(12):
        _, values = simulate_experiment(NON_DECISION_CONFIG, design, truth, [seed])
        assert values["mu0"] > 1


def test_simulate_experiment_with_negative_non_decision_time_raises():
    with pytest.raises(egs.InputError, match="negative non-decision time"):
        simulate_experiment(NON_DECISION_CONFIG, build_design(2), {"mu0": -50.0}, [0])
