"""Accuracy, presence and participant columns under other names."""

import numpy as np
import pytest

from egs_ppl.utils.errors import InputError
from tests.experiments.reading.simulated_logs import (
    ANSWERS,
    HALVES,
    IS_CORRECT,
    IS_LEFT,
    IS_PRESENT,
    KEYS,
    ROW_COUNT,
    ROWS,
    build_log,
)


@pytest.mark.parametrize(
    ("name", "column", "values"),
    [
        ("correct", "key_resp.corr", IS_CORRECT.astype(int)),
        ("correct", "Search.ACC", IS_CORRECT.astype(int)),
        ("correct", "hit", IS_CORRECT),
        ("correct", "response", IS_CORRECT.astype(float)),
        ("correct", "goed", IS_CORRECT.astype(int)),
        ("correct", "fout", (~IS_CORRECT).astype(int)),
        ("correct", "status", 2 - IS_CORRECT),
        ("correct", "feedback", np.where(IS_CORRECT, "Correct", "Wrong")),
        ("target_present", "target", np.where(IS_PRESENT, "present", "absent")),
        ("target_present", "trialType", np.where(IS_PRESENT, "target present", "target absent")),
        ("target_present", "hasTarget", IS_PRESENT),
        ("target_present", "TP", IS_PRESENT.astype(int)),
        ("participant", "ID", HALVES),
        ("participant", "code", np.take(["AB12", "zq7"], HALVES)),
        ("participant", "workerId", np.take(["AX7", "B9Q"], HALVES)),
        ("participant", "PROLIFIC_PID", np.take(["a", "b"], ROWS % 2)),
        ("participant", "wie", np.take(["p01", "p02"], HALVES)),
    ],
)
def test_validate_unmapped_columns_raises_unless_ignored(read_logs, name, column, values):
    log = build_log(correct=None, **{column: values})
    with pytest.raises(InputError, match=f"no column {name}, but '{column}' looks like one"):
        read_logs(log)
    assert len(read_logs(log, f'ignore = "{column}"')) == ROW_COUNT


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("cue_valid", IS_CORRECT.astype(int)),
        ("warning", IS_LEFT.astype(int)),
        ("easy", ROWS < 10),
        ("corrAns", IS_LEFT.astype(int)),
        ("singleton", np.where(IS_PRESENT, "present", "absent")),
        ("condition", np.where(IS_PRESENT, "distractor present", "distractor absent")),
        ("target", np.where(IS_LEFT, "T", "L")),
        ("image_id", np.random.default_rng(0).permutation(ROW_COUNT)),
        ("trials.thisIndex", np.random.default_rng(0).permutation(ROW_COUNT)),
        ("id", ROWS),
        ("code", IS_LEFT + 11),
        ("order", np.full(ROW_COUNT, 2)),
        ("phase", np.take(["p1", "p2"], HALVES)),
    ],
)
def test_validate_unmapped_columns_accepts_unrelated_columns(read_logs, column, values):
    trials = read_logs(build_log(correct=None, **{column: values}))
    assert trials[column].tolist() == values.tolist()


def test_validate_unmapped_columns_keys_that_differ_from_answers_raise(read_logs):
    log = build_log(correct=None, key=KEYS, corrAns=ANSWERS)
    with pytest.raises(InputError, match=r"'key', 'corrAns' disagree on 9\.2%"):
        read_logs(log)
    trials = read_logs(log, '[columns]\ncorrect = { equal = ["key", "corrAns"] }')
    assert trials["correct"].tolist() == IS_CORRECT.tolist()


def test_validate_columns_in_every_file_missing_column_raises(read_logs):
    logs = {"a": build_log(1), "b": build_log(2).rename(columns={"correct": "acc"})}
    with pytest.raises(InputError, match=r"b\.csv: no column correct, although .*a\.csv has one"):
        read_logs(logs)
    trials = read_logs(
        logs,
        '[columns]\ncorrect = [{ from = "correct", optional = true }, { from = "acc", optional = true }]',
    )
    assert trials["correct"].tolist() == IS_CORRECT.tolist() * 2


def test_validate_participants_across_files_shared_identifier_raises(read_logs):
    with pytest.raises(InputError, match="'workerId' looks like one, and has the same value in"):
        read_logs({"run1": build_log(1, workerId="A"), "run2": build_log(2, workerId="A")})
