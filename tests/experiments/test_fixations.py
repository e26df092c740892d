"""Reading tables of fixations."""

from pathlib import Path

import numpy as np
import pytest

import egs_ppl as egs
from egs_ppl.experiments.fixations import read_fixations

PHOTOGRAPHS = [Path("in/a.1.JPG"), Path("in/b.png")]
EYE_TRACKER_EXPORT = "file\tImage\tCURRENT_FIX_X\tCURRENT_FIX_Y\ns.edf\ta.1\t3.5\t2\ns.edf\tb\t.\t.\n"


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("image,x,y\na.1.jpg,3.5,2\nb,NA,\nc,1,1\n", "utf-8"),
        ("image,x,y\na.1.jpg,3.5,2\nb,NA,\ncafé,1,1\n", "cp1252"),
        ("\n Y ;X;Stimulus;who\r\n2;3,5;C:\\pics\\A.1.png;p\r\n;;;\r\n;;B.PNG;p\r\n", "utf-8-sig"),
        (EYE_TRACKER_EXPORT, "utf-16"),
        (EYE_TRACKER_EXPORT, "utf-16-le"),
        ("Fixation report\n\nimage,x,y\na.1,3.5,2\nb,,\n", "utf-8"),
        ('image  x   y\n"a.1"  3.5  2\nb  nan  nan  \n', "utf-8"),
    ],
)
def test_read_fixations_any_dialect_gives_same_coordinates(tmp_path, text, encoding):
    path = tmp_path / "fixations.txt"
    path.write_bytes(text.encode(encoding))
    expected = {PHOTOGRAPHS[0]: [[3.5, 2]], PHOTOGRAPHS[1]: [[np.nan, np.nan]]}
    np.testing.assert_equal(read_fixations(path, PHOTOGRAPHS), expected)


def test_read_fixations_single_photograph_needs_no_image_column(tmp_path):
    path = tmp_path / "fixations.csv"
    path.write_text("x,y\n3,2\n")
    np.testing.assert_equal(read_fixations(path, PHOTOGRAPHS[:1]), {PHOTOGRAPHS[0]: [[3, 2]]})


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is empty"),
        (b"x,y\n1,2\n", "has no image. .* columns are 'x', 'y'"),
        (b"image,x,y\nb,1,2\n\nb,left,2\n", "line 4: x is 'left'"),
        (b"image,x,y\nb,1,5,2,5\n", "line 2: .* this row has 5 cells for 3"),
        (b"image,x,y\nc,1,2\n", "no row names"),
        (b"image,x,y\nb,0.4,0.9\n", "fractions"),
        (b"image,x,y\n\x81,1,2\n", "not UTF-8"),
    ],
)
def test_read_fixations_invalid_table_raises_with_cause(tmp_path, contents, message):
    path = tmp_path / "fixations.csv"
    path.write_bytes(contents)
    with pytest.raises(egs.InputError, match=rf"fixations\.csv.*{message}"):
        read_fixations(path, PHOTOGRAPHS)
