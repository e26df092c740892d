"""The standard effects in a trial table, each of which also applies to replicated RTs and errors."""

import pandas as pd

from egs_ppl.experiments.effects import displays, history, locations
from egs_ppl.experiments.effects.context import EffectContext
from egs_ppl.experiments.effects.effect import Effect
from egs_ppl.experiments.effects.history import LAGS

__all__ = ["LAGS", "Effect", "effects"]

_FINDERS = (
    displays.find_set_size_effects,
    displays.find_error_rates,
    displays.find_item_type_effects,
    displays.find_log_slopes,
    displays.find_distractor_count_effects,
    locations.find_distractor_frequency_effects,
    locations.find_target_frequency_effect,
    displays.find_spread_effects,
    history.find_priming_effects,
    history.find_swap_effects,
    history.find_dimension_switches,
    history.find_streak_effect,
    history.find_distance_effects,
    history.find_last_occupant_effect,
    displays.find_named_column_effects,
    history.find_practice_effect,
)


def effects(trials: pd.DataFrame) -> list[Effect]:
    """Return every effect whose factors vary in the trial table.

    RT effects use the correct trials with an RT in range, and error rates all trials with one. An effect
    refers to trials by row position, whatever the table's index.
    """
    context = EffectContext(trials)
    return [effect for finder in _FINDERS for effect in finder(context)]
