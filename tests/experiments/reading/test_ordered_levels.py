"""An ordered categorical keeps its order through `read_trials`. The trials are simulated."""

import numpy as np
import pandas as pd
import pytest

import egs_ppl as egs

LEVELS = ["low", "medium", "high"]


@pytest.mark.parametrize(
    ("other_levels", "is_ordered"),
    [
        (LEVELS, True),
        (["low", "high"], True),
        (None, True),
        (["high", "low"], False),
        (["low", "extreme"], False),
    ],
)
def test_restore_level_orders_keeps_a_consistent_order(other_levels, is_ordered, tmp_path):
    expected = []
    for index, levels in enumerate([other_levels, LEVELS]):
        table = pd.DataFrame({"rt": 400.0 + 50 * index + np.arange(6), "set_size": 4, "features": "none"})
        loads = np.resize(levels or ["high"], 6).tolist()
        table["load"] = loads if levels is None else pd.Categorical(loads, levels, ordered=True)
        table.assign(participant=f"sim{index}").to_parquet(tmp_path / f"sim{index}.parquet")
        expected += loads
    column = egs.read_trials(tmp_path)["load"]
    assert column.tolist() == expected
    assert (column.dtype == pd.CategoricalDtype(LEVELS, ordered=True)) == is_ordered
