from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpyro import handlers
from scipy.special import expit, logit

import egs_ppl as egs
from egs_ppl.core.hierarchy import NumPyroSource, apply_effects
from egs_ppl.core.priors import resolve_priors
from egs_ppl.execution.batch import BatchStrategy
from tests.compilation import jit_unoptimized


@pytest.fixture(scope="module")
def trials():
    table = egs.simulate("priming-of-popout", participants=3, trials=12)
    return table.assign(
        group=np.where(table["participant"] == "sim3", "b", "a"),
        cue=np.resize(["valid", "invalid", "neutral"], 36),
        soa=np.resize([100.0, 200, 400, 800], 36),
        **{"key.size": np.arange(36) % 5, "gap": np.where(table.index == 14, None, "x")},
    )


def get_parameter_specs(trials, *formulas):
    return egs.Observer().get_parameter_specs(egs.encode(trials, formulas=formulas, history=())[0].structure)


@pytest.mark.parametrize(
    ("formula", "names"),
    [
        ("mu0 ~ cue + (1|participant)", ["mu0(cue[neutral])", "mu0(cue[valid])"]),
        ("mu0~0+GROUP", ["mu0(GROUP[b])"]),
        ("mu1 ~ group * log(soa)", ["mu1(group[b])", "mu1(log(soa))", "mu1(group[b]:log(soa))"]),
        ("mu0 ~ T(cue, 'neutral')", ["mu0(T(cue, 'neutral')[invalid])", "mu0(T(cue, 'neutral')[valid])"]),
        ("lambda ~ I(soa > 300)", ["change_probability(I(soa > 300))"]),
        ("phi ~ group", ["prior_strength(group[b])", "prior_bias(group[b])"]),
        ("lapse ~ key.size", ["lapse(key.size)"]),
    ],
)
def test_formula_coefficients_are_named_after_their_columns(trials, formula, names):
    assert [name for name in get_parameter_specs(trials, formula) if "(" in name] == names


def test_formula_group_terms_give_participant_spreads(trials):
    priors = resolve_priors(
        get_parameter_specs(trials, "mu0 ~ group + (soa|participant)", "lapse ~ (1|participant)")
    )
    assert priors["mu0(group[b])_spread"] == 0
    assert priors["mu0(soa)_spread"] != 0
    assert priors["lapse_spread"] != 0 == resolve_priors(get_parameter_specs(trials))["lapse_spread"]


def test_formula_applies_the_linear_predictor_through_the_link(trials, float64):
    displays = egs.encode(trials, formulas="change_probability ~ group + soa")[0]
    given = {
        "change_probability": 0.3,
        "change_probability(group[b])": 0.9,
        "change_probability(soa)": -0.002,
    }
    specs = egs.Observer().get_parameter_specs(displays.structure)

    def sample_values(priors):
        """Return the value on each trial, and each participant's own if they differ."""
        source = NumPyroSource(specs, resolve_priors(specs, priors), displays)
        values = handlers.seed(source.sample, 0)(["change_probability"])
        strategy = BatchStrategy(displays.participant, displays.participant_count)
        parameters = strategy.map_trials(partial(apply_effects, specs=specs), values, displays.trials)
        return parameters["change_probability"], source.values.get("change_probability_participant")

    columns = pd.DataFrame({"b": trials["group"] == "b", "soa": trials["soa"]})
    expected = expit(logit(0.3) + (columns - columns.mean()) @ [0.9, -0.002])
    by_trial, _ = jit_unoptimized(partial(sample_values, given))()
    np.testing.assert_allclose(by_trial, expected.astype(float))

    varying = given | {"change_probability_spread": 1e-9}
    by_trial, by_participant = jit_unoptimized(partial(sample_values, varying))()
    np.testing.assert_allclose(by_trial, expected.astype(float), atol=1e-6)
    log_odds = logit(np.array(by_participant))
    assert log_odds[2] - log_odds[0] == pytest.approx(0.9), "a participant's value includes the group effect"


@pytest.mark.parametrize(
    ("formulas", "message"),
    [
        ("mu0 = cue", "A formula reads like"),
        ("mu0 ~ cue +", "In the formula 'mu0 ~ cue \\+'"),
        ("mu0 ~ (cue", "In the formula"),
        ("mu0 ~ cue ~ soa", "In the formula"),
        ("mu0 ~ clue", "there is no column clue"),
        ("mu9 ~ cue", "'mu9'. Choose from"),
        ("miss_rate ~ cue", "'miss_rate'. Choose from"),
        ("mu0 ~ rt", "what the model predicts"),
        ("mu0 ~ set_size", "the same on every trial"),
        ("mu0 ~ target_color + distractor_color", "follows from the terms before it"),
        ("mu0 ~ (1|cue)", "only participant can follow"),
        ("mu0 ~ gap", "gap is empty in row 15 of the table, of participant 'sim2'"),
        ("mu0 ~ log(soa - 100)", "infinite or undefined"),
        ("mu0 ~ log(cue)", "In the formula"),
        ("mu0 ~ C(trial):C(soa):cue", "too many levels"),
        (["mu0 ~ cue", "mu0 ~ soa"], "Two formulas are about mu0"),
        ("mu0 ~ open('written', 'w')", "open is not one of the functions allowed"),
        ("mu0 ~ np.log(soa)", "np.log is not one of the functions allowed"),
        ("mu0 ~ I(9 ** 9 ** 9)", "to the power 2, 3 or 4"),
    ],
)
def test_fit_invalid_formula_raises(trials, formulas, message):
    with pytest.raises(egs.InputError, match=message):
        egs.fit(trials, formulas=formulas)
