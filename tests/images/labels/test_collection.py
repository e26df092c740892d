"""Detecting the label format, selecting classes, and matching labels to photographs."""

import numpy as np
import pytest

from egs_ppl.images import read_labelled
from tests.images.labels.helpers import (
    BOX_REGION,
    SHAPE,
    UNIFORM_LABELS,
    assert_reading_raises,
    build_coco_json,
    build_labelme_xml,
    read_target_regions,
    write_file,
)


def test_read_regions_ignored_pixels_are_in_neither_class(tmp_path):
    labels = np.arange(192, dtype=np.uint8).reshape(SHAPE) % 4
    write_file(tmp_path / "labels/a.png", labels)
    write_file(tmp_path / "images/a.png")
    regions = read_labelled(tmp_path, [1, 2], ignore=3).read_regions(tmp_path / "images/a.png", SHAPE)
    np.testing.assert_array_equal(regions, [labels == 0, (labels == 1) | (labels == 2)])


def test_read_labelled_symlink_cycle_visits_each_directory_once(tmp_path):
    write_file(tmp_path / "set/a.json", build_coco_json())
    write_file(tmp_path / "store/a.jpg")
    (tmp_path / "set/images").symlink_to(tmp_path / "store")
    (tmp_path / "store/cycle").symlink_to(tmp_path / "set")
    np.testing.assert_equal(read_target_regions(tmp_path / "set"), {"images/a.jpg": BOX_REGION})


@pytest.mark.parametrize(
    ("files", "label", "message"),
    [
        ({}, "car", "no LabelMe XML, no COCO JSON"),
        ({"train/labels/a.png": UNIFORM_LABELS}, 8, "Did you mean .*train"),
        ({"labels/a.png": UNIFORM_LABELS}, 9, "the class '9' never occurs. The labels contain '8'"),
        ({"labels/a.png": UNIFORM_LABELS}, "car", "a number or a colour like #400080, not 'car'"),
        ({"a.xml": build_labelme_xml()}, "bus", "'bus' never occurs. The labels contain 'car'"),
        ({"a.json": build_coco_json()}, "zebra", "'zebra' never occurs. The labels contain 'car'"),
    ],
)
def test_read_labelled_missing_labels_raises_with_alternatives(tmp_path, files, label, message):
    assert_reading_raises(tmp_path, files, label, message)


@pytest.mark.parametrize(
    ("files", "label", "message"),
    [
        ({"labels/b.png": UNIFORM_LABELS}, 8, r"a\.jpg: it has no label image"),
        ({"b.xml": build_labelme_xml(file_name="b.jpg")}, "car", r"b\.xml: its photograph, b\.jpg, is not"),
        ({"a.xml": build_labelme_xml(), "copy.xml": build_labelme_xml()}, "car", "labelled twice"),
        ({"a.xml": build_labelme_xml(), "thumbnails/a.jpg": None}, "car", "could mean"),
    ],
)
def test_read_labelled_without_one_to_one_match_raises(tmp_path, files, label, message):
    assert_reading_raises(tmp_path, files, label, message)
