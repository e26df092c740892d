"""JSON in the layouts that jsPsych, JATOS, OSWeb and lab.js write. All values are simulated."""

import json

import pytest

from egs_ppl.experiments import table
from egs_ppl.experiments.reading import read_trials
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.reference_table import (
    COLUMNS,
    RECORDS,
    assert_expected_trials,
    read_with_design,
)

TRIALS = [{name: value for name, value in record.items() if name != "participant"} for record in RECORDS]
LAYOUTS = {
    "array": json.dumps(RECORDS),
    "indented array": "\n" + json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "object per line": "\n".join(map(json.dumps, RECORDS)) + "\n",
    "concatenated objects": "".join(map(json.dumps, RECORDS)),
    "array per line": json.dumps(RECORDS[:2]) + "\n" + json.dumps(RECORDS[2:]),
    "trailing empty object": json.dumps([*RECORDS, {}]),
    "nested": json.dumps({"participant": "Zoë", "trials": TRIALS}),
    "nested beside another list": json.dumps({"events": [{"event": "blur"}], "data": RECORDS}),
    "array of participants": json.dumps([{"participant": "Zoë", "log": TRIALS}]),
    "blocks": json.dumps({"participant": "Zoë", "blocks": [{"trials": TRIALS[:1]}, {"trials": TRIALS[1:]}]}),
    "object of columns": json.dumps(COLUMNS),
    "numbers as strings": json.dumps([{name: str(value) for name, value in row.items()} for row in RECORDS]),
}


@pytest.fixture
def write_json(tmp_path):
    def write_json(*documents, name="results.txt"):
        lines = [document if isinstance(document, str) else json.dumps(document) for document in documents]
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / name

    return write_json


@pytest.mark.parametrize("name", ["results.json", "results.txt"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_read_json_layout_gives_the_expected_trials(write_json, layout, name):
    assert_expected_trials(read_trials(write_json(LAYOUTS[layout], name=name)))


def test_read_json_keeps_nested_values_in_their_row(write_json):
    details = {"presses": [{"key": "f", "rt": 1}, {"key": "j", "rt": 2}], "screen": {"width": 800}}
    trials = read_trials(write_json([record | details | {"note": "a\ud83d"} for record in RECORDS]))
    assert trials["rt"].fillna(0).tolist() == [512.5, 0, 1250]
    assert json.loads(trials["presses"][0]) == details["presses"]
    assert trials["screen.width"].tolist() == [800] * 3
    assert trials["note"][0] == "a?"


def test_read_json_keeps_a_field_that_appears_late(write_json):
    records = [RECORDS[0] | {"trial": index} for index in range(2_500)]
    trials = read_trials(write_json([*records, RECORDS[2] | {"trial": 2_500, "late": 7}]))
    assert trials["late"].dropna().to_dict() == {2_500: 7}


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([TRIALS, TRIALS[::2]], ["results-1"] * 3 + ["results-2"] * 2),
        ([TRIALS[:2], TRIALS[2:]], ["results"] * 3),
        ([{"subject": "a", "data": TRIALS}, {"subject": "b", "data": TRIALS[:1]}], list("aaab")),
        (
            [{"subject_nr": 0, "data": TRIALS[:1]}, {"subject_nr": 0, "data": TRIALS[::2]}],
            ["results-1", "results-2", "results-2"],
        ),
        (
            [{"participants": [{"data": TRIALS[:1]}, {"data": TRIALS[::2]}]}],
            ["results-1", "results-2", "results-2"],
        ),
    ],
    ids=["restarting counter", "continuing counter", "identifier", "OSWeb default", "nested results"],
)
def test_read_json_gives_one_participant_per_result(write_json, results, expected):
    assert read_trials(write_json(*results))["participant"].tolist() == expected


def test_read_json_several_lists_need_table(write_json):
    path = write_json({"participant": "Zoë", "practice": TRIALS[:1], "main": TRIALS})
    with pytest.raises(InputError, match="any of the tables 'practice', 'main'"):
        read_trials(path)
    assert_expected_trials(read_with_design(path, 'files.table = "main"'))


def test_read_json_wildcard_reads_keyed_objects(write_json):
    path = write_json({"a": {"trials": TRIALS}, "b": {"trials": TRIALS[:1]}})
    trials = read_with_design(path, 'files.table = "*.trials"\ncolumns.participant = "key"')
    assert trials["participant"].tolist() == list("aaab")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps(RECORDS)[:-1], "line 1, column .*ends inside an array"),
        (json.dumps(RECORDS[0]) + '\n{"rt": }', "line 2, column 8: this is not valid JSON"),
        ('{"Name": "demo"}', "holds no list of trials"),
        ("[]", "holds no list of trials"),
        ('{"a":' * 200_000, "nested too deeply"),
        (json.dumps(RECORDS).replace("1250", '"slow"'), "record 3: rt is 'slow'"),
    ],
    ids=["truncated", "syntax", "settings", "empty", "deep", "value"],
)
def test_read_json_invalid_file_raises(write_json, content, message):
    with pytest.raises(InputError, match=rf"a\.json.*{message}"):
        read_trials(write_json(content, name="a.json"))


def test_read_json_too_many_rows_raises(write_json, monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="the file has more than the limit of 2 rows"):
        read_trials(write_json(RECORDS))


def test_name_single_results_uses_the_file_stem(write_json, tmp_path):
    write_json(TRIALS, TRIALS[::2], name="a.txt")
    write_json(TRIALS[:1], name="b.txt")
    assert read_trials(tmp_path)["participant"].unique().tolist() == ["a-1", "a-2", "b"]
