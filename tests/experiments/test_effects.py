"""Observed effects, against direct calculations on simulated trials."""

import numpy as np
import pandas as pd
import pytest

import egs_ppl as egs
from egs_ppl.experiments.effects import effects


def test_priming_skips_errors_and_session_starts():
    colors = ["red", "red", "green", "green", "red", "red", "red", "green"]
    table = pd.DataFrame(
        {"session": [1] * 5 + [2] * 3, "set_size": 4, "target_color": colors, "distractor_color": "blue"}
    )
    table = egs.read_trials(
        table.assign(rt=[900, 500, 600, 800, 620, 900, 520, 640], correct=[1, 1, 1, 0, 1, 1, 1, 1])
    )
    priming = {effect.name: effect for effect in effects(table)}["priming_target_color"].observed(table)
    assert priming[1] == pytest.approx(620 - 510)
    assert 8 not in priming


def compute_effects(**columns):
    trials = egs.read_trials(pd.DataFrame(columns))
    return {effect.name: effect.observed(trials).to_dict() for effect in effects(trials)}


@pytest.fixture(scope="module")
def detection():
    """Simulated: 10 and 30 ms an item, 50 ms for a change of answer, and participants' rows interleaved."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "participant": ["a", "b"] * 400,
            "set_size": rng.choice([2, 4, 8], 800),
            "target_present": rng.random(800) < 0.5,
            "correct": rng.random(800) < 0.9,
            "features": "none",
        }
    )
    changed = table["target_present"] != table.groupby("participant")["target_present"].shift()
    slope = np.where(table["target_present"], 10, 30)
    return egs.read_trials(table.assign(rt=400 + slope * table["set_size"] + 50 * changed))


def test_observed_agrees_with_pandas_groupby(detection):
    observed = {effect.name: effect.observed(detection) for effect in effects(detection)}
    correct = detection[detection["correct"]]
    present = detection[detection["target_present"]]
    cells = correct[~correct["target_present"]].groupby(["participant", "set_size"])["rt"].mean().unstack()
    assert observed["slope"]["absent"] == pytest.approx(np.polyfit([2, 4, 8], cells.T, 1)[0].mean())
    np.testing.assert_allclose(observed["misses"], 100 - 100 * present.groupby("set_size")["correct"].mean())
    lagged_presence = detection.groupby("participant")["target_present"].shift(2)
    usable = detection[detection["correct"] & lagged_presence.notna()]
    means = usable.groupby([lagged_presence == detection["target_present"], "participant"])["rt"].mean()
    assert observed["priming_response"][2] == pytest.approx(means.loc[False].mean() - means.loc[True].mean())


def test_effect_of_replications_equals_weighted_sums(detection):
    replicated = np.random.default_rng(1).normal(500, 50, (3, len(detection)))
    by_name = {effect.name: effect for effect in effects(detection)}
    for effect in by_name.values():
        np.testing.assert_allclose(effect.of(replicated), (effect.weights @ replicated.T).T)
    counted = replicated > 480
    counted[2] = False
    cell = (detection["correct"] & detection["target_present"] & (detection["set_size"] == 2)).to_numpy()
    observed = by_name["rt_by_set_size"].of(np.where(detection["correct"], replicated, np.nan), counted)
    assert observed[0, 0] == pytest.approx(replicated[0, cell & counted[0]].mean())
    assert observed[2, 0] == pytest.approx(replicated[2, cell].mean())


def test_priming_lags_count_missing_trials_within_a_block():
    effects = compute_effects(
        block=[1, 1, 1, 1, 1, 2],
        trial=[1, 2, 3, 5, 6, 7],
        response=list("aabbab"),
        rt=[900, 500, 600, 1000, 640, 2000],
        set_size=4,
        features="none",
    )
    assert effects["priming_response"][1] == (600 + 640) / 2 - 500
    assert effects["priming_response"][2] == 600 - 1000


def test_streak_and_distance_use_circular_orientation():
    effects = compute_effects(
        target_orientation=[90, 90, 175, 175, 175, 20],
        distractor_orientation=[2, 2, 90, 90, 90, 100],
        rt=[700, 600, 900, 620, 500, 800],
        set_size=36,
    )
    assert effects["streak"] == {1: 800, 2: 610, 3: 500}
    assert effects["distance_orientation"] == {"0-10": 900, "60-90": 800}


def test_singleton_count_and_last_occupant_give_cell_means():
    effects = compute_effects(
        target_shape="o",
        distractor_shape="x",
        distractor2_shape="+",
        distractor2_count=[0, 1, 0, 1],
        target_location=[1, 1, 2, 1],
        distractor_locations=["2 3", "2 3", "11 3", "2 3"],
        rt=[500, 600, 700, 900],
        set_size=3,
    )
    assert effects["rt_by_distractor2_count"] == {0: 600, 1: 750}
    assert effects["last_at_location"] == {"the target": 600, "a distractor": 700, "nothing": 900}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(25))
def test_find_effects_small_unbalanced_table_gives_finite_values(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(1, 9)

    def sample_levels(*levels):
        return rng.choice(rng.permutation(levels)[: rng.integers(1, len(levels) + 1)], rows)

    present = sample_levels(0, 1)
    effects = compute_effects(
        participant=sample_levels("a", "b"),
        block=sample_levels("x", "y"),
        target_present=present,
        set_size=present + sample_levels(0, 1, 5),
        target_color=np.where(present | rng.integers(2), sample_levels("red", "blue"), None),
        distractor_color=sample_levels("red", "green"),
        target_hue=sample_levels(0, 100),
        distractor_hue=sample_levels(5, 300),
        target_location=sample_levels("", "1", "2"),
        distractor_locations=sample_levels("", "1 2"),
        rt=[500, *sample_levels(np.nan, 600, 700)[1:]],
        correct=[present.all() or rng.integers(2), *sample_levels(0, 1)[1:]],
    )
    assert np.isfinite([value for rows in effects.values() for value in rows.values()]).all()


def test_singleton_location_frequency_recovers_the_costs():
    rng = np.random.default_rng(0)
    frequent = np.repeat([1, 3], 300)
    singleton = np.where(rng.random(600) < 0.5, frequent, rng.integers(7, size=600))
    target = rng.integers(1, 7, 600)
    cost = np.select([singleton == frequent, singleton > 0, target == frequent], [100, 200, 30])
    effects = compute_effects(
        participant=frequent,
        set_size=6,
        target_shape="o",
        distractor_shape="x",
        distractor2_shape="+",
        distractor2_count=np.sign(singleton),
        distractor2_locations=singleton,
        target_location=target,
        rt=500 + cost,
    )
    by_singleton = effects["rt_by_distractor2_location_frequency"]
    assert [by_singleton["frequent"], by_singleton["rare"]] == pytest.approx([600, 700])
    assert effects["rt_by_target_at_distractor2_location"] == pytest.approx({"frequent": 530, "rare": 500})
    assert "rt_by_target_location_frequency" not in effects


def test_target_location_frequency_recovers_the_means():
    target = np.tile([1, 1, 1, 1, 1, 2, 3, 4], 20)
    effects = compute_effects(
        set_size=4, features="none", target_location=target, rt=np.where(target == 1, 500, 560)
    )
    assert effects["rt_by_target_location_frequency"] == pytest.approx({"frequent": 500, "rare": 560})


def test_dimension_switch_separates_feature_and_dimension():
    effects = compute_effects(
        set_size=9,
        target_present=[1, 1, 1, 1, 0, 1],
        target_color=["red", "red", "blue", "green", None, "red"],
        target_orientation=[0, 0, 0, 30, None, 0],
        distractor_color="green",
        distractor_orientation=0,
        rt=[900, 500, 505, 540, 800, 700],
    )
    assert effects["dimension_switch"] == {"feature": 5, "dimension": 40}


def test_log_slopes_include_the_target_alone():
    set_size = np.array([1, 1, 2, 8, 8, 2, 8])
    rt = np.array([500, 520, 560, 600, 640, 700, 900])
    colors = [None, None, "blue", "blue", "blue", "orange", "orange"]
    effects = compute_effects(set_size=set_size, target_color="red", distractor_color=colors, rt=rt)
    for color, rows in {"blue": [0, 1, 2, 3, 4], "orange": [0, 1, 5, 6]}.items():
        expected = np.polyfit(np.log(set_size[rows]), rt[rows], 1)[0]
        assert effects["log_slope_by_distractor"][color] == pytest.approx(expected)


def test_named_column_gives_rt_by_level(tmp_path):
    design = tmp_path / "design.toml"
    design.write_text('features = "none"\n[columns]\nafter = { previous = "correct" }')
    log = pd.DataFrame({"set_size": 4, "rt": [900, 500, 400, 650, 520], "correct": [1, 1, 0, 1, 1]})
    effects = {effect.name: values.to_dict() for effect, values in egs.check(log, design).effects}
    assert effects["rt_by_column_after"] == {"False": 650, "True": 510}
