"""The simulator against a NumPy loop over trials, and against the public equations."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import egs_ppl as egs
from benchmarks.numpy_loop import simulate_loop
from egs_ppl.encoding.stimuli import find_distinct_stimuli
from egs_ppl.simulation.batches import concatenate_batches
from egs_ppl.simulation.paradigms import PARADIGMS
from egs_ppl.simulation.participants import draw_participant_values
from egs_ppl.simulation.simulator import (
    Schedule,
    SimulatedObserver,
    select_simulation_components,
    simulate_searches,
)

ODDBALL_DETECTION = egs.Paradigm(
    "",
    [
        egs.display(size, {"color": target}, {"color": distractor}, target_present=is_present)
        for target, distractor in (("red", "green"), ("green", "red"))
        for size in (4, 8)
        for is_present in (True, True, False)
    ],
)


def assert_steps_match_loop(trials, **options):
    """Compare two moments of the steps for each pair of successive displays, which also tests learning."""
    stimuli, display_index = find_distinct_stimuli(trials)
    generator = np.random.default_rng(1)
    loop_steps = simulate_loop(generator, stimuli.responses[:, 0], stimuli.counts, display_index, **options)
    for power in (1, 2):
        differences = trials["steps"] ** power - loop_steps**power
        groups = differences.groupby([display_index, np.roll(display_index, 1)])
        z_scores = (groups.mean() / groups.sem()).dropna()
        assert z_scores.abs().max() < 4.5
        assert abs(z_scores.mean()) < 4 / len(z_scores) ** 0.5


def simulate_popout(simulated, trial_count, **parameters):
    """Return the activity, with the shape (trials, items, channels), and the searches."""
    table = PARADIGMS["priming-of-popout"].table(np.random.default_rng(0), 1, trial_count)
    stimuli, display_index = find_distinct_stimuli(table)
    schedule = Schedule(
        display_index=display_index,
        participant=np.zeros_like(display_index),
        starts_session=np.arange(trial_count) == 0,
        threshold=np.full(trial_count, -np.inf),
    )
    generator = np.random.default_rng(0)
    values = draw_participant_values(generator, simulated.observer, parameters | {"priority_noise": 0}, 1)
    simulated = select_simulation_components(generator, stimuli, schedule, simulated, values)
    batches = simulate_searches(generator, stimuli, schedule, simulated, values)
    scenes, searches = concatenate_batches(batches, trial_count)
    return scenes.activity.transpose(2, 0, 1).astype(float), searches


@pytest.mark.parametrize(
    ("paradigm", "parameters"),
    [("priming-of-popout", {}), ("conjunction-search", {"phi": 12, "theta": 3, "change_probability": 0.5})],
)
def test_simulate_ranks_match_the_loop(paradigm, parameters):
    trials = egs.simulate(paradigm, trials=30_000, priority_noise=0, **parameters)
    assert_steps_match_loop(trials, **parameters)


@pytest.mark.parametrize("learn_from", ["all", "inspected"])
def test_simulate_with_a_threshold_matches_the_loop(learn_from, unoptimized):
    prior = {"phi": 6, "theta": 2}
    trials = egs.simulate(
        ODDBALL_DETECTION,
        trials=40_000,
        priority_noise=0,
        quit_threshold=-2,
        quit_slope=0,
        learn_from=learn_from,
        **prior,
    )
    assert_steps_match_loop(trials, threshold=-2, inspected_only=learn_from == "inspected", **prior)


@pytest.mark.parametrize(
    ("learner", "trial_count", "change", "tolerance"),
    [("decaying", 4200, 0.3, 1e-4), pytest.param("exact", 400, 0.02, 3e-3, marks=pytest.mark.slow)],
)
def test_simulate_searches_priorities_are_the_saliencies_of_the_spikes(
    learner, trial_count, change, tolerance, float64
):
    """4,200 trials span two batches."""
    simulated = SimulatedObserver(egs.Observer(learner))
    activity, searches = simulate_popout(simulated, trial_count, change_probability=change)
    activity_sums = np.stack([activity[:, 1:].sum(1), activity[:, 0]], axis=1)
    item_counts = np.tile([3, 1], (trial_count, 1))
    rates = egs.learn(activity_sums, item_counts, 25, 10, change, learner).rates
    gains = 2 * (rates[:, 1] - rates[:, 0]) / ((1 - rates[:, 0]) * (1 - rates[:, 1]))
    assert_allclose(searches.gains.T, gains, atol=tolerance)
    for trial in (0, 1, trial_count - 1):
        assert_allclose(searches.priority[:, trial], egs.saliency(activity[trial], rates[trial]), atol=2e-3)


def test_simulate_searches_learning_from_inspected_items_omits_those_after_the_target(float64):
    activity, searches = simulate_popout(SimulatedObserver(egs.Observer(), learns_from_inspected=True), 300)
    precedes_target = (searches.priority[1:] > searches.priority[:1]).T
    has_no_tie = (searches.priority[1:] != searches.priority[:1]).all(0)
    expected_sums = (precedes_target[..., None] * activity[:, 1:]).sum(1)
    statistics = searches.statistics
    assert_allclose(statistics.item_counts, [searches.steps - 1, np.ones(300)])
    assert_allclose(statistics.activity_sums[0].T[has_no_tie], expected_sums[has_no_tie], atol=1e-5)


def test_record_with_interleaved_rows_starts_each_session_from_the_prior():
    rows = pd.DataFrame({"participant": list("ababab"), "session": [1, 1, 1, 1, 2, 1]})
    gains = egs.record(rows.assign(set_size=4, target_color="red", distractor_color="green")).gains
    is_at_prior = np.isclose(gains["color: green"], 2 * (15 / 35) / (25 / 35 * 10 / 35), atol=1e-4)
    assert is_at_prior.tolist() == [True, True, False, False, True, False]


@pytest.mark.parametrize("degrees", [5, 10, 20, 30])
def test_simulate_vertical_target_is_faster_than_unguided_search(degrees, unoptimized):
    paradigm = egs.Paradigm("", [egs.display(17, {"orientation": 0}, {"orientation": degrees})])
    assert egs.simulate(paradigm, trials=4000, priority_noise=0)["steps"].mean() < 8  # Unguided: 9.


@pytest.mark.parametrize(("count_per_kind", "is_target_lower"), [(1, False), (4, True)])
def test_learn_ranks_a_target_with_frequent_features_below_distractors(count_per_kind, is_target_lower):
    """The 3:2 conjunction of docs/front-end.md, without contrast, noise or the simulator."""
    has_target_level = np.array([[1, 1, 1], *(1 - np.eye(3))])
    activity = 0.05 + 0.9 * np.hstack([has_target_level, 1 - has_target_level])
    activity_sums = np.tile([count_per_kind * activity[1:].sum(0), activity[0]], (60, 1, 1))
    item_counts = np.tile([3 * count_per_kind, 1], (60, 1))
    rates = egs.learn(activity_sums, item_counts, phi=25, theta=10, change_probability=0.3).rates
    target_saliency, distractor_saliency = egs.saliency(activity[:2], rates[-1])
    assert (target_saliency < distractor_saliency) == is_target_lower
