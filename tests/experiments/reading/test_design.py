"""Design files: their schema, filters, column entries, joins and lagged columns."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from egs_ppl.experiments.reading import read_trials
from egs_ppl.experiments.table import exclusions
from egs_ppl.utils.errors import InputError

LOG = """\
phase,N,colour,RT,rt,left,right
instructions,,,,9000,,
search,4,1,0.61,1,3,5
search,8,2.0,-1,2,7,
Practice,4,1,0.9,3,1,2
SEARCH,4,2,0.42,4,2,4
"""
DESIGN = """\
rt_range = [200, 2000]
[files]
name = "sub-{participant}_*_{session}.csv"
[keep]
phase = ["search", "practice"]
[drop]
phase = "practice"
[columns]
set_size = "n"
target_color = { from = "colour", codes = { 1 = "red", 2 = "green" } }
distractor_colour = { from = "colour", codes = { 1 = "green", 2 = "red" } }
distractor_locations = ["left", "right"]
rt = { from = "RT", missing = -1 }
[constants]
target_orientation = 0
distractor_orientation = 45
"""
SEMICOLON_LOG = "set_size;target_color;distractor_color;rt\n4;red;green;"


@pytest.fixture
def read_log(tmp_path):
    def read_log(design, log=LOG, encoding="utf-8", **options):
        (tmp_path / "design.toml").write_text(design, encoding="utf-8")
        (tmp_path / "sub-07_search_b.csv").write_text(log, encoding=encoding)
        return read_trials(tmp_path, tmp_path / "design.toml", **options)

    return read_log


def test_read_trials_design_maps_a_log(read_log):
    trials = read_log(DESIGN)
    assert trials.fillna({"rt": 0}).to_dict("list") == {
        "participant": ["07"] * 3,
        "session": ["b"] * 3,
        "set_size": [4, 8, 4],
        "target_present": [True] * 3,
        "target_color": ["red", "green", "green"],
        "target_orientation": [0] * 3,
        "distractor_count": [3, 7, 3],
        "distractor_color": ["green", "red", "red"],
        "distractor_orientation": [45] * 3,
        "distractor_locations": ["3 5", "7", "2 4"],
        "rt": [610, 0, 420],
        "correct": [True] * 3,
        "phase": ["search", "search", "SEARCH"],
        "original_rt": [1, 2, 4],
    }
    assert_frame_equal(read_trials(trials), trials)


def test_read_trials_rt_range_argument_overrides_the_design(read_log):
    assert read_log(DESIGN).attrs["rt_range"] == (200, 2000)
    assert read_log(DESIGN, rt_range=(0, 700)).attrs["rt_range"] == (0, 700)


def test_read_trials_design_resolves_ambiguous_input(read_log):
    assert read_log('rt_unit = "s"\nrt_range = [0, 1e5]', SEMICOLON_LOG + "50")["rt"][0] == 50_000
    assert read_log('[files]\ndecimal = ","', SEMICOLON_LOG + "1,250")["rt"][0] == 1250
    assert read_log('[files]\nencoding = "utf-16"', SEMICOLON_LOG + "500", "utf-16")["rt"][0] == 500
    masked = read_log('negative_rt = "missing"', SEMICOLON_LOG + "500\n4;red;green;-17")
    assert exclusions(masked).tolist() == ["", "no RT"]
    trials = read_log(
        'ignore = "trial"', "trial;" + SEMICOLON_LOG.replace("\n", "\n2;") + "500\n1;4;red;green;600"
    )
    assert trials["original_trial"].tolist() == [2, 1]


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ("version = 2\nnew = 1", "format version 2.*Upgrade"),
        ("rt_unit = ", "not valid TOML.*line 1|not valid TOML.*end of document"),
        ('rt_units = "s"', r"design.toml: unknown key 'rt_units'; did you mean rt_unit\?"),
        ('rt_unit = "min"', "rt_unit: Input should be 'ms' or 's'"),
        ("rt_range = [9, 1]", "rt_range must be"),
        ('[columns]\nrt_unit = "s"', "rt_unit belongs at the top"),
        ('[columns]\nrt = { form = "x" }', "columns.rt: unknown key 'form'; did you mean from"),
        ('[columns]\nrt = ["a", "b"]', "only distractor_locations"),
        ('[columns]\nrt = "a"\n[constants]\nRT = 1', "rt is set twice"),
        ('[columns]\nrt = "?"', r'columns.rt still holds "\?"'),
        ('[columns]\nrt = { from = "RT", value = 1 }', "exactly one of from, value, sum"),
        ('[columns]\nrt = { sum = ["RT"], missing = 0 }', "missing needs from"),
        ('[columns]\nrt = { cells = "loc*" }', "cells and holding go together"),
        ("[columns]\nrt = [{ value = 1 }, { value = 2 }]", "every case but the last needs when"),
        ('[columns]\nfeatures = "none"', "features belongs at the top"),
        ('[columns]\nset_size = { sum = ["N", "phase"] }', "line 2: phase is 'instructions', which is not a"),
        ('[columns]\nrt = { cells = "loc*", holding = 1 }', r"no columns 'loc\*'"),
        (
            '[columns]\nrt = [{ when = { phase = "a" }, value = 1 }, { when = { phase = "b" }, value = 2 }]',
            "no case of the design file's rt fits any row. 'phase' holds 'instructions'",
        ),
        ('features = "none"\n' + DESIGN, "features is .none., but there are columns for 'color'"),
        ("[constants]\nset_size = [4]", "constants.set_size: expected one"),
        ('[files]\npattern = "../*"', "files.pattern: expected a pattern within"),
        ('[files]\nencoding = "hex"', "not a text encoding"),
        ('[files]\nname = "{participant}.dat"', "name does not fit"),
        ('[files]\nheader = ["a", "b"]\nseparator = ","', "line 1: .*7 cells for 2 columns"),
        (DESIGN.replace(', 2 = "green"', ""), "line 4: colour is '2.0', but .* target_color are only '1'"),
        (DESIGN.replace('"n"', '"items"'), "no column 'items', which the design file asks for.*'phase'"),
        (DESIGN.replace('"RT"', '"Rt"'), "could be any of the columns 'RT', 'rt'"),
        ('[keep]\nphase = "test"', "filter on 'phase' leaves no row.*'instructions', 'search'"),
    ],
)
def test_read_trials_invalid_design_raises(read_log, design, message):
    with pytest.raises(InputError, match=message):
        read_log(design)


def test_make_column_evaluates_sums_cases_and_grids(read_log):
    log = "Num Dist,shown,hue,key,RT,c2,c1,c10\n2,yes,0.5,a,400,2,1,2\n1,no,0.25,None,2000,0,0,2\n"
    design = """
    [columns]
    set_size = [{ when = { shown = true }, sum = ["numDist", 1] }, { from = "numDist" }]
    target_present = "shown"
    target_hue = { value = 0 }
    distractor_hue = { from = "hue", times = 360 }
    target_location = { cells = "c*", holding = 1 }
    distractor_locations = { cells = "c*", holding = 2 }
    rt = { from = "RT", unless = { key = "None" } }
    """
    columns = ["set_size", "distractor_hue", "target_location", "distractor_locations", "rt"]
    values = read_log(design, log)[columns].astype(object).fillna("").to_numpy().tolist()
    assert values == [[3, 180, "1", "2 10", 400], [1, 90, "", "10", ""]]
    with pytest.raises(InputError, match=r"line 2: several of the columns 'c\*' hold '2'"):
        read_log(design.replace("holding = 1", "holding = 2"), log)


def test_apply_design_keeps_a_source_with_a_standard_name(read_log):
    log = "trial,n,target_present,rt\n0,3,1,500\n1,3,0,600\n2,3,0,700\n"
    design = """
    features = "none"
    [columns]
    set_size = { sum = ["n", "target_present"] }
    block = { from = "trial", groups_of = 2 }
    """
    values = read_log(design, log)[["trial", "block", "set_size", "target_present"]]
    assert values.to_numpy().tolist() == [[0, 1, 4, True], [1, 1, 3, False], [2, 2, 3, False]]


def test_apply_design_counts_restarts_in_dropped_rows(read_log):
    log = "index,set_size,rt\n0,,\n1,4,500\n0,,\n5,4,600\n"
    design = 'features = "none"\n[drop]\nset_size = ""\n[columns]\nparticipant = { restarts = "index" }'
    assert read_log(design, log)["participant"].tolist() == ["sub-07_search_b-1", "sub-07_search_b-2"]


def test_apply_design_sorts_only_with_sort_by(read_log):
    log = "trial,set_size,rt\n10,4,700\n2,4,500\n9,4,600\n"
    assert read_log('features = "none"\nsort_by = "trial"', log)["rt"].tolist() == [500, 600, 700]
    with pytest.raises(InputError, match="sorted or shuffled"):
        read_log('features = "none"', log)


def test_apply_design_near_match_of_keep_raises(read_log):
    assert len(read_log(DESIGN, LOG.replace("SEARCH", "\N{FULLWIDTH LATIN SMALL LETTER S}earch"))) == 3
    with pytest.raises(InputError, match=r"line 6: phase is 'search\.', which nearly matches"):
        read_log(DESIGN, LOG.replace("SEARCH", "search."))


def test_load_design_missing_file_raises(tmp_path):
    with pytest.raises(InputError, match="design file cannot be read"):
        read_trials(tmp_path, tmp_path / "absent.toml")


@pytest.mark.parametrize(
    ("element", "expected"), [("first", [500, 600, 0, 800]), ("last", [700, 600, 0, 800])]
)
@pytest.mark.parametrize(
    "times",
    [
        ["[0.5, 0.7]", "[0.6]", "[]", "0.8"],
        ["[0.5 0.7]", "(np.float64(0.6),)", "", "['0.8']"],
        [[0.5, 0.7], np.array([0.6]), [], (0.8,)],
    ],
)
def test_make_column_selects_a_list_element(tmp_path, times, element, expected):
    log = pd.DataFrame({"set_size": 4, "features": "none", "rt": times})
    design = tmp_path / "design.toml"
    design.write_text(f'[columns]\nrt = {{ from = "rt", element = "{element}" }}')
    assert read_trials(log, design)["rt"].fillna(0).tolist() == expected
    with pytest.raises(InputError, match=r'row 0: .* element = "first"'):
        read_trials(log)


IMAGES = "image,who,rt\nimg/red_n4.png,01,500\nimg/green_n12.png,01,600\nimg/red_n4.png,2,700\n"
EXTRACTION = """
[columns]
participant = "who"
set_size = { from = "image", extract = '_n(\\d+)\\.' }
target_color = { from = "image", extract = "red|green" }
distractor_color = { from = "target_color", codes = { red = "green", green = "red" } }
"""


def test_make_column_extracts_and_uses_earlier_entries(read_log):
    values = read_log(EXTRACTION, IMAGES)[["set_size", "target_color", "distractor_color"]]
    assert values.to_numpy().tolist() == [[4, "red", "green"], [12, "green", "red"], [4, "red", "green"]]
    with pytest.raises(InputError, match=r"line 3: image is 'img/blue_n12\.png', which does not match"):
        read_log(EXTRACTION, IMAGES.replace("green", "blue"))
    with pytest.raises(InputError, match=r"columns\.target_color\.extract: Invalid regular expression"):
        read_log(EXTRACTION.replace("red|green", "red)|(green"), IMAGES)


def test_make_column_nested_quantifier_does_not_backtrack(read_log):
    with pytest.raises(InputError, match="does not match"):
        read_log(EXTRACTION.replace("red|green", "^(a+)+$"), IMAGES.replace("img/red", "a" * 5000))


def test_validate_cases_apply_unmatched_condition_raises(read_log):
    design = EXTRACTION + 'cue = { when = { who = 3 }, value = "late" }'
    with pytest.raises(InputError, match=r"entry for cue, .* applies to no row\. 'who' holds '01', '2'"):
        read_log(design, IMAGES)
    assert read_log(design.replace("3 },", "3 }, optional = true,"), IMAGES)["cue"].isna().all()
    with pytest.raises(InputError, match="applies to no row"):
        read_log(EXTRACTION + "cue = [{ when = { who = 3 }, value = 1 }, { value = 0 }]", IMAGES)


def test_validate_cases_apply_accepts_a_match_in_one_file(read_log, tmp_path):
    (tmp_path / "other.csv").write_text("image,who,rt\nred_n4.png,3,800\n")
    design = EXTRACTION + "cue = [{ when = { who = 3 }, value = 1 }, { value = 0 }]"
    assert read_log(design, IMAGES)["cue"].tolist() == [1, 0, 0, 0]


JOINS = """
features = "none"
[[join]]
file = "stimuli.csv"
on = { image = "file" }
[[join]]
file = "participants.csv"
on = "participant"
columns = ["group"]
[columns]
participant = "who"
set_size = "items"
"""


def test_join_lookup_table_adds_columns_and_validates_keys(read_log, tmp_path):
    stimuli = "file,items\nimg/green_n12.png,12\nimg/red_n4.png,4\n"
    (tmp_path / "stimuli.csv").write_text(stimuli)
    (tmp_path / "participants.csv").write_text("participant,group,email\n2,old,x\n1,young,y\n")
    trials = read_log(JOINS, IMAGES)
    assert trials[["set_size", "group"]].to_numpy().tolist() == [[4, "young"], [12, "young"], [4, "old"]]
    assert "email" not in trials
    assert read_trials(trials).attrs["named_columns"] == ["group"]
    assert read_log(JOINS + '[keep]\ngroup = "old"', IMAGES)["rt"].tolist() == [700]
    for content, message in [
        (stimuli.replace("green", "blue"), r"line 3: .*stimuli\.csv has no row for image 'img/green"),
        (stimuli + "img/red_n4.png,5\n", r"stimuli\.csv, line 4: .* one row for each key"),
        (stimuli.replace("items", "rt"), "also has 'rt'"),
    ]:
        (tmp_path / "stimuli.csv").write_text(content)
        with pytest.raises(InputError, match=message):
            read_log(JOINS, IMAGES)


def test_add_lagged_columns_shifts_within_sessions(read_log):
    log = "session,trial,cue,set_size,rt\n2,1,c,4,800\n2,2,c,4,900\n1,2,b,4,\n1,1,a,4,500\n1,3,b,4,700\n"
    design = """
    features = "none"
    sort_by = "trial"
    [columns]
    last_cue = { previous = "cue", default = "none" }
    last_rt = { previous = "rt" }
    repeated = { equal = ["cue", "last_cue"] }
    """
    trials = read_log(design, log)
    assert trials["last_cue"].tolist() == ["none", "a", "b", "none", "c"]
    assert trials["last_rt"].fillna(0).tolist() == [0, 500, 0, 0, 800]
    assert trials["repeated"].tolist() == [False, False, True, False, True]
    assert trials.attrs["named_columns"] == ["last_cue", "last_rt", "repeated"]
    assert_frame_equal(read_trials(trials), trials)
    with pytest.raises(InputError, match="reserves such names"):
        read_log(design + 'response = { previous = "cue" }', log)
