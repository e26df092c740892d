"""New trials are encoded with the channels and locations of the fitted ones."""

from functools import partial

import jax
import numpy as np
import pandas as pd
import pytest

import egs_ppl as egs
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.models.percept import FrontEnd


def create_trials(row_count, **columns):
    generator = np.random.default_rng(0)
    shapes = np.array(["circle", "square", "star"])
    target = np.append([0, 0, 0], generator.integers(3, size=row_count - 3))
    table = {
        "set_size": np.append([4, 4, 4], generator.choice([4, 8], row_count - 3)),
        "target_shape": shapes[target],
        "distractor_shape": shapes[(target + 1) % 3],
        "target_location": np.append([0, 1, 0], generator.integers(8, size=row_count - 3)),
        "rt": 500.0,
    }
    return egs.read_trials(pd.DataFrame(table | columns))


def test_encode_gives_the_first_new_trials_their_fitted_arrays():
    fitted = create_trials(100)
    encoder = Encoder(fitted)
    extended = encoder.add_reference_trials(fitted.head(3))
    actual = encoder.encode(extended)
    assert actual.trials.max_set_size == 8
    assert actual.trials.observed_mask.sum() == 3

    def select_first_trials(displays):
        return jax.tree.map(lambda x: x[..., :3], (FrontEnd().precompute(displays), displays.trials.history))

    assert_close = partial(np.testing.assert_allclose, atol=1e-5)
    jax.tree.map(assert_close, select_first_trials(actual), select_first_trials(encoder.encode()))


def test_add_reference_trials_accepts_other_dimensions_and_kinds():
    encoder = Encoder(create_trials(100, target_present=np.arange(100) % 4 > 0))
    columns = {
        "set_size": [7],
        "target_color": "red",
        "distractor_color": "blue",
        "distractor2_color": "green",
    }
    new = egs.read_trials(pd.DataFrame(columns), require_rt=False)
    displays = encoder.encode(encoder.add_reference_trials(new))
    np.testing.assert_array_equal(displays.trials.counts[:, 0], [1, 3, 3])
    assert np.isfinite(FrontEnd().precompute(displays).activity).all()
    assert displays.trials.threshold_mask.sum() == 75  # Every fitted target-present trial.


def test_add_reference_trials_above_the_row_limit_raises(monkeypatch):
    monkeypatch.setattr("egs_ppl.encoding.reference_trials.MAX_ROWS", 250)
    encoder = Encoder(create_trials(100, target_present=np.arange(100) % 4 > 0))
    with pytest.raises(egs.InputError, match="3 participants need 300 fitted trials"):
        encoder.add_reference_trials(create_trials(3, participant=["a", "b", "c"]))


def test_add_reference_trials_inherits_the_encoding_version():
    table = pd.DataFrame(
        {"set_size": 4, "target_color": ["navy", "red"], "distractor_color": "blue", "rt": 500}
    )
    new = egs.read_trials(table)
    fitted = egs.read_trials(table)
    del fitted.attrs["encoding_version"]
    encoder = Encoder(fitted)
    actual = FrontEnd().precompute(encoder.encode(encoder.add_reference_trials(new))).activity.mean
    np.testing.assert_array_equal(actual[..., :2], FrontEnd().precompute(encoder.encode()).activity.mean)
