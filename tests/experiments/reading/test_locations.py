"""Location labels and responses."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from egs_ppl.encoding.locations import compute_occupancy
from egs_ppl.experiments.reading import read_trials
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.simulated_logs import build_table


@pytest.mark.parametrize(
    ("target", "distractors", "expected"),
    [
        (3.0, "1.0  03 2", ["3", "1 3 2"]),
        (" Top Left", "LEFT; right", ["top_left", "left right"]),
        ("3.00", [1, 2.0], ["3", "1 2"]),
        ("a", "b,C", ["a", "b c"]),
        ("[0.30000000000000004, -1]", "[(0.3, -1.0), (-0.0, 2)]", ["0.3_-1", "0.3_-1 0_2"]),
        ("NA", "[]", ["", ""]),
    ],
)
def test_read_locations_normalizes_labels(target, distractors, expected):
    trials = read_trials(build_table(1, target_location=target, distractor_locations=[distractors]))
    assert trials[["target_location", "distractor_locations"]].fillna("").iloc[0].tolist() == expected
    assert_frame_equal(read_trials(trials), trials)


def test_read_locations_normalizes_responses_and_clears_absent_targets():
    trials = read_trials(
        build_table(response=["Left ", 1.0, None], target_present=[1, 0, 1], target_location=2)
    )
    assert trials["response"].fillna("").tolist() == ["left", "1", ""]
    assert trials["target_location"].fillna("").tolist() == ["2", "", "2"]


def test_read_locations_further_kinds_reach_the_encoder():
    log = build_table(
        rows=4,
        set_size=3,
        target_location=[1, 2, 3, 4],
        distractor2_color="blue",
        distractor2_count=[1, 0, 1, 1],
        distractor_locations=[None, None, "4", None],
        Distractor2_Locations=[2.0, 0, 1, None],
    )
    trials = read_trials(log)
    assert trials["distractor2_locations"].fillna("").tolist() == ["2", "", "1", ""]
    expected = [[0, 1, 1 / 2, 1 / 2], [2 / 3, 0, 2 / 3, 2 / 3], [1, 0, 0, 1], [2 / 3, 2 / 3, 2 / 3, 0]]
    np.testing.assert_allclose(compute_occupancy(trials)[0][0].T, expected, rtol=1e-6)
    del trials.attrs["encoding_version"]  # As in a fit that was saved before such columns had a meaning.
    np.testing.assert_allclose(compute_occupancy(trials)[0][0].T[0], [0, 2 / 3, 2 / 3, 2 / 3], rtol=1e-6)
    with pytest.raises(InputError, match="row 0: distractor2_locations is '2 3', but must list"):
        read_trials(log.assign(Distractor2_Locations="2 3"))
    with pytest.raises(InputError, match="distractor3_locations needs that kind"):
        read_trials(log.assign(distractor3_locations=1))
