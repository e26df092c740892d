"""Write small label files in each format, all of which describe `BOX_REGION`."""

import json

import numpy as np
import pytest
from PIL import Image

import egs_ppl as egs
from egs_ppl.images import read_labelled

SHAPE = (12, 16)
BOX_REGION = np.zeros(SHAPE, bool)
BOX_REGION[2:7, 3:9] = True
UNIFORM_LABELS = np.full(SHAPE, 8, np.uint8)


def write_file(path, contents=None):
    """Write a string as text, and an array as an image. The default is a black image of `SHAPE`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if contents is None:
        contents = np.zeros(SHAPE, np.uint8)
    if isinstance(contents, str):
        path.write_text(contents)
    else:
        Image.fromarray(contents).save(path)


def build_polygon_xml(vertices):
    points = "".join(f"<pt><x>\n{x}\n</x><y>{y}</y></pt>" for x, y in vertices)
    return f"<polygon>{points}</polygon>"


BOX_POLYGON_XML = build_polygon_xml([(3, 2), (9, 2), (9, 7), (3, 7)])


def build_labelme_xml(
    objects=f"<object><name>car</name>{BOX_POLYGON_XML}</object>",
    file_name="a.jpg",
    size="<imagesize><nrows>12</nrows><ncols>16</ncols></imagesize>",
):
    return f"<annotation><filename>\n{file_name}\n</filename>{size}{objects}</annotation>"


def build_coco_json(segmentation=(), image_fields=None, **annotation_fields):
    image = {"id": 5, "file_name": "a.jpg", "height": 12, "width": 16}
    annotation = {
        "id": 41,
        "image_id": 5,
        "category_id": 3,
        "segmentation": segmentation,
        "bbox": [3, 2, 6, 5],
    }
    document = {
        "images": [image | (image_fields or {})],
        "categories": [{"id": 3, "name": "Car"}, {"id": 4, "name": "zebra"}],
        "annotations": [annotation | annotation_fields],
    }
    return json.dumps(document)


def read_target_regions(directory, label="car", **options):
    """Return each labelled photograph's target region, by its path relative to `directory`."""
    labelled = read_labelled(directory, label, **options)
    return {
        path.relative_to(directory).as_posix(): labelled.read_regions(path, SHAPE)[1]
        for path in labelled.annotations
    }


def assert_reading_raises(directory, files, label, message):
    """Write `files` beside the photograph `images/a.jpg`, and expect an error that matches `message`."""
    write_file(directory / "images/a.jpg")
    for name, contents in files.items():
        write_file(directory / name, contents)
    with pytest.raises(egs.InputError, match=message):
        read_target_regions(directory, label)
