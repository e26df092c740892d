"""Saving and loading the model file."""

import io
import json

import numpy as np
import pytest

import egs_ppl as egs
from egs_ppl import images
from egs_ppl.images.scenes import CAR
from tests.images.helpers import CHANGE_PROBABILITY, SMALL_MODEL_OPTIONS, STORED_MODEL_PATH

with np.load(STORED_MODEL_PATH) as archive:
    STORED_ARRAYS = dict(archive)


def build_archive(**replaced_arrays):
    file = io.BytesIO()
    np.savez(file, **(STORED_ARRAYS | replaced_arrays))
    return file.getvalue()


INVALID_FILES = {
    "empty": b"",
    "truncated": STORED_MODEL_PATH.read_bytes()[:-200],
    "png": STORED_MODEL_PATH.with_suffix(".png").read_bytes(),
    "other format": build_archive(header='{"format": "another"}'),
    "wrong shape": build_archive(rates=STORED_ARRAYS["rates"][:, 1:]),
    "rates above 1": build_archive(rates=STORED_ARRAYS["rates"] + 1),
    "nan weights": build_archive(scale1_weights=STORED_ARRAYS["scale1_weights"] * np.nan),
    "pickled array": build_archive(prior=np.array([[{}]])),
}


def test_save_same_seed_gives_identical_bytes(scene_directory, car_model, tmp_path):
    retrained = images.train(
        scene_directory, CAR, change_probability=CHANGE_PROBABILITY, **SMALL_MODEL_OPTIONS
    )
    car_model.save(tmp_path / "first.model")
    retrained.save(tmp_path / "second")
    assert (tmp_path / "first.model").read_bytes() == (tmp_path / "second").read_bytes()


def test_load_restores_saved_model(car_model, scene, tmp_path):
    car_model.save(tmp_path / "model")
    loaded = images.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.map(scene), car_model.map(scene))
    assert loaded.labels == ("1",)
    assert loaded.training == car_model.training


def test_load_version_1_file_reproduces_its_map():
    expected = json.loads(STORED_MODEL_PATH.with_suffix(".json").read_text())["log_odds_every_12_pixels"]
    log_odds = images.load(STORED_MODEL_PATH).map(STORED_MODEL_PATH.with_suffix(".png"))
    np.testing.assert_allclose(log_odds[::12, ::12], expected, atol=0.01)


@pytest.mark.parametrize("case", INVALID_FILES)
def test_load_invalid_file_raises(tmp_path, case):
    (tmp_path / "model.npz").write_bytes(INVALID_FILES[case])
    with pytest.raises(egs.InputError, match=r"model\.npz: this is not an image model"):
        images.load(tmp_path / "model.npz")


def test_load_newer_format_raises(tmp_path):
    header = json.loads(str(STORED_ARRAYS["header"])) | {"format_version": 2}
    (tmp_path / "model.npz").write_bytes(build_archive(header=json.dumps(header)))
    with pytest.raises(egs.InputError, match=r"model\.npz: .*version 2, is newer"):
        images.load(tmp_path / "model.npz")
