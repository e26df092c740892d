"""One fit with absent targets, history terms and formulas, and its predictions and report."""

import json
from dataclasses import replace

import arviz_stats
import jax
import numpy as np
import pandas as pd
import pytest

import egs_ppl as egs
from egs_ppl.analysis.checks import compute_predictive_checks
from egs_ppl.models.percept import FrontEnd
from tests.stored_fits import thin_fit

ODDBALL = egs.Paradigm(
    "is there one red among green, or one green among red?",
    [
        egs.display(size, {"color": target}, {"color": distractor}, target_present=present)
        for target, distractor in (("red", "green"), ("green", "red"))
        for size in (3, 6)
        for present in (True, False)
    ],
)
FIXED = {"phi": 25, "theta": 10, "priority_noise": 1, "lapse": 1e-3, "miss_slope": 0.3}
TRUTH = {"miss_rate": 0.08, "motor_error": 0.02, "absent_cost": 60, "response_repetition": 25}
SHARED_SPREADS = [
    f"{name}_spread" for name in ("residual_sd", "residual_tail", "inspection_sd", "motor_error")
]
"""The simulated participants do not differ in these, and fewer parameters make the fit faster."""
MARKUP_LEVEL = "<b>[old]/=1"


@pytest.fixture(scope="module")
def fit():
    trials = egs.simulate(ODDBALL, participants=4, trials=400, mu1=[40, 40, 80, 80], **FIXED, **TRUTH)
    trials["group"] = np.where(trials["participant"] > "sim2", "young", MARKUP_LEVEL)
    trials["cue"] = np.random.default_rng(0).choice(["invalid", "valid"], len(trials))
    trials["rt"] -= 50 * (trials["cue"] == "valid")
    trials.loc[::50, "rt"] = np.nan
    formulas = ["mu0 ~ cue + (1|participant)", "mu1 ~ group"]
    trials["participant"] = trials["participant"].replace(
        {"sim1": "<script>alert(1)</script>", "sim4": "$\\alpha_$"}
    )
    table = trials.sort_values("trial", kind="stable")
    priors = FIXED | dict.fromkeys(SHARED_SPREADS, 0) | {"mu1": "LogNormal(4, 0.5)"}
    return egs.fit(table, formulas=formulas, history=["response"], priors=priors, draws=250, progress=False)


def compute_mean_interval_width(table):
    return (table["predicted_rt_upper"] - table["predicted_rt_lower"]).mean()


def select_one_draw(fit):
    return replace(fit, posterior=fit.posterior.isel(chain=[0], draw=[3]))


def test_fit_recovers_the_stopping_rule_and_history_terms(fit):
    summary = fit.summary().loc[list(TRUTH)]
    assert fit.convergence.converged
    assert "lapse" not in fit.posterior
    assert (abs(summary["mean"] - list(TRUTH.values())) < 3 * summary["sd"]).all(), summary
    checks = compute_predictive_checks(fit)
    for name in ("misses", "false_alarms", "slope", "rt_by_set_size"):
        assert checks[name].table["misfit"].sum() <= 1, checks[name]


def test_contrasts_are_on_the_natural_scale(fit):
    contrasts = fit.contrasts().set_index(["parameter", "level", "reference"])
    cue = contrasts.loc["mu0", "valid", "invalid"]
    group = contrasts.loc["mu1", "young", MARKUP_LEVEL]
    assert cue["mean"] == pytest.approx(-50, abs=3 * cue["sd"])
    assert (cue["p_positive"], cue["unit"], group["unit"]) == (0, "ms", "ms")
    assert group["mean"] == pytest.approx(40, abs=2 * group["sd"])
    young = fit.posterior["mu1"] * np.exp(fit.posterior["mu1(group[young])"] / 2)
    assert contrasts.loc["mu1", "young", ""]["mean"] == pytest.approx(float(young.mean()))


def test_trialwise_beliefs_equal_those_of_learn(fit):
    one_draw = select_one_draw(fit)
    table = one_draw.trialwise().query("participant == 'sim2'")
    displays, _ = egs.encode(fit.trials.query("participant == 'sim2'"))
    percept = FrontEnd().precompute(jax.device_get(displays))
    sums = np.moveaxis(percept.activity_sums, -1, 0)
    counts = np.moveaxis(percept.item_counts, -1, 0)
    change_probability = one_draw.posterior["change_probability_participant"].sel(participant="sim2").item()
    rates = egs.learn(sums, counts, 25, 10, change_probability).rates
    np.testing.assert_allclose(table[["target_rate_color_red", "target_rate_color_green"]], rates[:, 1], 1e-4)
    distractor, target = rates[:, :, 0].T
    gain = 2 * (target - distractor) / ((1 - distractor) * (1 - target))
    np.testing.assert_allclose(table["gain_color_red"], gain, 1e-3)


def test_trialwise_keeps_every_trial_and_predicts_the_rts(fit):
    table = fit.trialwise(draws=100)
    pd.testing.assert_frame_equal(table[list(fit.trials)], fit.trials)
    assert (table["expected_rank"].isna() == ~table["target_present"]).all()
    assert (table["predicted_rt_lower"] < table["predicted_rt"]).all()
    assert (table["predicted_rt"] < table["predicted_rt_upper"]).all()
    correct = table[table["correct"]].dropna(subset="rt")
    assert np.polyfit(correct["predicted_rt"], correct["rt"], 1)[0] == pytest.approx(1, abs=0.1)
    assert table["predicted_accuracy"].mean() == pytest.approx(table["correct"].mean(), abs=0.01)


def test_trialwise_new_trials_use_fitted_values_or_else_the_population(fit):
    rows = fit.trials.query("participant == 'sim3'").drop(columns=["rt", "correct"])
    known = fit.trialwise(rows, draws=100)
    new = fit.trialwise(rows.assign(participant="new"), draws=100)
    expected = fit.trialwise(draws=100).query("participant == 'sim3'")
    np.testing.assert_allclose(known["predicted_rt"], expected["predicted_rt"], rtol=1e-4)
    assert compute_mean_interval_width(new) > 2 * compute_mean_interval_width(known)
    replicated = fit.predict(rows, draws=100)
    mean_rt = replicated["rt"].where(replicated["correct"]).mean()
    assert mean_rt == pytest.approx(known["predicted_rt"].mean(), rel=0.02)
    with pytest.raises(egs.InputError, match=r"mu0 ~ cue.*neutral"):
        fit.predict(rows.assign(cue="neutral"))


def test_log_likelihood_includes_the_answer(fit):
    tree = thin_fit(fit, 200).tree
    assert 10 < arviz_stats.loo(tree).p < 60
    assert tree["log_likelihood"].sizes["trial"] == fit.trials["rt"].between(150, 10_000).sum()
    density = tree["log_likelihood"]["rt"].mean(["chain", "draw"])
    correct = tree["observed_data"]["correct"]
    assert density[correct].median() - density[~correct].median() > 2


def test_predict_command_on_a_saved_fit_equals_trialwise(fit, run_command):
    fit.save("fit.nc")
    pd.testing.assert_frame_equal(egs.load("fit.nc").contrasts(), fit.contrasts())
    exit_code, output, _ = run_command("predict fit.nc --draws 100 --json")
    assert exit_code == 0
    assert {"expected_rank", "gain_color_red"} < set(json.loads(output)["quantities"])
    actual = pd.read_csv("predictions.csv")["predicted_rt"]
    np.testing.assert_allclose(actual, fit.trialwise(draws=100)["predicted_rt"], rtol=1e-5)


def test_report_is_self_contained_and_escapes_names(fit, tmp_path):
    fit.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count('src="data:image/svg+xml') == page.count("src=") == 4
    for expected in (
        "simulated reaction times",
        "Converged",
        "Priming of target_color",
        "young - &lt;b&gt;[old]",
        "LogNormal(4, 0.5)",
        "no RT: 32",
    ):
        assert expected in page
    assert MARKUP_LEVEL not in page
    assert "<script" not in page


def predict_first_trials(fit, trials, row_count):
    return select_one_draw(fit).trialwise(trials).head(row_count)[["predicted_accuracy", "predicted_rt"]]


@pytest.mark.parametrize("participant", ["sim2", "not fitted"])
def test_trialwise_new_trials_do_not_depend_on_later_rows(fit, participant):
    trials = fit.trials.query("participant == 'sim2'").assign(participant=participant).drop(columns="trial")
    is_selected = (trials["set_size"] == 6) & trials["target_present"] & (trials["target_color"] == "red")
    selected = trials[is_selected].head(20)
    uniform = pd.concat([selected] * 20, ignore_index=True)
    mixed = pd.concat([selected, trials.head(380)], ignore_index=True)
    np.testing.assert_allclose(
        predict_first_trials(fit, uniform, 20), predict_first_trials(fit, mixed, 20), rtol=1e-4
    )


def test_trialwise_fitted_trials_given_as_new_ones_have_the_same_predictions(fit):
    row_count = len(fit.trials)
    np.testing.assert_allclose(
        predict_first_trials(fit, fit.trials, row_count),
        predict_first_trials(fit, None, row_count),
        rtol=1e-4,
    )
