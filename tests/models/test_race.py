from dataclasses import replace

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import egs_ppl as egs
from egs_ppl.core.hierarchy import FixedSource
from egs_ppl.equations.observation.race_timing import MIN_STEP_VARIATION
from egs_ppl.execution.batch import BatchStrategy
from egs_ppl.models.context import Context, Dataset
from egs_ppl.models.rivals import RIVALS

RACE = egs.Observer(selection="race")
RING = {str(i): [np.cos(i * np.pi / 4), np.sin(i * np.pi / 4)] for i in range(8)}


def build_singleton_trials(trial_count, **columns):
    """Simulated displays: a shape oddball whose features swap, and a colour singleton, often at 0."""
    generator = np.random.default_rng(0)
    colors = generator.permuted(np.tile(["red", "green"], (trial_count, 1)), axis=1)
    shapes = generator.permuted(np.tile(["circle", "diamond"], (trial_count, 1)), axis=1)
    has_singleton = generator.random(trial_count) < 0.6
    singleton = np.where(generator.random(trial_count) < 0.7, 0, generator.integers(8, size=trial_count))
    table = {
        "set_size": 8,
        "target_color": colors[:, 0],
        "target_shape": shapes[:, 0],
        "distractor_count": 7 - has_singleton,
        "distractor_color": colors[:, 0],
        "distractor_shape": shapes[:, 1],
        "distractor2_count": has_singleton.astype(int),
        "distractor2_color": colors[:, 1],
        "distractor2_shape": shapes[:, 1],
        "target_location": (has_singleton * singleton + generator.integers(1 - ~has_singleton, 8)) % 8,
        "distractor2_locations": pd.Series(singleton.astype(str)).where(has_singleton),
    }
    trials = egs.read_trials(pd.DataFrame(table | columns), require_rt=False)
    trials.attrs["location_coordinates"] = RING
    return trials


def run_model(model, trials, values, query, **options):
    """Apply `query` to the responses of `model`, whose other parameters take their defaults."""
    encoder = model.build_encoder(trials, options)
    specs = model.get_parameter_specs(encoder.structure)
    assert values.keys() <= specs.keys()

    def compute(displays, values):
        strategy = BatchStrategy(displays.participant, displays.participant_count)
        context = Context(Dataset(displays, strategy), FixedSource(specs, displays, values))
        prediction = model(context)
        return {**prediction.quantities, **prediction.map_responses(context, query)}

    defaults = {name: float(spec.default) for name, spec in specs.items()}
    return jax.device_get(jax.jit(compute)(model.encode(encoder), defaults | values))


def describe_response(response):
    distribution = response.build_rt_distribution(response.trials.correct)
    below = (distribution.weights * distribution.components.compute_cdf(response.trials.rt)).sum(0)
    result = {"steps": response.mean_steps, "mean_rt": distribution.mean, "cdf": below}
    result["log_density"] = sum(response.compute_log_densities().values())
    return result | ({"accuracy": response.accuracy} if response.trials.structure.has_errors else {})


def assert_mean_agrees(observed, expected):
    """Within four standard errors."""
    difference = np.asarray(observed, float) - expected
    assert abs(difference.mean()) < 4 * difference.std() / np.sqrt(len(difference))


def test_race_with_singletons_agrees_with_simulator():
    values = {
        "location_gain": 0.3,
        "singleton_suppression": 0.8,
        "target_lead": -1.0,
        "mu1": 60.0,
        "lapse": 0.0,
    }
    trials = egs.simulate(build_singleton_trials(12_000), selection="race", **values)
    predicted = run_model(RACE, trials, values, describe_response, history=["location"])
    has_singleton = trials["distractor2_count"].to_numpy() == 1
    is_frequent = (trials["distractor2_locations"] == "0").to_numpy()
    conditions = [~has_singleton, is_frequent, has_singleton & ~is_frequent]
    for selected in conditions:
        assert_mean_agrees(trials["steps"][selected], predicted["steps"][selected])
        assert_mean_agrees(trials["rt"][selected], predicted["mean_rt"][selected])
    assert stats.kstest(predicted["cdf"], "uniform").pvalue > 0.001
    absent, frequent, rare = (predicted["mean_rt"][selected].mean() for selected in conditions)
    assert rare > frequent + 10
    assert rare > absent + 10


@pytest.fixture(scope="module")
def conjunction_trials():
    values = {"quit_increment": 0.3, "quit_inhibition": -1.0, "quit_exponent": -0.5, "absent_slope": 30.0}
    values |= {"target_lead": 0.5, "priority_gain": 0.5, "absent_scatter": 0.3, "lapse": 0.0}
    generator = np.random.default_rng(0)
    table = pd.DataFrame({"set_size": generator.choice([4, 10, 18], 12_000), "target_color": "red"})
    table["target_present"] = generator.random(len(table)) < 0.5
    table = table.assign(target_orientation=0, distractor_color="red", distractor_orientation=90)
    table = table.assign(distractor2_color="green", distractor2_orientation=0)
    return values, egs.simulate(table, selection="race", **values)


def test_race_with_absent_targets_agrees_with_simulator(conjunction_trials):
    values, trials = conjunction_trials
    predicted = run_model(RACE, trials, values, describe_response, history=())
    for rows in trials.groupby(["target_present", "set_size"]).indices.values():
        assert_mean_agrees(trials["steps"][rows], predicted["steps"][rows])
        assert_mean_agrees(trials["correct"][rows], predicted["accuracy"][rows])
    assert stats.kstest(predicted["cdf"], "uniform").pvalue > 0.001


def test_race_without_parallel_stage_or_features_is_competitive_guided_search(conjunction_trials):
    trials = conjunction_trials[1].head(400)
    shared = {"quit_increment": 0.3, "mu1": 40.0}
    race_values = shared | {
        "mu2": 0.0,
        "priority_gain": 0.0,
        "target_lead": np.log(3.0),
        "inspection_sd": 30.0,
    }
    rival_values = shared | {"target_weight": 3.0, "inspection_sd": np.hypot(30, MIN_STEP_VARIATION * 40)}
    race = run_model(RACE, trials, race_values, describe_response, history=())
    rival = run_model(RIVALS["competitive-ex-gaussian"], trials, rival_values, describe_response, history=())
    np.testing.assert_allclose(race["steps"], rival["steps"], rtol=1e-4)
    np.testing.assert_allclose(race["accuracy"], rival["accuracy"], rtol=1e-4)
    # The race groups the steps, and the rival does not.
    np.testing.assert_allclose(race["cdf"], rival["cdf"], atol=0.01)


def test_race_without_serial_stage_is_the_accumulator():
    trials = egs.simulate("priming-of-popout", trials=60)
    values = {"mu1": 0.0, "mu2": 50.0, "target_lead": 0.0, "priority_gain": 1.7}
    predicted = run_model(replace(RACE, learner="decaying"), trials, values, describe_response, history=())
    is_red = (trials["target_color"] == "red").to_numpy()
    target = 0.05 + 0.9 * np.stack([~is_red, is_red], axis=1)
    items = np.stack([1 - target, target], axis=1)
    rates = egs.learn(items, np.ones((60, 2)), change_probability=0.6).rates
    distractor, target = 1.7 * np.array([egs.saliency(*pair) for pair in zip(items, rates, strict=True)]).T
    steps = np.log(np.exp(target) + (trials["set_size"] - 1) * np.exp(distractor)) - target
    np.testing.assert_allclose(predicted["mean_rt"], 400 + 50 * steps, rtol=1e-4)


def test_race_dimension_gain_primes_a_dimension_across_its_features():
    targets = [("red", 0), ("green", 0), ("blue", 30), ("blue", -30), ("green", 0)]
    table = pd.DataFrame(targets, columns=["target_color", "target_orientation"])
    table = table.assign(set_size=10, distractor_color="blue", distractor_orientation=0, rt=500)
    values = {"priority_gain": 1e-3, "dimension_gain": 500.0, "change_probability": 1.0}
    lead = run_model(RACE, egs.read_trials(table), values, describe_response, history=())["target_advantage"]
    # The trace is +1/2 after a repetition and -1/2 after a switch, and the target's lead in contrast is 0.8.
    np.testing.assert_allclose(lead - lead[0], [0, 0.2, -0.2, 0.2, -0.2], atol=0.005)


@pytest.mark.parametrize("selection", ["rank", "race"])
def test_fitted_front_end_makes_a_similar_distractor_harder_to_reject(selection):
    colors = np.repeat(["orange", "pink", "purple"], 20)
    table = pd.DataFrame({"set_size": 10, "target_color": "red", "distractor_color": colors, "rt": 500})
    observer = egs.Observer(selection=selection, front_end="fitted")
    values = {"similarity(color: orange, red)": 0.9, "similarity(color: pink, red)": 0.4}
    values["similarity(color: purple, red)"] = 0.0
    steps = run_model(observer, egs.read_trials(table), values, describe_response, history=())["steps"]
    orange, pink, purple = steps[19::20]
    assert orange > pink > purple


def test_race_parameters_depend_on_the_displays_and_not_on_the_rts():
    def list_names(trials):
        return set(RACE.get_parameters(RACE.build_encoder(trials, {}).structure))

    names = list_names(build_singleton_trials(200, rt=500))
    assert names == list_names(build_singleton_trials(200, rt=np.arange(400, 2400, 10)))
    assert {"bottom_up(color)", "singleton_suppression", "location_spillover"} <= names
    assert not names & {"grouping", "lone_cost", "dimension_gain", "quit_increment"}


def test_observer_defaults_follow_the_selection():
    assert (RACE.learner, RACE.front_end) == ("two-timescale", "fitted")
    assert (egs.Observer().learner, egs.Observer().front_end) == ("decaying", "fixed")
    assert egs.Observer("exact", "race", front_end="fixed").learner == "exact"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: egs.Observer(front_end="learned"), "Unknown front end"),
        (lambda: egs.record("priming-of-popout", RACE), "no layouts"),
        (
            lambda: egs.simulate("priming-of-popout", selection="race", learn_from="inspected"),
            'must be "all"',
        ),
        (
            lambda: egs.simulate("priming-of-popout", selection="race", grouping=1),
            "Unknown parameter 'grouping'",
        ),
    ],
)
def test_race_with_inapplicable_option_raises(call, message):
    with pytest.raises(egs.InputError, match=message):
        call()
