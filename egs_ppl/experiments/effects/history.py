"""Effects of earlier trials."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.effects.context import (
    MAX_FACTOR_LEVELS,
    EffectContext,
    build_factor,
    is_one_to_one,
    yield_rt_effect,
)
from egs_ppl.experiments.effects.contrasts import build_differences, build_pooled_means
from egs_ppl.experiments.effects.effect import Effect

LAGS = range(1, 9)
_PERIODS_IN_DEGREES = {"orientation": 180, "hue": 360}
_DISTANCE_BIN_EDGES = np.array([0, 10, 20, 40, 60, 90]) / 180
"""As fractions of the dimension's period."""
_MIN_CHANGE_FRACTION = 0.02
"""A feature that changes on a smaller fraction of trials is blocked, and has no priming effect."""
_PRACTICE_BIN_COUNT = 5


def find_priming_effects(context: EffectContext) -> Iterator[Effect]:
    """Yield, for each lag, RT when a column differs from trial n - lag minus RT when it is the same."""
    trials = context.trials
    sequences = {
        name: _get_visible_codes(context, name)
        for name, codes in context.feature_codes.items()
        if codes.max() < MAX_FACTOR_LEVELS
    }
    for name in trials.columns.intersection(["target_location", "response"]):
        sequences[name] = pd.factorize(trials[name])[0]
    if context.is_detection:
        presence_codes = trials["target_present"].to_numpy(dtype=int)
        sequences.setdefault("response", presence_codes)
        if not is_one_to_one(sequences["response"], presence_codes):
            sequences["target_present"] = presence_codes
    lagged_rows = {lag: context.timeline.find_lagged_rows(lag) for lag in LAGS}
    for name, codes in sequences.items():
        if _changes_often(context, codes):
            mask_pairs = {lag: _compare_with_rows(context, codes, rows) for lag, rows in lagged_rows.items()}
            differences = build_differences("lag", mask_pairs, context.participant_indices)
            title = f"Priming of {name}: RT if it differs from trial n - lag, minus RT if it is the same"
            yield from yield_rt_effect(f"priming_{name}", title, differences, min_row_count=1)


def find_swap_effects(context: EffectContext) -> Iterator[Effect]:
    """Yield RT by set size after a change and after a repeat of each feature of the target."""
    if not context.set_size_varies:
        return
    previous_rows = context.timeline.find_lagged_rows(1)
    for name, codes in context.feature_codes.items():
        if not name.startswith("target") or not _changes_often(context, codes):
            continue
        is_change, is_repeat = _compare_with_rows(context, _get_visible_codes(context, name), previous_rows)
        if is_change.any() and is_repeat.any():
            change_label = "swap" if codes.max() == 1 else "change"
            transition = build_factor(is_repeat, [change_label, "repeat"])
            factors = {"after": transition, "set size": context.trials["set_size"]}
            means = build_pooled_means(is_change | is_repeat, factors)
            yield from yield_rt_effect(f"swap_{name}", f"RT by set size as {name} changes or repeats", means)


def find_dimension_switches(context: EffectContext) -> Iterator[Effect]:
    """Yield the cost of a change of the target's defining dimension, and of only its value on that one."""
    trials = context.trials
    dimensions = table.list_dimensions(trials)
    if len(dimensions) < 2:
        return
    is_unique = pd.DataFrame({dimension: _is_target_unique(trials, dimension) for dimension in dimensions})
    is_singleton = is_unique.any(axis="columns") & (trials["set_size"] > 1) & trials["target_present"]
    dimension_codes = np.where(is_singleton, is_unique.groupby(dimensions).ngroup(), -1)
    target_codes = _encode_combinations(trials, [f"target_{dimension}" for dimension in dimensions])
    if not _changes_often(context, dimension_codes) or not _changes_often(context, target_codes):
        return
    previous_rows = context.timeline.find_lagged_rows(1)
    is_new_dimension, is_same_dimension = _compare_with_rows(context, dimension_codes, previous_rows)
    is_new_target, is_same_target = _compare_with_rows(context, target_codes, previous_rows)
    is_repeat = is_same_dimension & is_same_target
    mask_pairs = {
        "feature": (is_same_dimension & is_new_target, is_repeat),
        "dimension": (is_new_dimension, is_repeat),
    }
    differences = build_differences("change of", mask_pairs, context.participant_indices)
    title = "Cost of a change of target: RT after a change of feature or dimension, minus RT after a repeat"
    yield from yield_rt_effect("dimension_switch", title, differences, min_row_count=1)


def find_streak_effect(context: EffectContext) -> Iterator[Effect]:
    """Yield RT by position in a run of equal targets or, if those never change, of equal distractors."""
    for item in ("target", "distractor"):
        names = [name for name in context.feature_codes if name.startswith(item)]
        if not names:
            continue
        codes = _encode_combinations(context.trials, names)
        if _changes_often(context, codes):
            positions = context.timeline.compute_run_positions(codes)
            mask = context.is_usable & (codes >= 0) & (positions <= LAGS[-1])
            means = build_pooled_means(mask, {"trial": pd.Series(positions)})
            yield from yield_rt_effect("streak", f"RT along a streak of the same {item} features", means)
            return


def find_distance_effects(context: EffectContext) -> Iterator[Effect]:
    """Yield RT after a change of display, by the circular distance from target to previous distractors."""
    trials = context.trials
    previous_rows = context.timeline.find_previous_rows()
    for dimension, period in _PERIODS_IN_DEGREES.items():
        if f"distractor_{dimension}" not in trials:
            continue
        names = [f"target_{dimension}", f"distractor_{dimension}"]
        codes = _encode_combinations(trials, names)
        if not _changes_often(context, codes):
            continue
        target, distractor = trials[names].to_numpy().T
        difference = target - distractor[previous_rows]
        distance = np.abs((difference + period / 2) % period - period / 2)
        edges = (period * _DISTANCE_BIN_EDGES).round()
        labels = [f"{low:g}-{high:g}" for low, high in pairwise(edges)]
        bins = pd.Series(pd.cut(distance, edges, labels=labels, include_lowest=True))
        is_change = (previous_rows >= 0) & (codes != codes[previous_rows])
        mask = context.is_usable & is_change & trials["target_present"].to_numpy()
        means = build_pooled_means(mask, {"degrees": bins})
        title = (
            f"RT at the start of a streak, by the target's distance in {dimension} from the last distractors"
        )
        yield from yield_rt_effect(f"distance_{dimension}", title, means)


def find_last_occupant_effect(context: EffectContext) -> Iterator[Effect]:
    """Yield RT by whether the target's location had the target, a distractor or no item on trial n - 1."""
    trials = context.trials
    if not {"target_location", "distractor_locations"} <= set(trials):
        return
    previous_rows = context.timeline.find_lagged_rows(1)
    target_labels = trials["target_location"].fillna("").to_numpy(dtype=object)
    label_lists = pd.Series(" ", trials.index, dtype="str")
    for name in filter(table.DISTRACTOR_LOCATIONS.fullmatch, table.list_standard_columns(trials)):
        label_lists += trials[name].fillna("").astype("str") + " "
    previous_lists = label_lists.to_numpy(dtype=object)[previous_rows]
    had_distractor = [
        f" {label} " in labels for label, labels in zip(target_labels, previous_lists, strict=True)
    ]
    had_target = target_labels == target_labels[previous_rows]
    occupant_codes = np.select([had_target, had_distractor], [0, 1], 2)
    factors = {"held": build_factor(occupant_codes, ["the target", "a distractor", "nothing"])}
    means = build_pooled_means(context.is_usable & (previous_rows >= 0) & (target_labels != ""), factors)
    title = "RT by what the target's location held on the last trial"
    yield from yield_rt_effect("last_at_location", title, means)


def find_practice_effect(context: EffectContext) -> Iterator[Effect]:
    """Yield RT in each fifth of a participant's trials."""
    by_participant = pd.Series(context.participant_indices).groupby(context.participant_indices)
    bins = _PRACTICE_BIN_COUNT * by_participant.cumcount() // by_participant.transform("size") + 1
    means = build_pooled_means(context.is_usable, {"fifth": bins})
    title = "RT in each fifth of a participant's trials"
    yield from yield_rt_effect("practice", title, means, min_row_count=_PRACTICE_BIN_COUNT)


def _is_target_unique(trials: pd.DataFrame, dimension: str) -> np.ndarray:
    """Return whether no distractor has the target's value. A kind with count 0 has no value."""
    target = trials[f"target_{dimension}"]
    differs = [target != trials[f"{kind}_{dimension}"] for kind in table.list_distractor_kinds(trials)]
    return np.all(differs, axis=0)


def _get_visible_codes(context: EffectContext, name: str) -> np.ndarray:
    """Return the codes of feature `name`, with -1 for the feature of an absent target."""
    codes = context.feature_codes[name]
    return np.where(context.trials["target_present"], codes, -1) if name.startswith("target") else codes


def _encode_combinations(trials: pd.DataFrame, names: list[str]) -> np.ndarray:
    return trials.groupby(names, sort=False).ngroup().fillna(-1).to_numpy(dtype=int)


def _changes_often(context: EffectContext, codes: np.ndarray) -> bool:
    previous_rows = context.timeline.find_previous_rows()
    previous_codes = codes[previous_rows]
    is_comparable = (previous_rows >= 0) & (codes >= 0) & (previous_codes >= 0)
    change_count = (is_comparable & (codes != previous_codes)).sum()
    return bool(change_count > _MIN_CHANGE_FRACTION * is_comparable.sum())


def _compare_with_rows(
    context: EffectContext, codes: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the masks of the usable trials whose code differs from `codes[rows]`, and equals it."""
    earlier_codes = codes[rows]
    is_comparable = context.is_usable & (rows >= 0) & (codes >= 0) & (earlier_codes >= 0)
    return is_comparable & (codes != earlier_codes), is_comparable & (codes == earlier_codes)
