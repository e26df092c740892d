import numpy as np

from egs_ppl.mcmc.batched_bfgs import minimize_batch


def test_minimize_batch_finds_each_minimum_despite_undefined_problem():
    minima = np.array([[1.0, 1], [-2, 4], [3, 9], [0, 0]])

    def evaluate_rosenbrock(points):
        x, y = points.T
        curve_error = y - x**2
        x_error = x - minima[:, 0]
        gradients = np.column_stack([200 * x_error - 400 * x * curve_error, 200 * curve_error])
        return 100 * (x_error**2 + curve_error**2) + [0, 0, 0, np.nan], gradients

    points, values = minimize_batch(evaluate_rosenbrock, np.full((4, 2), -1.0))
    np.testing.assert_allclose(points[:3], minima[:3], atol=0.15)
    assert values[:3].max() < 0.1
    assert values[3] == np.inf
