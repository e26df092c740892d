import numpy as np
import pytest

import egs_ppl as egs
from egs_ppl.fitting.config import FitConfig
from egs_ppl.utils.progress import ProgressMonitor
from tests.models.helpers import build_trials


class SamplingReachedError(Exception):
    pass


def test_fit_rt_limits_do_not_depend_on_held_out_rts(monkeypatch):
    limits = []

    def record_limits(problem, *_):
        trials = problem.data.displays.trials
        limits.append((trials.rt_range, trials.structure.is_truncated))
        raise SamplingReachedError

    monkeypatch.setattr("egs_ppl.fitting.config.sample_posterior", record_limits)
    trials = build_trials("priming-of-popout", 2000)
    trials["rt"] = trials["rt"].where(trials["rt"] < 700)
    held_out = np.arange(2000) >= 1500
    for held_out_rt in (160.0, 9500.0):
        table = trials.assign(rt=trials["rt"].mask(held_out, held_out_rt))
        with pytest.raises(SamplingReachedError):
            FitConfig(egs.Observer()).fit(table, ProgressMonitor(), held_out)
    assert limits == [((150, trials["rt"][:1500].max()), (False, True))] * 2


def test_fit_config_laplace_with_exact_learner_raises():
    with pytest.raises(egs.InputError, match="only by MCMC"):
        FitConfig(egs.Observer("exact"), method="laplace")


def test_fit_rival_with_a_learner_raises():
    with pytest.raises(egs.InputError, match="do not apply to one-back"):
        egs.fit(build_trials("priming-of-popout", 50), "exact", rival="one-back")
