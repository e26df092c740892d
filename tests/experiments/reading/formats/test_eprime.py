"""Simulated E-Prime text logs."""

import pytest

from egs_ppl.utils.errors import InputError
from tests.experiments.reading.reference_table import read_with_design

DESIGN = """
features = "none"
columns = { participant = "Subject", set_size = "Items", rt = "Search.RT", correct = "Search.ACC" }
"""


def format_header(subject):
    levels = "".join(f"LevelName: {name}\n" for name in ("Session", "Block", "Trial", "SubTrial"))
    return f"*** Header Start ***\n{levels}Subject: {subject}\nSessionTime: 10:15:00\n*** Header End ***\n"


def format_frame(level, attributes):
    lines = [f"{name}: {value}" for name, value in attributes.items()]
    lines = [f"Level: {level}", "*** LogFrame Start ***", *lines, "*** LogFrame End ***"]
    return "".join("\t" * (level - 1) + line + "\n" for line in lines)


def format_trial(rt, level=3):
    return format_frame(level, {"Procedure": "Search", "Search.RT": rt, "Search.ACC": int(rt > 0)})


def format_block(items):
    return format_frame(2, {"Procedure": "Block", "Items": items})


LOG = (
    format_header(7)
    + format_frame(4, {"Item": "T"})
    + format_frame(4, {"Item": "L"})
    + format_trial(500)
    + format_trial(0)
    + format_block(4)
    + format_frame(2, {"Procedure": "Rest", "Rest.RT": 9000})
    + format_trial(700)
    + format_block(8)
    + format_frame(1, {"Subject": 7, "Experiment": "Odd"})
)


@pytest.fixture
def read_log(tmp_path):
    def read_log(log, design=DESIGN):
        (tmp_path / "Odd-7-1.txt").write_text(log, encoding="utf-16", newline="\r\n")
        (tmp_path / "Odd-7-1.edat2").write_bytes(b"\0")
        return read_with_design(tmp_path, design)

    return read_log


def test_read_eprime_log_joins_block_and_session_attributes(read_log):
    trials = read_log(LOG)
    assert trials["set_size"].tolist() == [4, 4, 8]
    assert trials["rt"].fillna(-1).tolist() == [500, -1, 700]
    assert trials.loc[0, ["participant", "Procedure", "Procedure[Block]", "SessionTime"]].tolist() == [
        "7",
        "Search",
        "Block",
        "10:15:00",
    ]


def test_read_eprime_log_keeps_trials_at_another_level(read_log):
    practice = format_frame(2, {"Items": 2, "Search.RT": 900, "Search.ACC": 1})
    log = format_header(7) + practice + format_trial(500) + format_trial(600) + format_block(4)
    assert read_log(log)[["set_size", "rt"]].to_numpy().tolist() == [[2, 900], [4, 500], [4, 600]]


def test_read_eprime_log_aborted_run_keeps_complete_frames(read_log):
    log = format_header(7) + format_trial(500) + format_trial(600) + format_trial(700)[:-30]
    design = DESIGN.replace('"Items"', "{ value = 4 }")
    assert read_log(log, design)[["participant", "rt"]].to_numpy().tolist() == [["7", 500], ["7", 600]]


def test_read_eprime_log_concatenated_logs_keep_their_headers(read_log):
    second = format_header(8) + format_trial(800) + format_block(2)
    assert read_log(LOG + second)["participant"].tolist() == list("7778")


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (LOG.replace("RT: 700", "RT: x"), "frame at line 40: rt is 'x'"),
        (LOG.replace("*** LogFrame End ***", "", 1), "line 9: this E-Prime frame lacks its start or its end"),
        (format_header(7), "has no trials"),
    ],
    ids=["value", "frame", "header only"],
)
def test_read_eprime_log_invalid_log_raises(read_log, log, message):
    with pytest.raises(InputError, match=message):
        read_log(log)
