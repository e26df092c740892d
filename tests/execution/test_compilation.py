"""XLA aborts on an operation that a kernel cannot contain, so every kind of model is compiled and run."""

import numpy as np
import pandas as pd
import pytest

import egs_ppl as egs

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::egs_ppl.utils.errors.ConvergenceWarning")]


def create_table(
    row_count=60, participant_count=2, set_size=4, is_detection=False, level_count=2, is_slow=False, **columns
):
    generator = np.random.default_rng(0)
    target = generator.integers(level_count, size=row_count)
    trials = {
        "participant": np.arange(row_count) % participant_count,
        "trial": np.arange(row_count),
        "set_size": generator.choice([2, set_size], row_count),
        "target_present": (np.arange(row_count) // participant_count % 2 == 0) | (not is_detection),
        "target_shape": target,
        "distractor_shape": (target + 1) % level_count,
        "target_location": generator.integers(4, size=row_count),
        "response": generator.integers(2, size=row_count),
        "rt": generator.uniform(160, 9900, row_count) if is_slow else generator.gamma(20, 30, row_count),
        "correct": generator.random(row_count) < 0.9,
    }
    return pd.DataFrame(trials | columns)


SPREAD = {"target_orientation": 10, "distractor_orientation": 50, "distractor_orientation_sd": 10}
CASES = {
    "largest": (create_table(set_size=128, is_detection=True, is_slow=True, level_count=9), {}),
    "many participants": (
        create_table(row_count=1500, participant_count=500, set_size=12),
        {"formulas": "mu0 ~ set_size", "errors": True},
    ),
    "accumulator": (
        create_table(is_detection=True, **SPREAD),
        {"selection": "accumulator", "saliency": "binomial"},
    ),
    "few trials": (
        create_table(row_count=3, participant_count=1, correct=True),
        {"learner": "two-timescale"},
    ),
    "exact": (
        create_table(participant_count=9),
        {"learner": "exact-independent", "formulas": "prior_strength ~ set_size"},
    ),
    "regression": (create_table(is_detection=True, **SPREAD), {"rival": "leaky-regression"}),
    "guided": (create_table(is_detection=True, set_size=9), {"rival": "guided-search"}),
    "competitive": (create_table(set_size=9, is_slow=True), {"rival": "competitive-guided-search"}),
    "competitive ex-Gaussian": (
        create_table(is_detection=True, set_size=9),
        {"rival": "competitive-ex-gaussian"},
    ),
    "later": (create_table(), {"rival": "later-updating"}),
}


@pytest.mark.parametrize("name", CASES)
def test_fit_of_each_model_gives_finite_scores_and_valid_predictions(name, tmp_path):
    trials, options = CASES[name]
    egs.fit(trials, chains=2, draws=10, max_draws=10, progress=False, **options).save(tmp_path / "fit.nc")
    tree = egs.load(tmp_path / "fit.nc").tree
    assert np.isfinite(tree["log_likelihood"]["rt"]).all()
    assert (
        150 <= tree["posterior_predictive"]["rt"].min() < tree["posterior_predictive"]["rt"].max() <= 10_000
    )
