"""A simulated log of 20 trials in the layout of each design file in examples/.

Each writer puts its files in `directory`, and returns the columns that the trial table must have.
"""

import json
from functools import partial

import numpy as np
import pandas as pd
import rdata

TRIAL_COUNT = 20
TRIAL = np.arange(1, TRIAL_COUNT + 1)
_generator = np.random.default_rng(0)
RT = _generator.choice(np.arange(401, 1200, 2), TRIAL_COUNT, replace=False)
IS_RED, IS_LEFT, IS_PRESENT = _generator.random((3, TRIAL_COUNT)) < 0.5
IS_CORRECT = TRIAL % 7 != 0
IS_TIMEOUT = TRIAL == 14
RT_WITH_TIMEOUT = np.where(IS_TIMEOUT, np.nan, RT)
SET_SIZE = _generator.choice([3, 6, 12], TRIAL_COUNT)
TARGET_COLOR = np.where(IS_RED, "red", "green")
OTHER_COLOR = np.where(IS_RED, "green", "red")
SIDE = np.where(IS_LEFT, "left", "right")
LOCATIONS = np.array([_generator.permutation(8) + 1 for _ in TRIAL])
"""Shape (trials, 8). The target is at the first location, and distractors at the following ones."""
TARGET_LABEL = LOCATIONS[:, 0].astype(str)
COMMON = {"participant": "7", "target_present": True, "rt": RT, "correct": IS_CORRECT}


def join_labels(rows):
    return [" ".join(map(str, row)) for row in rows]


def select_where(mask, values):
    return pd.Series(values, index=range(TRIAL_COUNT)).where(mask)


def write_csv(path, columns):
    pd.DataFrame(columns).to_csv(path, index=False)


def write_gokce(directory):
    log = np.zeros((TRIAL_COUNT, 18), int)
    log[:, 0] = TRIAL + np.where(TRIAL > 10, 102, 0)
    log[:, 4:8] = LOCATIONS[:, :4]
    log[:, 8] = ~IS_RED
    log[:, 9] = IS_LEFT
    log[:, 16] = RT
    log[:, 17] = np.where(IS_TIMEOUT, 2, ~IS_CORRECT)
    np.savetxt(directory / "03B.dat", log, "%6d")
    return COMMON | {
        "participant": "03",
        "session": "B",
        "trial": log[:, 0],
        "block": np.where(TRIAL > 10, 2, 1),
        "set_size": 4,
        "distractor_count": 3,
        "target_color": TARGET_COLOR,
        "distractor_color": OTHER_COLOR,
        "target_location": TARGET_LABEL,
        "distractor_locations": join_labels(LOCATIONS[:, 1:4]),
        "response": np.where(IS_LEFT, "1", "0"),
        "rt": RT_WITH_TIMEOUT,
    }


def write_wolfe(file_name, column_names, expected_items, directory):
    values = [7, 1, TRIAL, IS_PRESENT.astype(int), SET_SIZE, RT, IS_CORRECT.astype(int)]
    names = [*column_names.split(), "setsize", "RT", "correct"]
    write_csv(directory / file_name, dict(zip(names, values, strict=True)))
    return (
        COMMON
        | {"block": 1, "trial": TRIAL, "set_size": SET_SIZE, "target_present": IS_PRESENT}
        | expected_items
    )


DISTRACTOR_COUNT = SET_SIZE - IS_PRESENT
CONJUNCTION_COUNTS = {
    "distractor_count": np.ceil(DISTRACTOR_COUNT / 2),
    "distractor2_count": DISTRACTOR_COUNT // 2,
}
WOLFE_FEATURE = {"target_color": "red", "distractor_color": "green", "distractor_count": DISTRACTOR_COUNT}
WOLFE_CONJUNCTION = CONJUNCTION_COUNTS | {
    "target_color": "red",
    "distractor_color": "red",
    "distractor2_color": "green",
    "target_orientation": 0,
    "distractor_orientation": 90,
    "distractor2_orientation": 0,
}


def write_buetti(file_name, directory, item_codes, columns):
    """`item_codes` are the target's and the distractors' values in the grid's columns."""
    counts = np.resize([0, 2, 4], TRIAL_COUNT)
    distractor_locations = [np.sort(row[1 : 1 + count]) for row, count in zip(LOCATIONS, counts, strict=True)]
    grid = np.zeros((TRIAL_COUNT, 36), int)
    for index, (target_code, distractor_code) in enumerate(item_codes):
        grid[index, LOCATIONS[index, 0] - 1] = target_code
        grid[index, distractor_locations[index] - 1] = distractor_code
    log = {
        "Subject": 7,
        "numDistractors": counts,
        "Target ID": IS_LEFT.astype(int),
        "RT": RT,
        "keyResponse": np.where(IS_TIMEOUT, 3, IS_LEFT == IS_CORRECT),
        "Error": (~IS_CORRECT).astype(int),
    }
    log |= columns | {f"loc{number}": cells for number, cells in enumerate(grid.T, 1)}
    pd.DataFrame(log).to_excel(directory / file_name, index=False)
    y, x = np.divmod(np.arange(36), 6)
    write_csv(directory / "buetti_grid.csv", {"loc_id": range(1, 37), "posx_deg": x, "posy_deg": y})
    return COMMON | {
        "set_size": counts + 1,
        "distractor_count": counts,
        "target_location": TARGET_LABEL,
        "distractor_locations": select_where(counts > 0, join_labels(distractor_locations)),
        "response": np.where(IS_LEFT, "1", "0"),
        "rt": RT_WITH_TIMEOUT,
    }


def write_buetti_4(directory):
    codes = np.where(IS_RED, 1, 2)
    item_codes = np.column_stack([codes, 3 - codes])
    expected = write_buetti("Experiment 4.xlsx", directory, item_codes, {"targetColor": codes})
    distractor_color = select_where(expected["distractor_count"] > 0, np.where(IS_RED, "yellow", "red"))
    return expected | {
        "target_color": np.where(IS_RED, "red", "yellow"),
        "distractor_color": distractor_color,
    }


def write_buetti_1a(directory):
    codes = np.resize([0, 1, 2, 0, 3, 1], TRIAL_COUNT)
    item_codes = [(1, 2), (1, 3)] * (TRIAL_COUNT // 2)
    return write_buetti("Experiment 1A.xlsx", directory, item_codes, {"distractorColors": codes}) | {
        "target_color": "red",
        "target_shape": "triangle",
        "distractor_color": np.take([None, "orange", "blue", "yellow"], codes),
        "distractor_shape": np.take([None, "diamond", "circle", "triangle"], codes),
    }


def write_chetverikov(directory):
    block, trial = np.divmod(TRIAL - 1, 5)
    log = {
        "subjectId": 7,
        "block": block,
        "trial": trial,
        "targetOri": 40 * block,
        "distrMean": 170 - 10 * block,
        "dsd": 10,
        "targetPos": TARGET_LABEL,
        "correctAnswer": SIDE,
        "rt": np.where(IS_TIMEOUT, -17, RT),
        "correct": IS_CORRECT.astype(int),
    }
    write_csv(directory / "exp1.csv", log)
    return COMMON | {
        "block": block,
        "trial": trial,
        "set_size": 36,
        "distractor_count": 35,
        "target_orientation": 40 * block,
        "distractor_orientation": 170 - 10 * block,
        "distractor_orientation_sd": 10,
        "target_location": TARGET_LABEL,
        "response": SIDE,
        "rt": RT_WITH_TIMEOUT,
    }


def write_zhang(directory):
    block = np.where(TRIAL > 4, 2, 1)
    shape = np.where(TRIAL % 3 == 0, "circle", "diamond")
    other_shape = np.where(TRIAL % 3 == 0, "diamond", "circle")
    log = {
        "sub": 7,
        "blkNo": block,
        "tno": TRIAL,
        "tar_shape": shape,
        "color": TARGET_COLOR,
        "tar_ori": SIDE,
        "tar_pos": LOCATIONS[:, 0],
        "dist_pos": np.where(IS_PRESENT, LOCATIONS[:, 1], 0),
        "rt": RT / 1000,
        "correct": IS_CORRECT,
    }
    frame = pd.DataFrame(log)
    rdata.write_rds(
        directory / "E1_raw_data.rds", frame.astype(dict.fromkeys(frame.select_dtypes("str"), object))
    )
    return COMMON | {
        "block": block,
        "trial": TRIAL,
        "set_size": 8,
        "target_color": TARGET_COLOR,
        "target_shape": shape,
        "distractor_count": 7 - IS_PRESENT,
        "distractor_color": TARGET_COLOR,
        "distractor_shape": other_shape,
        "distractor2_count": IS_PRESENT.astype(int),
        "distractor2_color": select_where(IS_PRESENT, OTHER_COLOR),
        "distractor2_shape": select_where(IS_PRESENT, other_shape),
        "target_location": TARGET_LABEL,
        "distractor2_locations": select_where(IS_PRESENT, LOCATIONS[:, 1].astype(str)),
        "response": SIDE,
        "rt": select_where(block > 1, RT),
    }


def write_allenmark(directory):
    is_color = IS_PRESENT & (TRIAL % 2 == 0)
    is_orientation = IS_PRESENT & ~is_color
    log = {
        "sub": 7,
        "blkNo": 1,
        "tno": TRIAL,
        "target": np.where(IS_PRESENT, "Present", "Absent"),
        "dimension": np.select([is_color, is_orientation], ["Color", "Orientation"], "Absent"),
        "color": np.where(IS_RED, "red", "turg"),
        "orientation": SIDE,
        "position": np.where(IS_PRESENT, LOCATIONS[:, 0], 0),
        "response": np.where(IS_PRESENT == IS_CORRECT, 3, 1),
        "rt": RT / 1000,
        "error": ~IS_CORRECT,
    }
    write_csv(directory / "exp3.csv", log)
    colors = np.where(is_color, np.where(IS_RED, "purple", "green"), "turquoise")
    orientations = np.where(is_orientation, np.where(IS_LEFT, -30, 30), 0)
    return COMMON | {
        "block": 1,
        "trial": TRIAL,
        "set_size": 39,
        "target_present": IS_PRESENT,
        "target_color": select_where(IS_PRESENT, colors),
        "target_orientation": select_where(IS_PRESENT, orientations),
        "distractor_count": 39 - IS_PRESENT,
        "distractor_color": "turquoise",
        "distractor_orientation": 0,
        "target_location": select_where(IS_PRESENT, TARGET_LABEL),
    }


def write_contrast_signal(directory):
    displays = [
        ("1a", 2, 4, "red", "pink", "semicircle"),
        ("1b", 3, 9, "white", "white", "triangle"),
        ("2a", 2, 4, "red", "orange", "diamond"),
        ("2b", 1, 1, "red", "orange", "circle"),
        ("2c", 1, 9, "red", "purple", "circle"),
        ("2c", 0, 0, "red", None, None),
    ]
    names = ["series", "colour", "distractor_count", "target_color", "distractor_color", "distractor_shape"]
    rows = pd.DataFrame([displays[number % len(displays)] for number in TRIAL], columns=names)
    log = {
        "participant": 7,
        "trials.thisN": TRIAL,
        "distNo": rows["distractor_count"],
        "colour": rows["colour"],
        "ImageFile": "images/exp" + rows["series"] + "_trial_1.png",
        "correctAnswer": SIDE,
        "buttonBox_12.rt": RT / 1000,
        "buttonBox_12.corr": IS_CORRECT.astype(int),
    }
    instructions = pd.DataFrame({"participant": [7]})
    write_csv(directory / "07_searchDisc5.csv", pd.concat([instructions, pd.DataFrame(log)]))
    expected = {
        "trial": TRIAL,
        "set_size": rows["distractor_count"] + 1,
        "target_shape": "semicircle",
        "response": SIDE,
    }
    return COMMON | expected | dict(rows.drop(columns="colour"))


def write_psychopy(directory):
    is_first_block = TRIAL <= 10
    block = np.where(is_first_block, "redHorizontal", "greenverival")
    answer = np.where(IS_PRESENT, "y", "n")
    log = {
        "participant": 7,
        "targetName": block,
        "trials.thisN": (TRIAL - 1) % 10,
        "numDist": DISTRACTOR_COUNT,
        "targPres": IS_PRESENT.astype(int),
        "correctAns": answer,
        "key_resp.rt": RT / 1000,
        "key_resp.corr": IS_CORRECT.astype(int),
    }
    block_end = pd.DataFrame({"participant": [7]})
    write_csv(directory / "7_exp11.csv", pd.concat([pd.DataFrame(log), block_end]))
    return (
        COMMON
        | CONJUNCTION_COUNTS
        | {
            "block": block,
            "trial": log["trials.thisN"],
            "set_size": SET_SIZE,
            "target_present": IS_PRESENT,
            "target_color": np.where(is_first_block, "red", "green"),
            "target_orientation": np.where(is_first_block, 90, 0),
            "distractor_color": "red",
            "distractor_orientation": 0,
            "distractor2_color": "green",
            "distractor2_orientation": 90,
            "response": answer,
        }
    )


def write_opensesame(directory):
    feature = np.resize(["color", "shape"], TRIAL_COUNT)
    role = np.resize(
        ["highProb", "highProb", "highProbOther", "highProbOther", "lowProb2", "lowProb2"], TRIAL_COUNT
    )
    labels = ["highprobcolor", "highprobshape", "highprobshape", "highprobcolor", "lowprob2", "lowprob2"]
    color = np.where(feature == "color", OTHER_COLOR, TARGET_COLOR)
    shape = np.where(feature == "shape", "rectangular", "circular")
    tilt = np.where(IS_LEFT, "315", "45")
    log = {
        "subject_nr": 7,
        "count_blockLoop": 1,
        "count_trialSeq": TRIAL,
        "set_setSize": 8,
        "cond_tarColor": TARGET_COLOR,
        "cond_tarShape": "circular",
        "cond_tarLocationLong": "lowProb5",
        "cond_disPresent": np.where(IS_PRESENT, "present", "absent"),
        "cond_disFeature": feature,
        "cond_disProbability": role,
        "cond_disColor": color,
        "cond_disShape": shape,
        "lineOriTar": tilt,
        "response": np.where(IS_TIMEOUT, "None", np.where(IS_LEFT == IS_CORRECT, "z", "/")),
        "responseTime": RT,
        "response_time": 18749,
        "correct": IS_CORRECT.astype(int),
    }
    write_csv(directory / "subject-7.csv", log)
    return COMMON | {
        "block": 1,
        "trial": TRIAL,
        "set_size": 8,
        "target_location": "lowprob5",
        "response": tilt,
        "target_color": TARGET_COLOR,
        "target_shape": "circular",
        "target_tilt": "oblique",
        "distractor_count": 7 - IS_PRESENT,
        "distractor_color": TARGET_COLOR,
        "distractor_shape": "circular",
        "distractor_tilt": "not oblique",
        "distractor2_count": IS_PRESENT.astype(int),
        "distractor2_color": select_where(IS_PRESENT, color),
        "distractor2_shape": select_where(IS_PRESENT, shape),
        "distractor2_tilt": select_where(IS_PRESENT, "not oblique"),
        "distractor2_locations": select_where(IS_PRESENT, np.resize(labels, TRIAL_COUNT)),
        "rt": RT_WITH_TIMEOUT,
    }


def write_jspsych(directory):
    trial_index = (TRIAL - 1) % 10 + 1
    answer = np.where(IS_PRESENT, "j", "f")
    log = {
        "trial_type": "p5vs_yn",
        "trial_index": trial_index,
        "test_part": "absence1",
        "set_size": 2,
        "target_present": IS_PRESENT,
        "RT": RT,
        "correct_response": answer,
        "correct": IS_CORRECT,
        "target_position": [json.dumps([x, -1]) for x in LOCATIONS[:, 0].tolist()],
        "distractor_positions": [json.dumps([[x, 1]]) for x in LOCATIONS[:, 1].tolist()],
    }
    trials = pd.DataFrame(log)
    instructions = pd.DataFrame({"trial_type": ["instructions"], "trial_index": 0, "rt": 9000})
    write_csv(directory / "results.csv", pd.concat([instructions, trials[:10], instructions, trials[10:]]))
    target = pd.Series([f"{x}_-1" for x in LOCATIONS[:, 0]])
    distractor = pd.Series([f"{x}_1" for x in LOCATIONS[:, 1]])
    return COMMON | {
        "participant": np.where(TRIAL <= 10, "results-1", "results-2"),
        "block": "absence1",
        "trial": trial_index,
        "set_size": 2,
        "target_present": IS_PRESENT,
        "distractor_count": 2 - IS_PRESENT,
        "response": answer,
        "target_location": target.where(IS_PRESENT),
        "distractor_locations": distractor.where(IS_PRESENT, distractor + " " + target),
    }


LOG_WRITERS = {
    "allenmark2018": write_allenmark,
    "buetti2016_1a": write_buetti_1a,
    "buetti2016_4": write_buetti_4,
    "chetverikov2016": write_chetverikov,
    "contrast_signal": write_contrast_signal,
    "gokce2014": write_gokce,
    "jspsych_search": write_jspsych,
    "opensesame_singleton": write_opensesame,
    "psychopy_conjunction": write_psychopy,
    "wolfe2010_conjunction": partial(
        write_wolfe, "ConjunctionData.csv", "Subject block_n trialdigit target_present", WOLFE_CONJUNCTION
    ),
    "wolfe2010_feature": partial(
        write_wolfe, "FeatureData.csv", "sinit block_n trialdigit target_present", WOLFE_FEATURE
    ),
    "wolfe2010_serial": partial(
        write_wolfe,
        "SerialData.csv",
        "Subject block_n trial_n Targ_Pres",
        {"distractor_count": DISTRACTOR_COUNT},
    ),
    "zhang2019": write_zhang,
}
