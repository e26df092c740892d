import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from egs_ppl import images
from egs_ppl.images.location import LOCATION_GRID_SHAPE
from tests.images.helpers import write_labelled_images


def test_map_depends_on_location_only_with_location_prior(tmp_path):
    *training_images, test_image = np.random.default_rng(0).integers(0, 256, (13, 48, 64))
    labels = np.zeros((48, 64))
    labels[:24, 40:] = 1
    write_labelled_images(tmp_path, [(pixels, labels) for pixels in training_images])
    options = {"pixels": 48 * 64, "filters": 4}

    feature_model = images.train(tmp_path, 1, **options)
    assert np.ptp(feature_model.map(np.full((48, 64), 90, np.uint8))) < 0.01

    location_model = images.train(tmp_path, 1, location_prior=True, **options)
    assert roc_auc_score(labels.ravel(), location_model.map(test_image).ravel()) > 0.99
    assert location_model.prior[0, -1] == pytest.approx((12 + 2 * labels.mean()) / (12 + 2))
    assert location_model.prior.shape == LOCATION_GRID_SHAPE
