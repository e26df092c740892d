import numpy as np

import egs_ppl as egs
from tests.models.helpers import get_expected_steps, query_rival


def test_expected_steps_match_the_ranks_of_the_simulator():
    trials = egs.simulate_guided_search("conjunction-search", trials=6000)
    gains = {"top_down_gain": 1 / 1.2, "bottom_up_gain": 4 / 1.2}
    trials["expected"] = query_rival(get_expected_steps, "guided-search", trials, gains)
    means = trials.groupby("set_size")[["steps", "expected"]].mean()
    # The likelihood has no variance between layouts: a fit absorbs that in its unit of noise.
    np.testing.assert_allclose(means["expected"], means["steps"], rtol=0.2)
    assert means["expected"].is_monotonic_increasing
