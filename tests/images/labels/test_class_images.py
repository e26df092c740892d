import numpy as np
import pytest
from PIL import Image

from tests.images.labels.helpers import (
    BOX_REGION,
    UNIFORM_LABELS,
    assert_reading_raises,
    read_target_regions,
    write_file,
)


def test_read_labelled_class_numbers_in_any_image_mode_give_region(tmp_path):
    class_numbers = BOX_REGION * np.uint8(8)
    write_file(tmp_path / "labels/gray.PNG", class_numbers)
    write_file(tmp_path / "labels/gray16.PNG", class_numbers.astype(np.uint16))
    write_file(tmp_path / "labels/rgb.PNG", class_numbers[..., None].repeat(3, axis=-1))
    palette_image = Image.fromarray(class_numbers).convert("P")
    palette_image.putpalette(list(range(255, -1, -1)) * 3)
    palette_image.save(tmp_path / "labels/palette.png")
    photograph_names = [f"images/{stem}.JPEG" for stem in ("gray", "gray16", "rgb", "palette")]
    for name in photograph_names:
        write_file(tmp_path / name)
    np.testing.assert_equal(read_target_regions(tmp_path, "08"), dict.fromkeys(photograph_names, BOX_REGION))

    write_file(tmp_path / "labels/rgb.PNG", BOX_REGION[..., None] * np.uint8([64, 0, 128]))
    np.testing.assert_array_equal(read_target_regions(tmp_path, "#400080")["images/rgb.JPEG"], BOX_REGION)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"labels/a.png": UNIFORM_LABELS[:6]}, r"a\.png: the label is 16 x 6 pixels, but .* is 16 x 12"),
        ({"labels/a.png": UNIFORM_LABELS.T}, "EXIF"),
        ({"labels/a.jpg": UNIFORM_LABELS}, r"a\.jpg: JPEG alters"),
        ({"labels/a.png": "text"}, r"a\.png: this is not an image"),
    ],
)
def test_read_labelled_invalid_label_image_raises_with_cause(tmp_path, files, message):
    assert_reading_raises(tmp_path, files, 8, message)
