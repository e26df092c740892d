"""Separate priming by the target from priming by the distractors, using target-absent trials."""

import numpy as np
import pandas as pd

from egs_ppl.analysis.replications.claims import Findings, Panel, Replication, check_above
from egs_ppl.analysis.replications.measures import compute_curves, compute_means, get_lagged_values

_REPEATED = "repeated"
_NEW = "new"
_REVERSED = "role reversed"
_RELATIONS = (_REPEATED, _NEW, _REVERSED)


def label_transitions(trials: pd.DataFrame) -> pd.DataFrame:
    """Add columns that relate each trial's `target` and `distractors` to those of the previous trial.

    They are missing on a participant's first trial.
    """
    red_tilt = trials["distractor_orientation"]
    green_tilt = trials["distractor2_orientation"]
    target_tilt = trials["target_orientation"]
    is_red = (trials["target_color"] == "red").astype(float)
    previous_red_tilt = get_lagged_values(trials, red_tilt)
    previous_green_tilt = get_lagged_values(trials, green_tilt)
    previous_target_tilt = get_lagged_values(trials, target_tilt)
    was_red = get_lagged_values(trials, is_red)

    def label_relation(is_repeated: pd.Series, is_reversed: pd.Series) -> pd.Series:
        codes = np.select([is_repeated, is_reversed], [0, 1], 2)
        labels = pd.array([_REPEATED, _REVERSED, _NEW], "str")[codes]
        return pd.Series(labels, trials.index).where(previous_red_tilt.notna())

    return trials.assign(
        target=label_relation(
            is_repeated=(target_tilt == previous_target_tilt) & (is_red == was_red),
            is_reversed=target_tilt == previous_red_tilt.where(is_red == 1, previous_green_tilt),
        ),
        distractors=label_relation(
            is_repeated=(red_tilt == previous_red_tilt) & (green_tilt == previous_green_tilt),
            is_reversed=previous_target_tilt == red_tilt.where(was_red == 1, green_tilt),
        ),
        after_absent=previous_target_tilt.isna(),
        shares_orientation=(target_tilt == red_tilt) | (target_tilt == green_tilt),
    )


def _analyze_role_reversal(trials: pd.DataFrame) -> Findings:
    trials = label_transitions(trials)
    hits = trials[trials["target_present"] & trials["correct"]]
    by_distractors = compute_curves(hits[~hits["after_absent"]], "distractors", "target")
    curves = {name: by_distractors[name].filter(items=_RELATIONS) for name in _RELATIONS}
    same = curves[_REPEATED]
    new = curves[_NEW]
    cells = pd.concat(curves, axis=1)
    reversal = cells.pop((_REVERSED, _REVERSED))
    # A target that was a distractor would add its own cost to that of new distractors.
    new_target_hits = hits[hits["after_absent"] & (hits["target"] == _NEW)]
    after_absent = compute_means(new_target_hits, "distractors")[[_REPEATED, _NEW]]
    checks = [
        check_above(
            0, "benefit of a repeated target", (same[_NEW] - same[_REPEATED] + new[_NEW] - new[_REPEATED]) / 2
        ),
        check_above(0, "benefit of repeated distractors", (new - same)[[_REPEATED, _NEW]].mean(axis=1)),
        check_above(
            0, "RT after a full role reversal minus the next slowest", reversal - cells[cells.mean().idxmax()]
        ),
        check_above(
            0,
            "benefit of repeated distractors after an absent trial",
            after_absent[_NEW] - after_absent[_REPEATED],
        ),
    ]
    strict = compute_means(new_target_hits[new_target_hits["shares_orientation"]], "distractors")
    remark = check_above(0, "that benefit", strict[_NEW] - strict[_REPEATED])
    return Findings(
        checks,
        [
            Panel("target", "RT (ms)", {f"distractors {name}": line for name, line in curves.items()}),
            Panel("distractors, after an absent trial", "RT (ms)", {"": after_absent}),
        ],
        [
            "On the third of trials whose target has the other colour's orientation, repeated distractors "
            f"save {remark.estimate:.0f} ± {remark.margin:.0f} ms after an absent trial."
        ],
    )


_DISTRACTORS = {"distractor_orientation": 90, "distractor2_orientation": 0}

ROLE_REVERSAL = Replication(
    "target and distractor repetition each help, role reversal costs most, "
    "and distractor repetition helps after an absent trial too",
    _analyze_role_reversal,
    19_200,
    {
        "target present": _DISTRACTORS | {"target_color": "red", "target_orientation": 0},
        "target absent": _DISTRACTORS | {"target_present": False},
    },
)
