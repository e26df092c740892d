import numpy as np
from matplotlib.path import Path as MatplotlibPath

from egs_ppl.images.labels.polygons import fill_polygon


def test_fill_polygon_matches_matplotlib_at_pixel_centers():
    generator = np.random.default_rng(0)
    pixel_centers = np.dstack(np.meshgrid(np.arange(16), np.arange(12))).reshape(-1, 2) + 0.5
    for vertex_count in range(3, 40):
        vertices = generator.uniform(-6, 22, (vertex_count, 2))
        region = np.zeros((12, 16), bool)
        fill_polygon(region, vertices)
        np.testing.assert_array_equal(region.ravel(), MatplotlibPath(vertices).contains_points(pixel_centers))
