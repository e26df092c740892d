import pytest

from egs_ppl.encoding.stimuli import encode_stimuli
from egs_ppl.equations.attention.top_down_gains import compute_top_down_gains
from egs_ppl.simulation.paradigms import PARADIGMS


@pytest.mark.parametrize(
    ("paradigm", "block", "expected"),
    [
        ("conjunction", "with red 90", {"color: red": 1, "orientation: steep": 1}),
        ("conjunction", "feature", {"color: red": 2}),
        ("asymmetry", "20 among 0", {"orientation: right": 2}),
        ("asymmetry", "0 among 20", {"orientation: steep": 1}),
    ],
)
def test_compute_top_down_gains_selects_the_best_channel_of_each_dimension(paradigm, block, expected):
    displays = PARADIGMS[paradigm].distinct
    stimuli = encode_stimuli(displays[displays["block"] == block])
    gains = zip(stimuli.channels, compute_top_down_gains(stimuli)[:, 0], strict=True)
    assert {channel: gain for channel, gain in gains if gain} == expected
