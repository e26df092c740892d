import jax
import numpy as np

from egs_ppl.core.items import Dimension, ItemFeatures
from egs_ppl.equations.frontend.tuning import compute_contrast, compute_responses, list_channels

COUNTS = np.array([[1.0], [2.0], [3.0]])


@jax.jit
def run_front_end(features, values):
    return compute_responses(features, values)[..., 0], compute_contrast(features, COUNTS, values)[..., 0]


def test_front_end_with_levels_follows_the_similarity_matrix():
    features = ItemFeatures((Dimension("shape", ("a", "b", "c")),), (np.eye(3)[:, None, :, None],))
    responses, contrast = run_front_end(features, {"similarity(shape: a, c)": 0.5})
    np.testing.assert_allclose(responses[:, 0], [[2 / 3, 0, 1 / 3], [0, 1, 0], [1 / 3, 0, 2 / 3]], rtol=1e-6)
    np.testing.assert_allclose(contrast[:, 0, 0], np.array([2 + 3 * 0.5, 1 + 3, 0.5 + 2]) / 6, rtol=1e-6)
    assert list_channels(features) == ("shape: a", "shape: b", "shape: c")


def test_front_end_with_angles_has_von_mises_tuning_over_the_period():
    degrees = np.array([5.0, 175.0, 90.0])
    features = ItemFeatures(
        (Dimension("orientation", period=180),), (np.radians(2 * degrees).reshape(3, 1, 1, 1),)
    )
    responses, contrast = run_front_end(features, {"tuning_width(orientation)": 20 / 180})

    def compute_kernel(others):
        return np.exp((np.cos(np.radians(2 * (degrees[:, None] - others))) - 1) / np.radians(40) ** 2)

    kernel = compute_kernel(np.arange(8) * 22.5)
    np.testing.assert_allclose(responses[:, 0], kernel / kernel.sum(1, keepdims=True), rtol=1e-4)
    np.testing.assert_allclose(contrast[:, 0, 0], (1 - compute_kernel(degrees)) @ COUNTS[:, 0] / 6, rtol=1e-4)
