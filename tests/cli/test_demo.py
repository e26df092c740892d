"""`egs demo`. CI also runs it without stubs, from the wheel, and fails unless its fit converges."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import egs_ppl as egs
from egs_ppl.fitting.config import FitConfig
from tests.stored_fits import build_converged_fit, load_observer_fit


def run_demo(run_command):
    exit_code, output, error = run_command("demo --json")
    assert exit_code == 0, error
    result = json.loads(output)
    assert (result["converged"], result["divergences"]) == (True, 0)
    assert result["max_r_hat"] <= 1.01
    assert result["min_ess"] == min(row["ess"] for row in result["parameters"].values()) >= 400
    names = {path.name for path in Path("egs-demo").iterdir()}
    assert names == {".egs-outputs.jsonl", "fit.nc", "report.html", "simulated_trials.csv"}
    return result


def test_demo_fits_the_table_that_it_writes_and_prints_only_json(run_command, monkeypatch):
    stored = build_converged_fit(load_observer_fit())
    fit = replace(stored, options={**stored.options, "formulas": [], "history": []})
    monkeypatch.setattr(FitConfig, "fit", lambda _, trials, *__: replace(fit, trials=trials))
    monkeypatch.setattr(egs.Fit, "report", lambda _, path: path.write_text("<html></html>"))
    run_demo(run_command)
    written = egs.read_trials("egs-demo/simulated_trials.csv")
    assert written["rt"].tolist() == pytest.approx(egs.load("egs-demo/fit.nc").trials["rt"].tolist())


@pytest.mark.slow
def test_demo_recovers_its_change_probability(run_command):
    estimate = run_demo(run_command)["parameters"]["change_probability"]
    assert abs(estimate["mean"] - 0.4) < 3 * estimate["sd"] < 0.3
