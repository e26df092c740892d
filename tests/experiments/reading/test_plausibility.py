"""Status codes, inverted accuracy and codes for no response."""

import numpy as np
import pytest

from egs_ppl.experiments.reading import read_trials
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.simulated_logs import (
    IS_CORRECT,
    IS_LEFT,
    ROW_COUNT,
    build_log,
)


@pytest.mark.parametrize("design", ["", 'rt_unit = "s"'])
def test_read_responses_status_codes_raise(read_logs, design):
    with pytest.raises(InputError, match="only the whole numbers '1', '2'"):
        read_logs(build_log(rt=2 - IS_CORRECT), design)


def test_validate_error_rates_inverted_accuracy_raises(read_logs):
    logs = {"a": build_log(1), "b": build_log(2, correct=~IS_CORRECT)}
    with pytest.raises(InputError, match=r"b\.csv: 91% of the responses of participant 'b' are errors"):
        read_logs(logs)
    trials = read_logs(logs, 'high_error_rate = "keep"')
    assert len(read_trials(trials)) == 2 * ROW_COUNT
    assert len(read_trials(build_log(correct=IS_LEFT))) == ROW_COUNT


@pytest.mark.parametrize(("code", "scale"), [(9999, 1), (999, 1), (2000, 1), (99, 1000), (9.999, 1000)])
def test_validate_rt_codes_repeated_code_raises(read_logs, code, scale):
    log = build_log(rt=np.where(IS_CORRECT, build_log()["rt"] / scale, code))
    with pytest.raises(InputError, match=f"line 7: rt is {code} on 11 of the trials"):
        read_logs(log)
    trials = read_logs(log, f'[columns]\nrt = {{ from = "rt", missing = [{code}] }}')
    assert trials["rt"].notna().tolist() == IS_CORRECT.tolist()
    assert read_trials(read_logs(log, 'repeated_rt = "keep"'))["rt"].notna().all()
