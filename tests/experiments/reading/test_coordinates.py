"""The `[locations]` table of a design file."""

import math

import pandas as pd
import pytest

from egs_ppl.experiments.checking import check
from egs_ppl.experiments.reading import read_trials
from egs_ppl.experiments.table import get_location_coordinates
from egs_ppl.fitting.table_codec import decode_table, encode_table
from egs_ppl.utils.errors import InputError


@pytest.fixture
def write_study(tmp_path):
    """Return a function that writes four trials and a design file, and returns their two paths."""

    def write(locations, labels=(1, 2, 3, 4), **columns):
        data_directory = tmp_path / "data"
        data_directory.mkdir(exist_ok=True)
        trials = {
            "set_size": 4,
            "target_color": "red",
            "distractor_color": "green",
            "rt": [510, 620, 580, 540],
        }
        if labels:
            trials["target_location"] = labels
        pd.DataFrame(trials | columns).to_csv(data_directory / "p1.csv", index=False)
        design_path = tmp_path / "design.toml"
        design_path.write_text(f"[locations]\n{locations}\n")
        return data_directory, design_path

    return write


def test_ring_neighbours_are_one_apart(write_study):
    points = get_location_coordinates(read_trials(*write_study("ring = 6")))
    distances = [math.dist(points["1"], point) for point in points.values()]
    assert distances == pytest.approx([0, 1, math.sqrt(3), 2, math.sqrt(3), 1], abs=1e-5)


def test_ring_labels_are_normalized_like_cells(write_study):
    ring = 'ring = ["Top Left", 2.0, "C", 4]'
    trials = read_trials(*write_study(ring, ["top left", "2", "c", "4.0"]))
    assert list(get_location_coordinates(trials)) == trials["target_location"].tolist()


@pytest.mark.parametrize(
    ("locations", "labels", "expected"),
    [
        ("grid = { rows = 2, columns = 3 }\nfirst = 0", [0, 1, 3, 5], [[0, 0], [1, 0], [0, 1], [2, 1]]),
        ("coordinates = { L = [-5, 0], R = [5, 0.5] }", list("lrlr"), [[-5, 0], [5, 0.5]] * 2),
        ("from_labels = true", ["[1.5, -2]", "(0, 3)"] * 2, [[1.5, -2], [0, 3]] * 2),
    ],
)
def test_layout_gives_each_trial_its_point(write_study, locations, labels, expected):
    trials = read_trials(*write_study(locations, labels))
    assert trials["target_location"].map(get_location_coordinates(trials)).tolist() == expected


@pytest.mark.parametrize("directory", [".", "data"])
@pytest.mark.parametrize(("columns", "expected"), [("", [10, 20]), ('columns = ["id", "y", "z"]', [20, 30])])
def test_file_is_found_beside_design_or_data(write_study, tmp_path, directory, columns, expected):
    paths = write_study(f'file = "grid.csv"\n{columns}', [1, 2, 1, 2])
    (tmp_path / directory / "grid.csv").write_text("id,x,y,z\n1,0,0,0\n2,10,20,30\n")
    result = check(*paths)
    assert result.summary["location_coordinates"] == {"1": [0, 0], "2": expected}
    assert result.summary["skipped_files"] == []
    assert "coordinates for 2 locations: 1 at (0, 0)" in result.summary["columns"]["target_location"]


def test_coordinates_survive_second_read_and_storage(write_study):
    trials = read_trials(*write_study("ring = 4"))
    restored = decode_table(encode_table(read_trials(trials)))
    assert get_location_coordinates(restored) == get_location_coordinates(trials)
    assert get_location_coordinates(read_trials(trials.drop(columns="target_location"))) is None
    with pytest.raises(InputError, match=r"""attrs\["location_coordinates"\] has no location '9'"""):
        read_trials(trials.assign(target_location="9"))


@pytest.mark.parametrize(
    ("locations", "columns", "message"),
    [
        ("ring = 3", {}, r"p1.csv, line 5: target_location is '4', but .* no location '4'.*'1', '2', '3'"),
        ("ring = 4", {"labels": [0, 1, 2, 3]}, "add first = 0"),
        ("ring = 4", {"distractor_locations": ["2 3 4", "1 3 7", "1 2 4", "1 2 3"]}, "line 3.*location '7'"),
        ("ring = 4", {"labels": ()}, "no column target_location"),
        ("ring = 1", {}, "locations.ring: expected a number of locations from 2"),
        ("ring = [1, 2, 2.0]", {}, "'2' is given twice"),
        ("ring = 4\nfile = 'a.csv'", {}, "exactly one of"),
        ("", {}, "exactly one of"),
        ("ring = [1, 2]\nfirst = 0", {}, "first needs"),
        ("grid = { rows = 2 }", {}, "locations.grid.columns"),
        ("coordinates = { 1 = [0] }", {}, r"locations.coordinates.1: expected two numbers"),
        ("coordinates = { 1 = [0, 0], 2 = [0, 0] }", {}, "'1' and '2' the same point"),
        ("from_labels = true", {}, "line 2.*needs points"),
        ("file = 'absent.csv'", {}, "locations.file: there is no file"),
    ],
)
def test_invalid_locations_raise(write_study, locations, columns, message):
    with pytest.raises(InputError, match=message):
        read_trials(*write_study(locations, **columns))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x\n1,0\n2,1\n", "three columns"),
        ("id,x,y\n1,0,0\n1,1,1\n", "line 3.*same label"),
        ("id,x,y\n1,0,0\n2,,1\n", "line 3: x is empty"),
        ("id,x,y\n1,0,0\n2,far,1\n", "line 3.*not a number"),
    ],
)
def test_invalid_coordinate_file_raises(write_study, tmp_path, text, message):
    (tmp_path / "grid.csv").write_text(text)
    with pytest.raises(InputError, match=f"grid.csv.*{message}"):
        read_trials(*write_study('file = "grid.csv"'))
