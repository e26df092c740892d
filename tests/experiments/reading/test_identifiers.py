"""The names of participants."""

import pandas as pd
import pytest

from egs_ppl.experiments.reading import read_trials
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.simulated_logs import build_log


@pytest.mark.parametrize(("first", "second"), [("p01", "P01"), ("02", "2"), ("sub-01", "sub1")])
def test_assign_participant_merges_spellings_only_with_sessions(read_logs, first, second):
    logs = {"a": build_log(1, participant=first), "b": build_log(2, participant=second)}
    with pytest.raises(InputError, match=rf"b\.csv, line 2: .* in .*a\.csv it is '{first}'"):
        read_logs(logs)
    design = f'[columns]\nparticipant = {{ from = "participant", replace = {{ {second} = "other" }} }}'
    assert read_logs(logs, design)["participant"].unique().tolist() == [first, "other"]
    numbered = {"a": logs["a"].assign(session=1), "b": logs["b"].assign(session=2)}
    assert read_logs(numbered)["participant"].unique().tolist() == [first]
    with pytest.raises(InputError, match=f"elsewhere it is '{first}'"):
        read_trials(pd.concat(logs.values()))
