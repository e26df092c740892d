"""Labels give the same region in either EXIF frame, and an ambiguous frame raises an error."""

import numpy as np
import pytest
from PIL import ExifTags, Image

import egs_ppl as egs
from egs_ppl.images import read_labelled, read_photograph
from tests.images.labels.helpers import build_coco_json, build_labelme_xml, build_polygon_xml

LABEL_FORMATS = ("coco polygon", "coco runs", "labelme polygon", "labelme mask", "label image")
TARGET_CLASS = 3
"""The id of the annotated category in `build_coco_json`."""
STORED_MASK = np.zeros((12, 16), bool)
STORED_MASK[1:5, 2:7] = True


def save_mask(path, mask, orientation=1, value=255):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(mask * np.uint8(value)).save(path, exif=exif)


def write_photograph(directory, orientation, suffix=".jpg"):
    """Write a photograph that is white on the target. Return its path and its upright target region."""
    path = directory / "images" / f"a{suffix}"
    save_mask(path, STORED_MASK, orientation)
    return path, read_photograph(path)[..., 0] > 127


def find_box_vertices(mask):
    rows, columns = np.nonzero(mask)
    left = int(columns.min())
    right = int(columns.max()) + 1
    top = int(rows.min())
    bottom = int(rows.max()) + 1
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def write_coco(directory, mask, use_run_lengths, has_size):
    if use_run_lengths:
        run_starts = np.flatnonzero(np.diff(mask.ravel("F"), prepend=False))
        segmentation = {"size": mask.shape, "counts": np.diff([0, *run_starts, mask.size]).tolist()}
    else:
        segmentation = [np.ravel(find_box_vertices(mask)).tolist()]
    height, width = mask.shape if has_size else (None, None)
    (directory / "a.json").write_text(build_coco_json(segmentation, {"height": height, "width": width}))


def write_labelme(directory, mask, use_mask_file, has_size):
    if use_mask_file:
        save_mask(directory / "mask.png", mask)
        segmentation = "<segm><mask>mask.png</mask></segm>"
    else:
        segmentation = build_polygon_xml(find_box_vertices(mask))
    height, width = mask.shape
    size = f"<imagesize><nrows>{height}</nrows><ncols>{width}</ncols></imagesize>" if has_size else ""
    objects = f"<object><name>{TARGET_CLASS}</name>{segmentation}</object>"
    (directory / "a.xml").write_text(build_labelme_xml(objects, size=size))


def write_labels(directory, label_format, mask, has_size=True):
    if label_format.startswith("coco"):
        write_coco(directory, mask, label_format == "coco runs", has_size)
    elif label_format.startswith("labelme"):
        write_labelme(directory, mask, label_format == "labelme mask", has_size)
    else:
        save_mask(directory / "labels" / "a.png", mask, value=TARGET_CLASS)


def read_target_region(photograph, **options):
    labelled = read_labelled(photograph.parents[1], TARGET_CLASS, **options)
    return labelled.read_regions(photograph, read_photograph(photograph).shape[:2])[1]


@pytest.mark.parametrize("label_format", LABEL_FORMATS)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_read_regions_either_frame_gives_upright_region(tmp_path, orientation, label_format):
    photograph, expected = write_photograph(tmp_path, orientation)
    for label_frame, mask in {"stored": STORED_MASK, "upright": expected}.items():
        write_labels(tmp_path, label_format, mask)
        np.testing.assert_array_equal(read_target_region(photograph, label_frame=label_frame), expected)
        if orientation == 1 or mask.shape != STORED_MASK.shape:
            np.testing.assert_array_equal(read_target_region(photograph), expected)
        else:
            with pytest.raises(egs.InputError, match=f"a.jpg: .*orientation {orientation}.*--label-frame"):
                read_labelled(tmp_path, TARGET_CLASS)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".webp"])
def test_read_regions_non_jpeg_photograph_uses_its_orientation(tmp_path, suffix):
    photograph, expected = write_photograph(tmp_path, 6, suffix)
    write_labels(tmp_path, "label image", expected)
    np.testing.assert_array_equal(read_target_region(photograph), expected)
    write_labels(tmp_path, "label image", STORED_MASK)
    np.testing.assert_array_equal(read_target_region(photograph, label_frame="stored"), expected)
    with pytest.raises(egs.InputError, match="orientation 6"):
        read_labelled(tmp_path, TARGET_CLASS)


@pytest.mark.parametrize("label_format", ["coco polygon", "labelme polygon"])
def test_read_labelled_polygon_without_size_requires_frame(tmp_path, label_format):
    _, upright_mask = write_photograph(tmp_path, 6)
    write_labels(tmp_path, label_format, upright_mask, has_size=False)
    with pytest.raises(egs.InputError, match="--label-frame upright"):
        read_labelled(tmp_path, TARGET_CLASS)


@pytest.mark.parametrize("label_frame", [None, "stored", "upright"])
def test_read_regions_label_image_with_orientation_ignores_frame(tmp_path, label_frame):
    photograph, expected = write_photograph(tmp_path, 3)
    save_mask(tmp_path / "labels" / "a.png", STORED_MASK, orientation=3, value=TARGET_CLASS)
    np.testing.assert_array_equal(read_target_region(photograph, label_frame=label_frame), expected)


def test_read_labelled_requires_frame_only_if_requested_regions_differ(tmp_path):
    photograph, _ = write_photograph(tmp_path, 3)
    symmetric_mask = np.zeros_like(STORED_MASK)
    symmetric_mask[5:7, 7:9] = True
    labels = symmetric_mask * np.uint8(TARGET_CLASS) + STORED_MASK * np.uint8(7)
    (tmp_path / "labels").mkdir()
    Image.fromarray(labels).save(tmp_path / "labels" / "a.png")
    np.testing.assert_array_equal(read_target_region(photograph), symmetric_mask)
    with pytest.raises(egs.InputError, match="--label-frame"):
        read_target_region(photograph, ignore=7)


@pytest.mark.parametrize(
    ("label_frame", "message"), [("raw", "Choose from: upright, stored"), ("upright", "check --label-frame")]
)
def test_read_regions_unknown_or_inconsistent_frame_raises(tmp_path, label_frame, message):
    photograph, _ = write_photograph(tmp_path, 6)
    write_labels(tmp_path, "coco polygon", STORED_MASK)
    with pytest.raises(egs.InputError, match=message):
        read_target_region(photograph, label_frame=label_frame)
