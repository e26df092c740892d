"""Constants and file writers that the tests of photographs share."""

from pathlib import Path

import numpy as np
from PIL import Image

STORED_MODEL_PATH = Path(__file__).parents[1] / "fixtures" / "image-model-v1.npz"
SMALL_MODEL_OPTIONS = {"pixels": 160 * 120, "filters": 12}
CHANGE_PROBABILITY = 0.05


def write_labelled_images(directory, pairs):
    """Write each (pixels, labels) pair as `images/<index>.png` and `labels/<index>.png`."""
    (directory / "images").mkdir()
    (directory / "labels").mkdir()
    for index, (pixels, labels) in enumerate(pairs):
        Image.fromarray(pixels.astype(np.uint8)).save(directory / "images" / f"{index}.png")
        Image.fromarray(labels.astype(np.uint8)).save(directory / "labels" / f"{index}.png")
