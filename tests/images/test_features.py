import numpy as np


def test_activity_is_decorrelated_with_binomial_variance(scene_directory, car_model):
    front_end = car_model.front_end
    activity = np.array([front_end.activity(path) for path in (scene_directory / "images").iterdir()])
    activity = activity.reshape(-1, front_end.channel_count)
    assert 0 < activity.min() < activity.max() < 1
    assert np.abs(np.corrcoef(activity.T) - np.eye(front_end.channel_count)).mean() < 0.02
    # The ridge and the sigmoid can only reduce the variance.
    binomial_variance = 0.5 * (1 - 0.5) / 50
    assert 0.5 < np.median(activity.var(axis=0)) / binomial_variance < 1
