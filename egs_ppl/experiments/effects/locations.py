"""Effects of how often an item appears at each location."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from egs_ppl.experiments import table
from egs_ppl.experiments.effects.context import EffectContext, build_factor, yield_rt_effect
from egs_ppl.experiments.effects.contrasts import build_participant_means
from egs_ppl.experiments.effects.effect import Effect

_MIN_FREQUENCY_RATIO = 1.4
"""A frequent location's count, divided by its expected count if all locations were equally likely."""
_SIGNIFICANCE_LEVEL = 1e-3


def find_distractor_frequency_effects(context: EffectContext) -> Iterator[Effect]:
    """Yield the cost of a singleton at its frequent and rare locations, and that of a target at them."""
    trials = context.trials
    for kind in table.list_distractor_kinds(trials)[1:]:
        if f"{kind}_locations" not in trials or trials[f"{kind}_count"].max() > 1:
            continue
        locations = trials[f"{kind}_locations"]
        frequent = _find_frequent_locations(context, locations)
        if frequent.empty:
            continue
        is_absent = (trials[f"{kind}_count"] == 0).to_numpy()
        codes = _classify_locations(context, locations, frequent)
        levels = build_factor(
            np.select([is_absent, codes >= 0], [0, codes + 1], -1), ["absent", "frequent", "rare"]
        )
        contrast = build_participant_means(
            context.is_usable, {**context.presence_factors, kind: levels}, context.participant_indices
        )
        title = f"RT by how often {kind} appears at its location"
        yield from yield_rt_effect(f"rt_by_{kind}_location_frequency", title, contrast)
        if "target_location" in trials:
            codes = _classify_locations(context, trials["target_location"], frequent)
            factors = {"location": build_factor(codes, ["frequent", "rare"])}
            contrast = build_participant_means(
                context.is_usable & is_absent, factors, context.participant_indices
            )
            title = f"RT without {kind}, by how often it appears at the target's location"
            yield from yield_rt_effect(f"rt_by_target_at_{kind}_location", title, contrast)


def find_target_frequency_effect(context: EffectContext) -> Iterator[Effect]:
    """Yield RT with the target at its own frequent and rare locations."""
    if "target_location" not in context.trials:
        return
    locations = context.trials["target_location"]
    frequent = _find_frequent_locations(context, locations)
    if not frequent.empty:
        levels = build_factor(_classify_locations(context, locations, frequent), ["frequent", "rare"])
        contrast = build_participant_means(
            context.is_usable, {"location": levels}, context.participant_indices
        )
        title = "RT by how often the target appears at its location"
        yield from yield_rt_effect("rt_by_target_location_frequency", title, contrast)


def _find_frequent_locations(context: EffectContext, locations: pd.Series) -> pd.MultiIndex:
    """Return the pairs of session and location at which an item is reliably more frequent than by chance."""
    counts = pd.DataFrame({"session": context.session_indices, "location": locations}).value_counts(
        sort=False
    )
    totals = counts.groupby(level="session").transform("sum")
    chance = 1 / max(locations.nunique(), 1)
    p_values = bdtrc(counts - 1, totals, chance)
    is_reliable = p_values < _SIGNIFICANCE_LEVEL / max(len(counts), 1)
    return counts.index[is_reliable & (counts >= _MIN_FREQUENCY_RATIO * chance * totals)]


def _classify_locations(context: EffectContext, locations: pd.Series, frequent: pd.MultiIndex) -> np.ndarray:
    """Return 0 for a frequent location, 1 for a rare one, and -1 for none or in a session without a bias."""
    is_frequent = pd.MultiIndex.from_arrays([context.session_indices, locations]).isin(frequent)
    is_biased = np.isin(context.session_indices, frequent.get_level_values("session"))
    return np.where(is_biased & locations.notna(), ~is_frequent, -1)
