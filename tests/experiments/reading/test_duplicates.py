"""Trials that are in two files."""

import pandas as pd
import pytest

from egs_ppl.utils.errors import InputError
from tests.experiments.reading.simulated_logs import build_log


@pytest.mark.parametrize(
    "copy",
    [
        lambda log: log,
        lambda log: log.assign(rt=log["rt"] / 1000),
        lambda log: log[log["correct"] == 1],
        lambda log: log[40:80],
        lambda log: pd.concat([build_log(1, participant="q"), log.assign(participant="renamed")]),
    ],
)
def test_validate_no_shared_trials_copy_raises(read_logs, copy):
    log = build_log(participant="p")
    with pytest.raises(InputError, match=r"second\.csv, line \d+: .* also in .*first\.csv"):
        read_logs({"first": log, "second": copy(log)})
