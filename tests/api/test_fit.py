"""`egs.fit` validates its arguments, and `Fit.save` and `egs.load` handle bad files."""

from dataclasses import replace
from pathlib import Path

import pytest
import xarray as xr

import egs_ppl as egs
from egs_ppl.reports.fit_text import describe_terms
from tests.stored_fits import build_converged_fit, load_observer_fit


@pytest.fixture
def fit():
    return build_converged_fit(load_observer_fit())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"selection": "lottery"}, "Unknown selection"),
        ({"chains": 1}, "chains must be .* from 2"),
        ({"seed": -1}, "seed must be"),
        ({"rival": "one-back", "learner": "exact"}, "do not apply to one-back"),
    ],
)
def test_fit_invalid_setting_is_named(fit, settings, message):
    with pytest.raises(egs.InputError, match=message):
        egs.fit(fit.trials, **settings)


def test_fit_every_parameter_fixed_raises(fit):
    trials = fit.trials[fit.trials["participant"] == fit.trials["participant"].iloc[0]]
    names = replace(fit, trials=trials, options={"history": ()}).parameters
    with pytest.raises(egs.InputError, match="nothing to fit"):
        egs.fit(trials, priors=dict.fromkeys(names, 0.5), history=(), progress=False)


def test_save_interrupted_keeps_the_existing_file(fit, tmp_path, monkeypatch):
    def write_partially(path, _):
        path.write_text("partial")
        raise KeyboardInterrupt

    (tmp_path / "fit.nc").write_bytes(b"existing")
    monkeypatch.setattr(Path, "write_bytes", write_partially)
    with pytest.raises(KeyboardInterrupt):
        fit.save(tmp_path / "fit.nc")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"fit.nc": b"existing"}


def test_load_damaged_foreign_newer_or_missing_file_raises(fit, tmp_path):
    fit.save(tmp_path / "complete.nc")
    contents = (tmp_path / "complete.nc").read_bytes()
    (tmp_path / "truncated.nc").write_bytes(contents[: len(contents) // 2])
    xr.Dataset({"x": ("i", [1])}).to_netcdf(tmp_path / "foreign.nc")
    xr.Dataset(attrs={"format": "egs-ppl fit", "format_version": 99}).to_netcdf(tmp_path / "newer.nc")
    causes = {"truncated": "damaged", "foreign": "not a fit", "newer": "version 99", "missing": "no such"}
    for name, cause in causes.items():
        with pytest.raises(egs.InputError, match=f"{name}.nc.*{cause}"):
            egs.load(tmp_path / f"{name}.nc")


def test_load_fit_with_statistics_of_an_earlier_sampler_opens(fit, tmp_path):
    sample_stats = fit.sample_stats.assign(mirrored=fit.posterior["mu0"] > 400)
    settings = {**fit.settings, "sampler_events": [{"action": "mirror"}, {"action": "hops"}]}
    replace(fit, sample_stats=sample_stats, settings=settings).save(tmp_path / "fit.nc")
    loaded = egs.load(tmp_path / "fit.nc")
    assert loaded.convergence.converged
    assert describe_terms(loaded) == describe_terms(fit)
