"""The channel responses of a trial table's items."""

import numpy as np
import pandas as pd
from matplotlib.colors import CSS4_COLORS
from numpy.testing import assert_allclose

from egs_ppl.encoding.stimuli import encode_stimuli, find_distinct_stimuli, inherit_encoding
from egs_ppl.experiments.reading import read_trials


def read_displays(**columns):
    return read_trials(pd.DataFrame({"set_size": 4} | columns), require_rt=False)


def encode_display(**columns):
    """Return each channel's responses, with the shape (kinds, variants)."""
    stimuli = encode_stimuli(read_trials(pd.DataFrame([{"set_size": 4} | columns]), require_rt=False))
    return dict(zip(stimuli.channels, stimuli.responses[..., 0].transpose(2, 0, 1), strict=True))


def test_encode_stimuli_omits_inactive_channels():
    responses = encode_display(
        target_color="red", distractor_color="#00f", target_shape="t", distractor_shape="o"
    )
    assert {name: values.ravel().tolist() for name, values in responses.items()} == {
        "color: red": [1, 0],
        "color: blue": [0, 1],
        "shape: o": [0, 1],
        "shape: t": [1, 0],
    }


def test_encode_stimuli_orientation_variants_have_the_given_mean_and_sd():
    responses = encode_display(target_orientation=90, distractor_orientation=10, distractor_orientation_sd=8)
    steep, left, right = (responses[f"orientation: {name}"][1] for name in ("steep", "left", "right"))
    degrees = np.degrees(np.arctan2((right**2 - left**2) / 0.16, steep**2)) / 2
    assert_allclose([degrees.mean(), degrees.std()], [10, 8])


def test_find_distinct_stimuli_reproduces_every_trial():
    generator = np.random.default_rng(0)
    choices = {
        "set_size": [3, 6],
        "target_present": [True, False],
        "target_orientation": [0, 20],
        "distractor_orientation": [45, 90],
        "distractor_orientation_sd": [0, 5],
    }
    rows = pd.DataFrame({name: generator.choice(values, 300) for name, values in choices.items()})
    trials = read_trials(rows, require_rt=False)
    distinct, display_index = find_distinct_stimuli(trials)
    expected = encode_stimuli(trials)
    assert distinct.counts.shape[1] == 32
    assert_allclose(distinct.responses[..., display_index], expected.responses)
    assert_allclose(distinct.counts[:, display_index], expected.counts)


def test_encode_stimuli_shades_of_one_hue_differ_in_black():
    responses = encode_display(target_color="navy", distractor_color="blue")
    assert_allclose(responses["color: blue"].ravel(), [128 / 255, 1])
    assert_allclose(responses["color: black"].ravel(), [127 / 255, 0])
    assert list(encode_display(target_color="red", distractor_color="green")) == [
        "color: red",
        "color: green",
    ]


def test_encode_stimuli_distinguishes_every_css_color():
    trials = read_displays(target_color=list(CSS4_COLORS), distractor_color="red")
    by_color = encode_stimuli(trials).responses[0, 0].T
    assert len(np.unique(by_color.round(6), axis=0)) == len(set(CSS4_COLORS.values()))
    assert_allclose(by_color.sum(1), 1)


def test_encode_stimuli_without_an_encoding_version_merges_shades():
    new = read_displays(target_color=["navy"], distractor_color="blue")
    saved = new.copy()
    del saved.attrs["encoding_version"]
    assert encode_stimuli(new).is_guided
    assert not encode_stimuli(saved).is_guided
    assert not encode_stimuli(inherit_encoding(new, saved)).is_guided


def test_inherit_encoding_uses_the_fitted_colors_as_reference():
    fitted = read_displays(target_color=["navy", "blue"], distractor_color="red")
    subset = inherit_encoding(read_displays(target_color=["navy"], distractor_color="red"), fitted)
    assert_allclose(encode_stimuli(subset).responses[..., 0], encode_stimuli(fitted).responses[..., 0])
    brighter = encode_stimuli(
        inherit_encoding(read_displays(target_color=["blue"], distractor_color="navy"), subset)
    )
    assert brighter.channels == ("color: blue", "color: white")
    assert_allclose(brighter.responses[:, 0, :, 0], [[128 / 255, 127 / 255], [1, 0]])


def test_encode_stimuli_hue_is_circular_and_matches_named_colours():
    expected = encode_stimuli(read_displays(target_color=["#ff8000"], distractor_color="blue"))
    actual = encode_stimuli(read_displays(target_hue=[390.1176], distractor_hue=-120))
    assert_allclose(actual.responses, expected.responses, atol=1e-5)
