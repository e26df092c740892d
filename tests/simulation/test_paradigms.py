"""Paradigms give the displays and the orders that they declare."""

import numpy as np
import pandas as pd
import pytest

import egs_ppl as egs
from egs_ppl.analysis.replications import NAMES
from egs_ppl.simulation.paradigms import PARADIGMS, Paradigm, display

RED = {"color": "red"}
GREEN = {"color": "green"}


def build_table(name, participants=1, trials=960):
    return PARADIGMS[name].table(np.random.default_rng(0), participants, trials)


@pytest.mark.parametrize("name", [*NAMES, "feature-search", "conjunction-search"])
def test_paradigm_table_round_trips_through_csv(name, tmp_path):
    trials = build_table(name, 2, 200)
    egs.write_trials(trials, tmp_path / "trials.csv")
    reread = egs.read_trials(tmp_path / "trials.csv", require_rt=False)
    pd.testing.assert_frame_equal(reread, trials, check_dtype=False)


def test_paradigm_table_is_balanced_blocked_and_shuffled():
    first, second = (rows for _, rows in build_table("asymmetry", 2, 80).groupby("participant"))
    assert first["block"].tolist() == ["20 among 0"] * 40 + ["0 among 20"] * 40
    assert set(first.groupby(["block", "set_size"]).size()) == {10}
    assert first["set_size"].tolist() != second["set_size"].tolist()


def test_paradigm_table_streaks_have_the_declared_lengths():
    blocks = {name: rows["condition"].to_numpy() for name, rows in build_table("streaks").groupby("block")}
    changes = {name: 1 + np.flatnonzero(shown[1:] != shown[:-1]) for name, shown in blocks.items()}
    assert len(changes["fixed"]) == 0
    assert changes["streak"].tolist() == list(range(8, 240, 8))
    assert changes["alternating"].tolist() == list(range(1, 240))
    assert 90 < len(changes["random"]) < 150


def test_mixed_ratio_has_the_counts_of_wright_and_main():
    mixed = build_table("mixed-ratio").query("block == 'mixed'")
    shown = pd.crosstab(mixed["distractor2_count"], mixed["distractor_count"]) > 0
    rows = ["".join(np.where(row, "X", ".")) for row in shown.to_numpy()]
    assert rows == ["XXXXXX", "XXXXXX", "XXXXXX", "XXXX..", "XXX.X.", "XXX..."]


def test_triple_conjunction_shares_the_named_feature_counts():
    for block, rows in PARADIGMS["triple-conjunction"].distinct.groupby("block"):
        row = rows.iloc[0]
        kinds = ["distractor", "distractor2", "distractor3"][: int(block[0])]
        same = np.array(
            [
                [row[f"{kind}_{name}"] == row[f"target_{name}"] for name in ("color", "orientation", "size")]
                for kind in kinds
            ]
        )
        defining = ~same.all(0)
        assert {f"{defining.sum()}:{shared}" for shared in same[:, defining].sum(1)} == {block}


@pytest.mark.parametrize(
    ("displays", "streaks", "message"),
    [
        ([], {}, "at least one display"),
        ([display(4, RED, GREEN, participant="a")], {}, "cannot set participant"),
        ([display(4, RED, GREEN, block="a"), display(4, RED, GREEN)], {}, "or else none"),
        ([display(4, RED, GREEN, block="a")], {"a": 3}, "each with a condition"),
        ([display(4, RED, GREEN, block="a", condition="x")], {"b": 3}, "block='b'"),
        ([display(4, RED, GREEN, block="a", condition="x")], {"a": 0}, "streak length"),
        ([display(4, RED, GREEN | {"count": 5})], {}, "do not add up"),
    ],
)
def test_paradigm_invalid_declaration_raises(displays, streaks, message):
    with pytest.raises(egs.InputError, match=message):
        egs.simulate(Paradigm("", displays, streaks))
