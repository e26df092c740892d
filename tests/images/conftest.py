import numpy as np
import pytest

from egs_ppl import images
from egs_ppl.images.scenes import CAR, simulate_scene
from tests.images.helpers import CHANGE_PROBABILITY, SMALL_MODEL_OPTIONS


@pytest.fixture(scope="session")
def scene_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("scenes")
    images.write_scenes(directory, 16)
    return directory


@pytest.fixture(scope="session")
def car_model(scene_directory):
    return images.train(scene_directory, CAR, change_probability=CHANGE_PROBABILITY, **SMALL_MODEL_OPTIONS)


@pytest.fixture(scope="session")
def scene():
    pixels, _ = simulate_scene(np.random.default_rng(7))
    return pixels
