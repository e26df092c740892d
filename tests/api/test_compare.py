"""`egs.compare` validates finished fits and isolates failures. Sampling and scoring are replaced by stubs."""

from dataclasses import replace

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

import egs_ppl as egs
from egs_ppl.analysis.comparison import run
from egs_ppl.fitting.config import FitConfig
from tests.stored_fits import build_converged_fit, build_scores, load_observer_fit


@pytest.fixture
def fit():
    return build_converged_fit(load_observer_fit())


@pytest.fixture
def stub_scores(monkeypatch):
    monkeypatch.setattr(run, "leave_one_out", lambda fit, _: build_scores(len(fit.trials)))
    monkeypatch.setattr(run, "score_held_out_trials", lambda fit, *_: build_scores(len(fit.trials)).elpd)


def test_compare_fits_of_different_trials_raises(fit):
    narrower = fit.trials.copy()
    narrower.attrs = fit.trials.attrs | {"rt_range": (200.0, 2000.0)}
    tables = {
        "120 trials against 119": fit.trials.iloc[:-1],
        "rt differs in row 7": fit.trials.assign(rt=fit.trials["rt"].where(fit.trials.index != 6)),
        "rt_range": narrower,
    }
    for cause, trials in tables.items():
        with pytest.raises(egs.InputError, match=f"a and b are fits of different trials .*{cause}"):
            egs.compare({"a": fit, "b": replace(fit, trials=trials)})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"draws": 100}, "keep their own settings"),
        ({"design": "design.toml"}, "these are finished fits"),
        ({"models": {"a": "one-back"}}, "a names both a finished fit and a model"),
    ],
)
def test_compare_arguments_that_conflict_with_finished_fits_raise(fit, arguments, message):
    with pytest.raises(egs.InputError, match=message):
        egs.compare({"a": fit, "b": fit}, **arguments)


def test_compare_invalid_user_function_is_listed_and_the_others_are_ranked(fit, stub_scores):
    def in_seconds(trials, rt):
        numpyro.sample("rt", dist.Normal(numpyro.sample("mean", dist.Normal()), 1), obs=rt / 1000)

    result = egs.compare({"a": fit, "b": load_observer_fit()}, [in_seconds], progress=False)
    assert result.verdict.startswith("in_seconds failed: in_seconds must observe rt as it is given, in ms")
    assert "a fit of b did not converge" in result.verdict
    assert list(result.table.index) == ["a", "b"]


def test_compare_out_of_memory_is_listed_and_the_others_are_ranked(fit, stub_scores, monkeypatch):
    monkeypatch.setattr(FitConfig, "fit", lambda *_: np.ones((2**28, 2**28)))
    result = egs.compare({"a": fit, "b": fit}, "one-back", progress=False)
    assert list(result.failures) == ["one-back"]
    assert result.verdict.startswith("one-back failed: It ran out of memory.")
    assert list(result.table.index) == ["a", "b"]


def test_compare_model_with_a_failed_fold_is_left_out_of_that_ranking(fit, stub_scores, monkeypatch):
    def fail_with_seed_1(config, *_):
        if config.seed == 1:
            raise MemoryError
        return fit

    monkeypatch.setattr(FitConfig, "fit", fail_with_seed_1)
    fits = {name: replace(fit, settings={**fit.settings, "seed": seed}) for seed, name in enumerate("ab")}
    result = egs.compare(fits, predict="later", progress=False)
    assert list(result.failures) == ["b, predicting later,"]
    assert list(result.table.index) == ["a", "b"]
    assert list(result.predictions["later"].index) == ["a"]
