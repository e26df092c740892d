"""Text tables: variants give the same trials, and errors name the line and the cause."""

import pytest
from pandas.testing import assert_frame_equal

from egs_ppl.experiments.reading import read_trials
from egs_ppl.utils.errors import InputError

REFERENCE_CSV = """\
participant,trial,set_size,target_color,distractor_color,contrast,rt,correct
01,1,4,red,green,0.5,512.5,true
01,2,8,green,red,NA,NA,false
01,3,4,red,green,0.25,1250,true
"""


@pytest.fixture
def read_content(tmp_path):
    def read_content(content):
        path = tmp_path / "search.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_trials(path)

    return read_content


def test_read_delimited_parses_each_type(read_content):
    trials = read_content(REFERENCE_CSV)
    assert trials["participant"].tolist() == ["01"] * 3
    assert trials["trial"].tolist() == [1, 2, 3]
    assert trials["contrast"].fillna(-1).tolist() == [0.5, -1, 0.25]
    assert trials["rt"].fillna(-1).tolist() == [512.5, -1, 1250]
    assert trials["correct"].tolist() == [True, False, True]


VARIANTS = {
    "semicolons and decimal commas": REFERENCE_CSV.replace(",", ";").replace(".", ","),
    "tabs": REFERENCE_CSV.replace(",", "\t").replace("NA", ""),
    "white space": REFERENCE_CSV.replace(",", "   ").replace("\n", " \n\n  "),
    "BOM and CRLF": "\ufeff" + REFERENCE_CSV.replace("\n", "\r\n"),
    "CR": REFERENCE_CSV.replace("\n", "\r"),
    "capitals": REFERENCE_CSV.upper().replace("CONTRAST", "contrast"),
    "names": REFERENCE_CSV.replace("_color", " Colour").replace("set_size", "SetSize"),
    "first kind numbered": REFERENCE_CSV.replace("distractor_", "distractor1_"),
    "extra spaces": REFERENCE_CSV.replace(",", " , "),
    "quotes": REFERENCE_CSV.replace("red", '"red"').replace("rt,", '"rt",'),
    "empty rows": REFERENCE_CSV.replace("\n", "\n\n,,,,,,,\n"),
    "title": 'Pop-out, "trial" data; 2024\n\n' + REFERENCE_CSV,
    "trailing separators": REFERENCE_CSV.replace("e\n", "e,\n"),
    "yes and no": REFERENCE_CSV.replace("true", "Yes").replace("false", "n"),
    "other missing": REFERENCE_CSV.replace("NA,NA", "#N/A,None"),
    "seconds": REFERENCE_CSV.replace("512.5", "0.5125").replace("1250", "1.25"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_read_delimited_variant_gives_the_same_table(read_content, name):
    assert_frame_equal(read_content(VARIANTS[name]), read_content(REFERENCE_CSV), check_exact=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "search.csv: the file is empty"),
        (b"\x81PNG\r\n\x1a\n", "not UTF-8, UTF-16 or Windows-1252 text"),
        (b"a\0b", "binary file"),
        (REFERENCE_CSV.splitlines()[0], "there are no trials"),
        (
            REFERENCE_CSV.replace(",", ":"),
            "no column set_size or rt.*columns are 'participant:trial:set_size",
        ),
        (REFERENCE_CSV.replace(",rt", ",time"), "no column rt. Split on commas, the columns are .*'time'"),
        (REFERENCE_CSV.replace("1250", "-1250"), "search.csv, line 4: rt is '-1250'"),
        ("Title\n\n" + REFERENCE_CSV.replace("\n", "\n\n").replace("1250", "x"), "line 9: rt is 'x'"),
        (REFERENCE_CSV.replace("0.5,", '"two\nlines",').replace("1250", "x"), "line 5: rt is 'x'"),
        (REFERENCE_CSV.replace("512.5", "512,5"), "line 2: split on commas, this row has 9 cells for 8"),
        (REFERENCE_CSV.replace("1250", "1," * 9), "line 4: split on commas, this row has 17 cells for 8"),
        (
            REFERENCE_CSV.replace("NA,NA", "NA").replace(",", " "),
            "line 3: split on white space, this row has 7",
        ),
        (REFERENCE_CSV.replace("1250", '"1250'), "line 4: a quotation mark is never closed"),
        (REFERENCE_CSV.replace("1250", '"1,250"'), "line 4: rt is '1,250', but another is '512.5'"),
        (REFERENCE_CSV.replace("1250", '"1,250"').replace("512.5", "512"), "line 4.*decimals or thousands"),
        (REFERENCE_CSV.replace("1250", "1.250").replace("512.5", "512"), "line 4.*thousands separator"),
    ],
)
def test_read_delimited_invalid_file_raises(read_content, content, message):
    with pytest.raises(InputError, match=message):
        read_content(content)


@pytest.mark.filterwarnings("error")
def test_read_delimited_wide_log_gives_no_warning(read_content):
    header = "set_size,target_color,distractor_color,rt" + "".join(f",v{index}" for index in range(150))
    assert read_content(f"{header}\n4,red,green,500" + ",7" * 150)["v149"].tolist() == [7]
