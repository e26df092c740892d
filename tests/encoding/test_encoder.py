import numpy as np
import pytest

import egs_ppl as egs
from egs_ppl.encoding.encoder import Encoder
from tests.models.helpers import build_trials, build_unguided_trials


def test_encoder_detects_a_deadline_only_if_rts_stop_abruptly():
    trials = build_trials("priming-of-popout", 2000)
    with_deadline = Encoder(egs.read_trials(trials.assign(rt=trials["rt"].where(trials["rt"] < 700))))
    assert with_deadline.rt_range[1] == pytest.approx(700, abs=5)
    assert with_deadline.structure.is_truncated == (False, True)
    missing_at_random = trials.assign(rt=trials["rt"].where(np.arange(2000) % 9 > 0))
    assert Encoder(egs.read_trials(missing_at_random)).rt_range == (150, 10_000)


def test_encode_detection_task_without_errors_raises():
    with pytest.raises(egs.InputError, match="errors are always fitted"):
        egs.encode(build_unguided_trials(set_size=4, target_present=[True, False]), errors=False)
