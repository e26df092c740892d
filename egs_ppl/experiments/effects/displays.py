"""Effects of the current trial's display."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from egs_ppl.experiments import table
from egs_ppl.experiments.effects.context import (
    MAX_FACTOR_LEVELS,
    EffectContext,
    build_factor,
    yield_rt_effect,
)
from egs_ppl.experiments.effects.contrasts import (
    build_participant_means,
    build_participant_slopes,
    build_pooled_means,
    build_pooled_slopes,
)
from egs_ppl.experiments.effects.effect import Effect
from egs_ppl.experiments.reading.cells import factorize_cells, format_cell

_MAX_DISPLAY_TYPE_COUNT = 32


def find_set_size_effects(context: EffectContext) -> Iterator[Effect]:
    """Yield RT by set size, and the search slope."""
    set_size = context.trials["set_size"]
    means = build_pooled_means(context.is_usable, {**context.presence_factors, "set size": set_size})
    yield from yield_rt_effect("rt_by_set_size", "RT by set size", means, min_row_count=1)
    factors = {"target": context.presence_factor}
    slopes = build_participant_slopes(context.is_usable, factors, context.participant_indices, set_size)
    yield from yield_rt_effect("slope", "Search slope", slopes, "ms/item", min_row_count=1)


def find_error_rates(context: EffectContext) -> Iterator[Effect]:
    """Yield misses and false alarms by set size or, in a discrimination task, errors."""
    is_present = context.trials["target_present"].to_numpy()
    masks = {"errors": is_present}
    if context.is_detection:
        masks = {"misses": is_present, "false_alarms": ~is_present}
    for name, mask in masks.items():
        means = build_pooled_means(context.is_in_range & mask, {"set size": context.trials["set_size"]})
        if len(means.labels):
            title = f"{name.replace('_', ' ').capitalize()} by set size"
            yield Effect(name, title, "%", "error", means.labels, means.cells, 100 * means.weights)


def find_item_type_effects(context: EffectContext) -> Iterator[Effect]:
    """Yield RT and search slope for each type of target and of distractor: a combination of features."""
    trials = context.trials
    set_size = trials["set_size"]
    for item in ("target", "distractor"):
        if not any(name.startswith(item) for name in context.feature_codes):
            continue
        type_codes, type_names = _encode_item_types(trials, item)
        if len(type_names) > MAX_FACTOR_LEVELS:
            continue
        factors = {**context.presence_factors, f"{item} type": build_factor(type_codes, type_names)}
        means = build_pooled_means(context.is_usable, factors | _get_set_size_factors(context))
        yield from yield_rt_effect(f"rt_by_{item}", f"RT by type of {item}", means)
        slopes = build_participant_slopes(context.is_usable, factors, context.participant_indices, set_size)
        yield from yield_rt_effect(f"slope_by_{item}", f"Search slope by type of {item}", slopes, "ms/item")


def find_log_slopes(context: EffectContext) -> Iterator[Effect]:
    """Yield the slope on log set size for each pair of target and distractor type.

    Each regression includes the trials that show its target alone.
    """
    trials = context.trials
    if not table.list_dimensions(trials) or trials["set_size"].nunique() < 3:
        return
    target_codes, target_names = _encode_item_types(trials, "target")
    distractor_codes, distractor_names = _encode_item_types(trials, "distractor")
    is_used = context.is_usable & trials["target_present"].to_numpy()
    trial_pairs = np.column_stack([distractor_codes, target_codes])
    pairs = np.unique(trial_pairs[is_used & (distractor_codes >= 0)], axis=0)
    if len(pairs) > _MAX_DISPLAY_TYPE_COUNT:
        return
    needs_target_name = len(set(pairs[:, 0])) < len(pairs)
    is_target_alone = (trials["set_size"] == 1).to_numpy()
    masks = {}
    for distractor_code, target_code in pairs:
        label = distractor_names[distractor_code]
        if needs_target_name:
            label = f"{target_names[target_code]} among {label}"
        has_distractor = distractor_codes == distractor_code
        masks[label] = is_used & (target_codes == target_code) & (has_distractor | is_target_alone)
    log_set_size = np.log(np.maximum(trials["set_size"].to_numpy(), 1))
    slopes = build_pooled_slopes("distractor type", masks, log_set_size)
    title = "Slope over log set size by type of distractor"
    yield from yield_rt_effect("log_slope_by_distractor", title, slopes, "ms/log item")


def find_named_column_effects(context: EffectContext) -> Iterator[Effect]:
    """Yield RT by each column that the design file defines, such as a condition."""
    trials = context.trials
    for name in trials.columns.intersection(trials.attrs.get("named_columns", [])):
        factor = trials[name]
        codes, levels = factorize_cells(factor)
        if len(levels) > MAX_FACTOR_LEVELS:
            continue
        if not pd.api.types.is_any_real_numeric_dtype(factor):
            level_names = pd.Series([*map(format_cell, levels), None])
            factor = level_names.iloc[codes].set_axis(trials.index)
        means = build_participant_means(context.is_usable, {"level": factor}, context.participant_indices)
        yield from yield_rt_effect(f"rt_by_column_{name}", f"RT by {name}", means)


def find_distractor_count_effects(context: EffectContext) -> Iterator[Effect]:
    """Yield RT by the count of each further kind, such as a singleton, unless the set size determines it."""
    trials = context.trials
    for kind in table.list_distractor_kinds(trials)[1:]:
        name = f"{kind}_count"
        varies_independently = trials.groupby(["set_size", "target_present"])[name].nunique().max() > 1
        if varies_independently and trials[name].nunique() <= MAX_FACTOR_LEVELS:
            factors = {**context.presence_factors, **_get_set_size_factors(context), name: trials[name]}
            means = build_pooled_means(context.is_usable, factors)
            yield from yield_rt_effect(f"rt_by_{name}", f"RT by {name}", means)


def find_spread_effects(context: EffectContext) -> Iterator[Effect]:
    """Yield RT by the SD of the distractors' orientation or hue."""
    trials = context.trials
    for name in trials.columns.intersection([f"distractor_{spread}" for spread in table.SPREADS]):
        spread = trials[name].where(trials["distractor_count"] > 0)
        if 1 < spread.nunique() <= MAX_FACTOR_LEVELS:
            means = build_pooled_means(
                context.is_usable, {**context.presence_factors, "SD in degrees": spread}
            )
            yield from yield_rt_effect(f"rt_by_{name}", f"RT by {name}", means)


def _get_set_size_factors(context: EffectContext) -> dict[str, pd.Series]:
    return {"set size": context.trials["set_size"]} if context.set_size_varies else {}


def _encode_item_types(trials: pd.DataFrame, item: str) -> tuple[np.ndarray, list[str]]:
    """Return each row's index among the combinations of `item`'s features, or -1, and their unique names."""
    columns = [f"{item}_{dimension}" for dimension in table.list_dimensions(trials)]
    varying_columns = [name for name in columns if trials[name].nunique() > 1]
    groups = trials.groupby(varying_columns or columns)
    keys = groups.size().index
    names = [" ".join(map(_format_level, key)) for key in keys.to_frame().itertuples(index=False)]
    if len(set(names)) < len(names):  # Levels that contain spaces can give equal names.
        names = [str(key) for key in keys]
    return groups.ngroup().fillna(-1).to_numpy(dtype=int), names


def _format_level(level: object) -> str:
    return f"{level:g}" if isinstance(level, float) else str(level)
