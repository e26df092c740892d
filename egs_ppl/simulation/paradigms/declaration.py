"""The declaration of an experiment: its displays and their order."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from egs_ppl.experiments.reading import read_trials
from egs_ppl.experiments.table import MAX_ROWS, list_standard_columns
from egs_ppl.utils.errors import InputError, validate_integer

type Item = Mapping[str, object]
"""Features by dimension, such as `{"color": "red", "orientation": 0}`. A distractor may have a `count`."""
type Display = Mapping[str, Any]
"""One row of a trial table, by column name."""

_GENERATED_COLUMNS = ("participant", "session", "trial")


def display(set_size: int, target: Item, *distractors: Item, **columns: object) -> dict[str, Any]:
    """Return one row of a trial table.

    Args:
        set_size: The number of items, including the target.
        target: The target's features.
        *distractors: The features, and optionally the `count`, of each kind of distractor.
        **columns: Other columns, such as `block`, `condition` or `target_present`.
    """
    row: dict[str, Any] = {"set_size": set_size}
    items = {"target": target}
    for number, distractor in enumerate(distractors, 1):
        items["distractor" if number == 1 else f"distractor{number}"] = distractor
    for item_name, item in items.items():
        row |= {f"{item_name}_{feature}": value for feature, value in item.items()}
    return row | columns


@dataclass(frozen=True)
class Paradigm:
    """An experiment whose displays occur equally often, in a random order within each block.

    Attributes:
        description: One line for lists of paradigms.
        displays: Rows of a trial table, as `display` returns them. Rows with the same `block` are run
            together, and blocks run in the order of their first rows.
        streaks: By block name, the number of consecutive trials of one `condition` before the next starts.
    """

    description: str
    displays: Sequence[Display]
    streaks: Mapping[str, int] = field(default_factory=dict)

    @cached_property
    def distinct(self) -> pd.DataFrame:
        """The displays as a validated trial table."""
        rows = pd.DataFrame(list(self.displays))
        if rows.empty:
            raise InputError("A paradigm needs at least one display.")
        if reserved := [name for name in _GENERATED_COLUMNS if name in rows]:
            raise InputError(f"A paradigm's displays cannot set {reserved[0]}. To do that, simulate a table.")
        if "target_present" in rows:
            rows["target_present"] = rows["target_present"].where(rows["target_present"].notna(), True)
        if "block" in rows and rows["block"].isna().any():
            raise InputError("Give every display of a paradigm a block, or else none.")
        for block, length in self.streaks.items():
            validate_integer(f"The streak length of block {block!r}", length, 1)
            labels = rows.reindex(columns=["block", "condition"])
            conditions = labels["condition"][labels["block"] == block]
            if conditions.empty or conditions.isna().any():
                raise InputError(f"Streaks need displays with block={block!r}, each with a condition.")
        return read_trials(rows, require_rt=False)

    def table(self, generator: np.random.Generator, participants: int, trials: int) -> pd.DataFrame:
        """Return a trial table without RTs, with an independent order for each participant.

        Args:
            generator: The source of the random orders.
            participants: The number of participants.
            trials: The number of trials for each participant.
        """
        validate_integer("participants", participants, 1)
        validate_integer("trials", trials, 1)
        validate_integer("participants times trials", participants * trials, 1, MAX_ROWS)
        orders = [self._sample_order(generator, trials) for _ in range(participants)]
        digit_count = len(str(participants))
        names = pd.array([f"sim{number:0{digit_count}}" for number in range(1, participants + 1)], "str")
        table = self.distinct.iloc[np.concatenate(orders)].reset_index(drop=True)
        trial_numbers = np.tile(np.arange(1, trials + 1), participants)
        table = table.assign(participant=names.repeat(trials), trial=trial_numbers)
        return table[list(dict.fromkeys([*list_standard_columns(table), *table]))]

    @cached_property
    def _block_encoding(self) -> tuple[np.ndarray, list[object]]:
        """Each display's block index, and the blocks' names."""
        codes, names = pd.factorize(self.distinct.get("block", np.zeros(len(self.distinct))))
        return codes, list(names)

    def _sample_order(self, generator: np.random.Generator, trial_count: int) -> np.ndarray:
        """Return the index in `distinct` of each trial's display."""
        block_codes, block_names = self._block_encoding
        # Without this permutation, a last incomplete repetition would favour the first displays.
        repeated = np.resize(generator.permutation(len(block_codes)), trial_count)
        order = generator.permutation(repeated)
        order = order[np.argsort(block_codes[order], kind="stable")]
        for block_name, streak_length in self.streaks.items():
            is_in_block = block_codes == block_names.index(block_name)
            display_indices = np.flatnonzero(is_in_block)
            trial_indices = np.flatnonzero(is_in_block[order])
            display_conditions, conditions = pd.factorize(self.distinct["condition"].iloc[display_indices])
            streak_indices = np.arange(len(trial_indices)) // streak_length
            trial_conditions = (streak_indices + generator.integers(len(conditions))) % len(conditions)
            for condition in range(len(conditions)):
                selected_trials = trial_indices[trial_conditions == condition]
                candidates = display_indices[display_conditions == condition]
                order[selected_trials] = generator.choice(candidates, len(selected_trials))
        return order
