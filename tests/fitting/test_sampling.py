from types import SimpleNamespace

import jax
import numpy as np
import pandas as pd
import xarray as xr

from egs_ppl.fitting.sampling import SamplingProblem, create_key
from egs_ppl.reports.fit_text import describe_modes


def test_label_events_names_participants_for_the_report():
    problem = SamplingProblem(None, None, None, [], pd.Index(["p1", "p2"]), {})
    events = [
        {"action": "skipped_metric_update"},
        {"action": "mode_jumps", "participant": None, "estimated_shares": [0.7, 0.3]},
        {"action": "mode_jumps", "participant": 1, "estimated_shares": [0.7, 0.3]},
    ]
    labelled = problem.label_events(events)
    assert labelled == [*events[:2], events[2] | {"participant": "p2"}]
    sample_stats = xr.Dataset({"other_modes": (("chain", "draw"), [[0, 1, 0, 0]])})
    fit = SimpleNamespace(settings={"sampler_events": labelled}, sample_stats=sample_stats, approximate=False)
    assert "separate modes for p2. The chains jump between them, and 25% of the draws" in describe_modes(fit)


def test_create_key_distinguishes_seeds_beyond_64_bits():
    keys = [jax.random.key_data(create_key(seed)) for seed in (0, 1, 2**64, 2**64 + 1)]
    assert len(np.unique(keys, axis=0)) == 4
