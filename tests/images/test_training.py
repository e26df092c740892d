"""Training against the talk's update equations, and the accuracy of trained models."""

import tracemalloc
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

import egs_ppl as egs
from egs_ppl import images
from egs_ppl.images.scenes import CAR, PERSON, simulate_scene
from inference.common import get_data_directory
from tests.images.helpers import CHANGE_PROBABILITY, SMALL_MODEL_OPTIONS, write_labelled_images


def test_train_matches_decaying_update_over_pixels(scene_directory, car_model):
    prior_alpha = np.array([[10.0], [25.0]])
    prior_beta = prior_alpha[::-1]
    retention = 1 - CHANGE_PROBABILITY
    alpha = prior_alpha
    beta = prior_beta
    activity_sums = []
    item_counts = []
    for path in sorted((scene_directory / "images").iterdir()):
        is_target = np.asarray(Image.open(scene_directory / "labels" / f"{path.stem}.png")) == CAR
        # A cell covers 24 x 24 pixels of the file, which are 64 pixels at the working size.
        coverage = is_target.reshape(15, 24, 20, 24).mean(axis=(1, 3))
        items_per_cell = 64 * np.stack([1 - coverage, coverage])
        activity = car_model.front_end.activity(path)
        successes = np.einsum("trc,rci->ti", items_per_cell, activity)
        failures = np.einsum("trc,rci->ti", items_per_cell, 1 - activity)
        alpha = CHANGE_PROBABILITY * prior_alpha + retention * (alpha + successes)
        beta = CHANGE_PROBABILITY * prior_beta + retention * (beta + failures)
        activity_sums.append(successes)
        item_counts.append(items_per_cell.sum(axis=(1, 2)))

    np.testing.assert_allclose(car_model.rates, alpha / (alpha + beta), atol=1e-6)
    # `egs.learn` returns the belief before each trial, so a dummy trial is appended.
    beliefs = egs.learn(
        activity_sums + activity_sums[:1],
        item_counts + item_counts[:1],
        change_probability=CHANGE_PROBABILITY,
    )
    np.testing.assert_allclose(car_model.rates, beliefs.rates[-1], atol=1e-6)
    total_counts = np.sum(item_counts, axis=0)
    assert car_model.prior.item() == pytest.approx(total_counts[1] / total_counts.sum())


def test_train_each_class_has_highest_auc_under_own_model(scene_directory, car_model):
    person_model = images.train(scene_directory, PERSON, features="pca", **SMALL_MODEL_OPTIONS)
    generator = np.random.default_rng(1)
    scenes = [simulate_scene(generator) for _ in range(5)]
    pixel_stride = 23
    labels = np.ravel([labels for _, labels in scenes])[::pixel_stride]
    log_odds = {
        label: np.ravel([model.map(pixels) for pixels, _ in scenes])[::pixel_stride]
        for label, model in ((CAR, car_model), (PERSON, person_model))
    }
    for label, other_label in ((CAR, PERSON), (PERSON, CAR)):
        auc = roc_auc_score(labels == label, log_odds[label])
        assert auc > 0.9
        assert auc > roc_auc_score(labels == label, log_odds[other_label]) + 0.05


def test_train_peak_memory_is_independent_of_photograph_count(scene_directory, car_model, monkeypatch):
    monkeypatch.setattr("egs_ppl.images.training.learn_front_end", lambda *options: car_model.front_end)
    labelled = images.read_labelled(scene_directory, CAR)

    def measure_peak_bytes(photograph_count):
        subset = replace(labelled, annotations=dict(islice(labelled.annotations.items(), photograph_count)))
        tracemalloc.start()
        images.train(subset)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak_bytes

    baseline_bytes = measure_peak_bytes(2)
    assert measure_peak_bytes(16) - baseline_bytes < 480 * 360 * 3


@pytest.mark.parametrize(
    ("max_intensity", "labels", "message"),
    [(0, np.eye(32), "blank"), (255, np.ones((32, 32)), "'1' covers every labelled pixel")],
)
def test_train_degenerate_data_raises(tmp_path, max_intensity, labels, message):
    pixels = max_intensity * np.random.default_rng(0).random((32, 32))
    write_labelled_images(tmp_path, [(pixels, labels)])
    with pytest.raises(egs.InputError, match=message):
        images.train(tmp_path, 1, pixels=1024, features="pca")


@pytest.mark.slow
@pytest.mark.parametrize(("label", "other_label"), [(8, 9), (9, 8)])
def test_train_camvid_model_is_specific_to_its_class(label, other_label):
    camvid_directory = get_data_directory() / "camvid"
    if not camvid_directory.is_dir():
        pytest.skip("set EGS_DATA to the directory that contains camvid")
    model = images.train(camvid_directory / "train", label)
    test_directory = camvid_directory / "test"
    assert images.map_photographs(model, test_directory, labels=test_directory)["auc"] > 0.93
    other_result = images.map_photographs(model, test_directory, labels=test_directory, label=other_label)
    assert other_result["auc"] < 0.87
