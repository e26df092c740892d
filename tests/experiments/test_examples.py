"""Each design file in examples/ reads a simulated log of its layout and, if available, the public data."""

from pathlib import Path

import pandas as pd
import pytest

from egs_ppl.experiments.checking import check
from egs_ppl.experiments.reading import read_trials
from egs_ppl.experiments.reading.design import load_design
from egs_ppl.experiments.table import get_location_coordinates, list_standard_columns
from inference.common import DATA_SETS, PROJECT, get_data_directory
from tests.experiments.example_logs import LOG_WRITERS

EXAMPLES = PROJECT / "examples"
COORDINATE_COUNTS = {
    "gokce2014": 8,
    "zhang2019": 8,
    "opensesame_singleton": 8,
    "buetti2016_4": 36,
    "buetti2016_1a": 36,
}

# By design file: the numbers of participants and trials, and the first rows of some effects.
PUBLIC_DATA_VALUES = {
    "gokce2014": (14, 25_200, {
        "priming_target_color": [48.5, 18.9, 12.6, 8.1, 6.0, 6.1, 6.3, 5.8],
        "priming_target_location": [38.1],
        "priming_response": [17.6],
    }),
    "wolfe2010_feature": (9, 35_948, {"slope": [1.0, -0.7], "misses": [2.2, 2.3, 2.2, 3.1]}),
    "wolfe2010_conjunction": (10, 39_962, {"slope": [9.2, 26.1], "misses": [2.2, 2.5, 3, 4.9]}),
    "wolfe2010_serial": (9, 35_867, {"slope": [43.1, 95.3], "misses": [1.9, 1.8, 5.3, 9.2]}),
    "buetti2016_4": (20, 14_280, {
        "swap_target_color": [572, 740, 678, 646, 628, 637, 539, 665, 624, 617, 624, 623],
    }),
    "buetti2016_1a": (20, 16_000, {"slope_by_distractor": [0.9, 3.5, 1.9]}),
    "chetverikov2016": (10, 32_777, {"streak": [801, 711, 695, 688]}),
    "zhang2019": (24, 72_000, {
        "rt_by_distractor2_location_frequency": [996, 1052, 1125],
        "rt_by_target_at_distractor2_location": [1065, 987],
        "priming_target_shape": [112.9],
    }),
    "allenmark2018": (8, 12_480, {"dimension_switch": [3.3, 40.3], "priming_response": [56.2]}),
    "contrast_signal": (16, 25_600, {
        # Orange, pink, purple and white, each as a circle, diamond, semicircle and triangle where shown.
        "log_slope_by_distractor": [37, 50, 88, 65, 10, 16, 18, 22, 3, 12, 12, 13, 92, 87, 136],
    }),
    "psychopy_conjunction": (6, 2_400, {}),
    "opensesame_singleton": (2, 3_456, {}),
    "jspsych_search": (14, 264, {}),
}  # fmt: skip


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.toml")))
def test_example_design_reads_a_simulated_log(name, tmp_path):
    expected = pd.DataFrame(LOG_WRITERS[name](tmp_path))
    trials = read_trials(tmp_path, EXAMPLES / f"{name}.toml")
    pd.testing.assert_frame_equal(trials[expected.columns], expected, check_dtype=False)
    assert set(list_standard_columns(trials)) - set(expected) <= {"session", "features"}
    assert len(get_location_coordinates(trials) or {}) == COORDINATE_COUNTS.get(name, 0)


@pytest.mark.parametrize("name", PUBLIC_DATA_VALUES)
def test_example_design_gives_the_effects_of_the_public_data(name):
    participant_count, trial_count, expected_effects = PUBLIC_DATA_VALUES[name]
    directory = get_data_directory() / DATA_SETS.get(name, name)
    if not directory.is_dir():
        pytest.skip(f"EGS_DATA does not contain {directory.name}")
    design_path = EXAMPLES / f"{name}.toml"
    result = check(directory, design_path)
    assert (result.summary["participants"], result.summary["trials"]) == (participant_count, trial_count)
    expected_paths = sorted(directory.glob(load_design(design_path).files.pattern))
    assert [Path(file["name"]) for file in result.summary["files"]] == expected_paths
    effects = {effect.name: values.tolist() for effect, values in result.effects}
    for effect_name, expected in expected_effects.items():
        tolerance = 0.5 if isinstance(expected[0], int) else 0.07
        assert effects[effect_name][: len(expected)] == pytest.approx(expected, abs=tolerance)
    if name == "chetverikov2016":
        assert effects["distance_orientation"][::4] == pytest.approx([904, 722], abs=0.5)
    if "distractor2_locations" in result.trials:
        assert (result.trials["distractor2_locations"] != result.trials["target_location"]).all()
