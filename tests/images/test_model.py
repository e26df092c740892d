"""A trained model's map against `egs.target_probability`, and its invariances."""

import numpy as np
import pytest
from scipy.special import logit

import egs_ppl as egs


def test_map_matches_log_odds_of_a_target(car_model, scene):
    activity = car_model.front_end.activity(scene)
    cell_activity = activity.reshape(-1, car_model.front_end.channel_count)
    probabilities = egs.target_probability(cell_activity, car_model.rates, prior=car_model.prior.item())
    expected = logit(probabilities).reshape(15, 20)
    np.testing.assert_allclose(car_model.compute_cell_log_odds(activity), expected, atol=0.01)
    # The centre of each 24 x 24 cell lies between four pixels.
    pixels_by_cell = car_model.map(scene).reshape(15, 24, 20, 24)
    center_values = pixels_by_cell[:, 11:13, :, 11:13].mean(axis=(1, 3))
    np.testing.assert_allclose(center_values, expected, atol=0.03 * np.ptp(expected))


def test_map_is_nearly_invariant_to_resolution_and_exposure(car_model, scene):
    expected = car_model.map(scene)
    upscaled_scene = scene.repeat(2, axis=0).repeat(2, axis=1)
    for log_odds in (car_model.map(upscaled_scene)[::2, ::2], car_model.map(scene // 2)):
        assert np.abs(log_odds - expected).mean() < 0.05 * expected.std()


@pytest.mark.parametrize("shape", [(1, 1), (3, 5000), (700, 2), (37, 53)])
def test_map_black_image_of_any_shape_is_finite(car_model, shape):
    log_odds = car_model.map(np.zeros(shape, np.uint8))
    assert log_odds.shape == shape
    assert np.isfinite(log_odds).all()
