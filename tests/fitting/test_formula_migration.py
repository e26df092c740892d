"""Saved fits keep the meaning of their formulas.

Version 0.4.0 saved `fit-v2-formulas.nc`, a fit of `no-history` to simulated trials, with these formulas:

    mu0 ~ x + x**2 + load        (load was an ordered categorical: low, medium, high)
    residual_sd ~ (I(x*(k+1))|participant)
    residual_tail ~ I(x*(k+1)) + I(x*k+1)
    lapse ~ I(-x**2)
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import egs_ppl as egs
from egs_ppl.encoding.formulas import read_formulas
from egs_ppl.fitting.formula_migration import migrate_formulas

FIXTURE = Path(__file__).parents[1] / "fixtures" / "fit-v2-formulas.nc"


@pytest.fixture(scope="module")
def fit():
    return egs.load(FIXTURE)


def get_covariates(fit, trials):
    return {
        effect.name: column
        for formula in fit.encoder.formulas
        for effect, column in zip(formula.effects, formula.compute_covariates(trials), strict=True)
    }


def test_load_old_fit_has_the_fitted_covariates(fit):
    loads = pd.Categorical(fit.trials["load"], ["low", "medium", "high"], ordered=True)
    new = fit.trials.assign(x=fit.trials["x"] + 0.25, load=loads)
    x = new["x"]
    k = new["k"]
    expected = {
        "mu0(x)": x,
        "mu0(load[low])": loads == "low",
        "mu0(load[medium])": loads == "medium",
        "residual_sd(I(x * (k + 1)))": x * (k + 1),
        "residual_tail(I(x * k + 1))": x * k + 1,
        "lapse(I(-x ** 2))": x**2,
    }
    pd.testing.assert_frame_equal(pd.DataFrame(get_covariates(fit, new)), pd.DataFrame(expected, dtype=float))
    assert set(expected) <= set(fit.posterior) & set(fit.priors)
    assert {"residual_sd(I(x * (k + 1)))_spread", "residual_sd(I(x * (k + 1)))_participant"} <= set(
        fit.posterior
    )


def test_load_old_fit_gives_the_values_of_version_0_4_0(fit):
    log_likelihood = fit.log_likelihood()["rt"].mean(["chain", "draw"])
    np.testing.assert_allclose(log_likelihood[:4], [-6.2131257, -5.561783, -5.589242, -5.757325], atol=1e-4)
    assert float(log_likelihood.sum()) == pytest.approx(-287.0624, abs=1e-3)
    levels = fit.contrasts().query("predictor == 'load' and reference == ''").set_index("level")["mean"]
    assert levels.to_dict() == pytest.approx({"high": 419.599406, "low": 461.027295, "medium": 424.536255})


def test_load_old_fit_logs_the_changed_formulas(caplog):
    egs.load(FIXTURE)
    assert "The fit keeps that meaning, as 'mu0 ~ x + load'" in caplog.text
    assert "as 'lapse ~ [0.4.0] I(-x**2)'" in caplog.text
    assert "residual_sd" not in caplog.text


def test_load_resaved_fit_is_not_migrated_twice(fit, tmp_path):
    fit.save(tmp_path / "again.nc")
    again = egs.load(tmp_path / "again.nc")
    assert again.options == fit.options
    assert again.posterior.identical(fit.posterior)


def test_load_new_fit_keeps_ordered_levels_and_terms(fit, tmp_path):
    loads = pd.Categorical(fit.trials["load"], ["low", "medium", "high"], ordered=True)
    new_fit = replace(
        fit,
        trials=egs.read_trials(fit.trials.assign(load=loads)),
        options={**fit.options, "formulas": ["mu0 ~ load + I(-x**2)"]},
    )
    new_fit.save(tmp_path / "new.nc")
    covariates = get_covariates(egs.load(tmp_path / "new.nc"), fit.trials)
    assert list(covariates) == ["mu0(load[medium])", "mu0(load[high])", "mu0(I(-x ** 2))"]
    np.testing.assert_array_equal(covariates["mu0(I(-x ** 2))"], -(fit.trials["x"] ** 2))


def migrate(text, labels, trials):
    priors = {f"mu0({label})": "0" for label in labels}
    specification = {"options": {"formulas": [f"mu0 ~ {text}"]}, "priors": priors, "settings": {}}
    return migrate_formulas(specification, trials, xr.Dataset())[0]


@pytest.mark.parametrize(
    ("text", "labels", "expected"),
    [
        ("log(x)*k", ["log(x)", "k", "log(x):k"], "log(x)*k"),
        ("0 + x", ["x"], "x"),
        ("x k", ["x"], "x"),
        ("x - k", ["x"], "x"),
        ("x/k", ["x", "x:k"], "x + x:k"),
        ("(0 + x|participant)", ["x"], "x + (x|participant)"),
        ("I((x > 1) + (k > 1))", ["I(x > 1 + k > 1)"], "[0.4.0] I((x > 1) + (k > 1))"),
    ],
)
def test_migrate_formulas_rewrites_only_changed_meanings(fit, text, labels, expected):
    texts = migrate(text, labels, fit.trials)["options"]["formulas"]
    assert texts == [f"mu0 ~ {expected}"]
    assert [effect.column for effect in read_formulas(texts, fit.trials)[0].effects] == labels


def test_migrate_formulas_missing_coefficient_raises(fit):
    with pytest.raises(egs.InputError, match=r"no coefficient mu0\(k\)"):
        migrate("x + k", ["x"], fit.trials)
