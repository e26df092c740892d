import numpy as np
import pytest
from numpy.testing import assert_allclose

from egs_ppl.equations.frontend.channels import compute_color_responses, compute_orientation_responses


@pytest.mark.parametrize(
    ("degrees", "expected"),
    [
        (0, [1, 0, 0, 0]),
        (90, [0, 1, 0, 0]),
        (-45, [0, 0, 1, 0]),
        (45, [0, 0, 0, 1]),
        (22.5, [1 / 1.4, 0, 0, 0.4 / 1.4]),
        (-67.5, [0, 1 / 1.4, 0.4 / 1.4, 0]),
        (30, np.array([1, 0, 0, 0.4 * 3**0.25]) / (1 + 0.4 * 3**0.25)),
    ],
)
def test_compute_orientation_responses_matches_hand_calculation(degrees, expected):
    for angle in (degrees, degrees + 180, degrees - 360):
        # No absolute tolerance: an inactive channel must be exactly 0, or it would stay in the model.
        assert_allclose(compute_orientation_responses(np.array(angle, float)), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("hsv", "expected"),
    [
        ((0, 1, 1), [1, 0, 0, 0, 0, 0]),
        ((120, 1, 0.5), [0, 0, 1, 0, 0, 0]),
        ((20, 1, 1), [0.75, 0.25, 0, 0, 0, 0]),
        ((300, 1, 1), [0.5, 0, 0, 0.5, 0, 0]),
        ((240, 0.5, 1), [0, 0, 0, 0.5, 0.5, 0]),
        ((0, 0, 0.25), [0, 0, 0, 0, 0.25, 0.75]),
    ],
)
def test_compute_color_responses_matches_hand_calculation(hsv, expected):
    assert_allclose(compute_color_responses(*(np.array(value, float) for value in hsv)), expected, rtol=1e-9)


def test_responses_of_a_dimension_sum_to_one():
    turn, saturation, value = np.random.default_rng(0).random((3, 500))
    assert_allclose(compute_orientation_responses(360 * turn).sum(-1), 1)
    assert_allclose(compute_color_responses(360 * turn, saturation, value).sum(-1), 1)
