"""Long checks of whole fits of the race model. Run them with `pytest -m slow`."""

import pytest

import egs_ppl as egs

pytestmark = pytest.mark.slow

TRUTH = {"change_probability": 0.5, "priority_gain": 3.0, "target_lead": 0.0, "mu0": 450.0}
TRUTH |= {"mu1": 50.0, "mu2": 40.0, "residual_sd": 40.0, "residual_tail": 70.0}


@pytest.fixture(scope="module")
def trials():
    """Red targets are slower by 40 ms."""
    trials = egs.simulate("priming-of-popout", trials=2000, selection="race", **TRUTH)
    trials["rt"] += 40 * (trials["target_color"] == "red")
    return trials


@pytest.fixture(scope="module")
def fit(trials):
    return egs.fit(trials, selection="race", formulas="mu0 ~ target_color", progress=False)


def test_fit_recovers_the_simulated_parameters_and_effect(fit):
    summary = fit.summary()
    (effect_name,) = [name for name in summary.index if "target_color" in name]
    truth = {name: value for name, value in TRUTH.items() if name != "mu0"} | {effect_name: 40.0}
    summary = summary.loc[list(truth)]
    assert fit.convergence.converged
    assert (abs(summary["mean"] - list(truth.values())) < 3 * summary["sd"]).all(), summary


def test_saved_fit_predicts_the_priming_and_writes_its_report(fit, trials, tmp_path):
    fit.save(tmp_path / "race.nc")
    loaded = egs.load(tmp_path / "race.nc")
    repeats = trials["target_color"] == trials["target_color"].shift()
    residuals = (trials["rt"] - loaded.trialwise()["predicted_rt"]).groupby(repeats)
    assert (abs(residuals.mean()) < 3 * residuals.sem()).all()
    assert trials["rt"][~repeats].mean() - trials["rt"][repeats].mean() > 6 * residuals.sem().max()
    loaded.report(tmp_path / "race.html")
    assert "priority_gain" in (tmp_path / "race.html").read_text(encoding="utf-8")


def test_compare_ranks_the_race_above_no_history(fit):
    assert egs.compare({"race": fit}, ["no-history"], progress=False).table.index[0] == "race"


def test_fit_with_the_exact_learner_finds_the_priming(trials):
    trials = trials.head(400)
    fit = egs.fit(trials, selection="race", learner="exact", history=(), draws=250, progress=False)
    repeats = trials["target_color"] == trials["target_color"].shift()
    predicted = fit.trialwise()["predicted_rt"].groupby(repeats).mean()
    observed = trials["rt"].groupby(repeats)
    assert fit.convergence.converged
    assert (abs(predicted - observed.mean()) < 3 * observed.sem()).all()


def test_recover_estimates_follow_the_true_values():
    recovery = egs.recover("priming-of-popout", ["race"], simulations=8, trials=400, sizes=[], progress=False)
    assert not recovery.failures
    assert (recovery.table.loc[["mu0", "residual_tail"], "correlation"] > 0.7).all()
