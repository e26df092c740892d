"""The units of hue and orientation."""

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from egs_ppl.experiments.reading import read_trials
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.simulated_logs import (
    build_log,
)


@pytest.mark.parametrize(
    ("dimension", "value", "unit"),
    [("hue", 0.25, "turns"), ("hue", np.pi / 2, "radians"), ("orientation", np.pi / 2, "radians")],
)
def test_convert_angles_ambiguous_values_need_a_unit(read_logs, dimension, value, unit):
    columns = {f"target_{dimension}": value, f"distractor_{dimension}": 0}
    log = build_log(**columns, **{f"distractor_{dimension}_sd": value / 9})
    with pytest.raises(InputError, match=f"set {dimension}_unit"):
        read_logs(log)
    trials = read_logs(log, f'{dimension}_unit = "{unit}"')
    assert trials.loc[0, [f"target_{dimension}", f"distractor_{dimension}_sd"]].tolist() == [90, 10]
    assert_frame_equal(read_trials(trials), trials)
    assert read_trials(read_logs(log, f'{dimension}_unit = "degrees"'))[f"target_{dimension}"][0] == value


def test_convert_angles_small_round_values_are_degrees():
    assert (
        read_trials(build_log(target_orientation=2.5, distractor_orientation=0))["target_orientation"][0]
        == 2.5
    )
