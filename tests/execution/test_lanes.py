import numpy as np
import pytest
from numpy.testing import assert_array_equal

from egs_ppl.execution.lanes import assign_lanes


@pytest.mark.parametrize("whole_sessions", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_assign_lanes_puts_each_trial_once_in_a_lane_of_its_participant(whole_sessions, seed):
    generator = np.random.default_rng(seed)
    session_lengths = generator.integers(1, 10 ** generator.integers(1, 4), generator.integers(1, 300))
    session = np.repeat(np.arange(len(session_lengths)), session_lengths)
    participant = session // 3
    starts_session = np.diff(session, prepend=-1) > 0

    trial_index, valid_mask = assign_lanes(participant, starts_session, whole_sessions)
    assert_array_equal(trial_index.T[valid_mask.T], np.arange(len(session)))
    assert (participant[trial_index] == participant[trial_index[0]]).all()
    assert trial_index.size < 3 * len(session) + 64
    if whole_sessions:
        assert starts_session[trial_index[0, valid_mask[0]]].all()
