import shutil

import numpy as np
import pytest

from egs_ppl.images import read_labelled
from inference.common import get_data_directory
from tests.images.labels.helpers import (
    BOX_POLYGON_XML,
    BOX_REGION,
    UNIFORM_LABELS,
    assert_reading_raises,
    build_labelme_xml,
    build_polygon_xml,
    read_target_regions,
    write_file,
)

VALID_XML = build_labelme_xml()
MASK_XML = build_labelme_xml("<object><name>car</name><segm><mask>m.png</mask></segm></object>")


def test_read_labelled_labelme_server_layout_gives_regions(tmp_path):
    triangle_xml = build_polygon_xml([(0, 0), (16, 0), (0, 9)])
    polygon_objects = f"""<object><name>\n CAR </name><deleted>0</deleted>{BOX_POLYGON_XML}</object>
        <object><name>car</name><deleted> 1 </deleted>{triangle_xml}</object>
        <object><name>carpet</name>{triangle_xml}</object>"""
    write_file(tmp_path / "Annotations/one/a.xml", build_labelme_xml(polygon_objects))
    mask_object = "<object><name>car  side</name><segm><mask>a_mask_0.png</mask></segm></object>"
    write_file(tmp_path / "Annotations/two/a.XML", build_labelme_xml(mask_object))
    write_file(tmp_path / "Masks/two/a_mask_0.png", ~BOX_REGION[..., None] * np.full(4, 153, np.uint8))
    write_file(tmp_path / "notes.xml", "<notes/>")
    for name in ("one/a.JPG", "two/a.jpg", "two/unlabelled.jpg", "two/._a.jpg"):
        write_file(tmp_path / "Images" / name)

    expected = {"Images/one/a.JPG": BOX_REGION, "Images/two/a.jpg": ~BOX_REGION}
    np.testing.assert_equal(read_target_regions(tmp_path, ["Car", "car side"]), expected)
    regions = read_target_regions(tmp_path, ["car", "car side"], labels=tmp_path / "Annotations")
    np.testing.assert_equal(regions, expected)


def test_read_labelled_stale_labelme_filename_matches_by_stem(tmp_path):
    write_file(tmp_path / "b.xml", build_labelme_xml(file_name="C:\\photos\\old.jpg", size=""))
    write_file(tmp_path / "b.png")
    np.testing.assert_equal(read_target_regions(tmp_path), {"b.png": BOX_REGION})


def test_read_labelled_real_labelme_file_gives_known_areas(tmp_path):
    source_directory = get_data_directory() / "labelme"
    if not source_directory.is_dir():
        pytest.skip("set EGS_DATA to the directory that contains labelme")
    for name in ("img1.xml", "img1_mask_1.png"):
        shutil.copyfile(source_directory / name, tmp_path / name)
    write_file(tmp_path / "img1.jpg")
    # The window's area by the shoelace formula, and the number of opaque pixels in the mask.
    for label, expected_area in {"window": 3841.5, "license plate": 3414}.items():
        regions = read_labelled(tmp_path, label).read_regions(tmp_path / "img1.jpg", (1920, 2560))
        assert regions[1].sum() == pytest.approx(expected_area, abs=1)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.xml": VALID_XML[:-5]}, r"a\.xml: this is not valid XML .*line"),
        ({"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]>' + VALID_XML}, r"a\.xml: .*entities"),
        ({"a.xml": " " * 10_000_001}, r"a\.xml: .*limit of 10 MB"),
        ({"a.xml": VALID_XML.replace(">16<", ">32<")}, r"a\.xml: the label is 32 x 12"),
        ({"a.xml": VALID_XML.replace(">7<", ">nan<")}, r"a\.xml, object 'car': .*numbers"),
        ({"a.xml": build_labelme_xml("<object><name>car</name></object>")}, "neither a polygon nor a mask"),
        ({"a.xml": MASK_XML}, r"its mask, m\.png, is not"),
        ({"a.xml": MASK_XML, "m.png": UNIFORM_LABELS[:6]}, r"m\.png: the label is 16 x 6"),
    ],
)
def test_read_labelled_invalid_labelme_raises_with_cause(tmp_path, files, message):
    assert_reading_raises(tmp_path, files, "car", message)
