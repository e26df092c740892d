import numpy as np
import pytest

from tests.images.labels.helpers import (
    BOX_REGION,
    assert_reading_raises,
    build_coco_json,
    read_target_regions,
    write_file,
)

BOX_DOCUMENTS = {
    "bounding box": build_coco_json(),
    "polygon": build_coco_json([[3, 2, 9, 2, 9, 7, 3, 7]], bbox=[0, 0, 1, 1]),
    "overlapping polygons": build_coco_json(
        [[3, 2, 6, 2, 6, 7, 3, 7], [5, 2, 9, 2, 9, 7, 5, 7]], bbox=[0, 0, 1, 1]
    ),
    "run lengths": build_coco_json(
        {"size": [12, 16], "counts": [38, 5, 7, 5, 7, 5, 7, 5, 7, 5, 7, 5, 89]}, bbox=[0, 0, 1, 1], iscrowd=1
    ),
    "compressed run lengths": build_coco_json(
        {"size": [12, 16], "counts": "V157000000000b2"}, bbox=[0, 0, 1, 1], iscrowd=1
    ),
}


@pytest.mark.parametrize("case", BOX_DOCUMENTS)
def test_read_labelled_coco_segmentation_gives_region(tmp_path, case):
    write_file(tmp_path / "annotations/instances.json", BOX_DOCUMENTS[case])
    write_file(tmp_path / "info.json", "{}")
    write_file(tmp_path / "train/a.jpg")
    for label in (" car", 3):
        np.testing.assert_equal(read_target_regions(tmp_path, label), {"train/a.jpg": BOX_REGION})


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (build_coco_json()[:-9], r"a\.json: this is not valid JSON .*line 1"),
        ('{"annotations": []}', "'categories' is missing"),
        (build_coco_json(image_id=6), "annotation 41 refers to image 6"),
        (build_coco_json(image_fields={"width": 20}), r"a\.json, image a\.jpg: the label is 20 x 12"),
        (build_coco_json([[1, 2, 3]]), "annotation 41: .*odd number"),
        (build_coco_json({"size": [12, 16], "counts": [10**12]}), "annotation 41: .*do not sum"),
        (build_coco_json({"size": [12, 16], "counts": "V15700"}), "annotation 41: .*do not sum"),
        (build_coco_json({"size": [12, 16], "counts": None}), "annotation 41: its segmentation"),
        (build_coco_json({"counts": "P6"}), "annotation 41: .*'size' is missing"),
    ],
    ids=lambda value: value[-24:],
)
def test_read_labelled_invalid_coco_raises_with_cause(tmp_path, document, message):
    assert_reading_raises(tmp_path, {"a.json": document}, "car", message)


def test_read_labelled_several_coco_files_raises(tmp_path):
    files = {"a.json": build_coco_json(), "b.json": build_coco_json()}
    assert_reading_raises(tmp_path, files, "car", "several COCO files")
