"""`egs fit` passes its options on."""

from dataclasses import replace

import egs_ppl as egs
from egs_ppl.fitting.config import FitConfig
from tests.stored_fits import build_converged_fit, load_observer_fit


def test_fit_options_reach_the_configuration(run_command, tmp_path, monkeypatch):
    fit = build_converged_fit(load_observer_fit())
    configs = []

    def return_stored_fit(config, trials, *_):
        configs.append(config)
        return replace(fit, trials=trials, options={**fit.options, "formulas": []})

    monkeypatch.setattr(FitConfig, "fit", return_stored_fit)
    monkeypatch.setattr(egs.Fit, "report", lambda _, path: path.write_text("<html></html>"))
    egs.write_trials(fit.trials, "t.csv")
    options = "--saliency linear --prior lambda=0.3 --seed 5 --chains 2 --report r.html"
    exit_code, output, _ = run_command(f"fit t.csv -o out/f.nc {options}")
    (config,) = configs
    assert exit_code == 0
    assert config.model == egs.Observer(saliency="linear")
    assert config.priors == {"change_probability": "0.3"}
    assert (config.seed, config.chains) == (5, 2)
    assert "Saved out/f.nc and r.html" in output
    assert (tmp_path / "r.html").exists()
