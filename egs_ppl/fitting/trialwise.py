"""What the fitted observer believed and was expected to do on each trial, as one table."""

import re
from dataclasses import replace
from typing import cast

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array

from egs_ppl.core.displays import Displays
from egs_ppl.encoding.stimuli import find_distinct_stimuli
from egs_ppl.equations.observation.response import Response
from egs_ppl.execution.batch import BatchStrategy
from egs_ppl.execution.compilation import round_up_size
from egs_ppl.fitting.evaluation import Draw, PosteriorEvaluator
from egs_ppl.models.context import Context, Dataset
from egs_ppl.models.observer import Observer
from egs_ppl.models.trial_model import Prediction

_QUANTITIES = (
    "predicted_rt",
    "predicted_accuracy",
    "expected_steps",
    "parallel_steps",
    "expected_rank",
    "target_advantage",
    "location_log_odds",
    "gain",
    "target_rate",
    "distractor_rate",
)
_TARGET_QUANTITIES = ("expected_rank", "target_advantage", "location_log_odds")
"""These are undefined on target-absent trials."""


def build_trialwise_table(evaluator: PosteriorEvaluator, interval: float, seed: int) -> pd.DataFrame:
    """Return the trials, with each quantity's posterior mean and the bounds of its central `interval`."""
    trials = evaluator.trials
    channels = _get_channel_labels(evaluator)
    rows_by_participant = trials.groupby("participant", sort=False).indices.values()
    max_row_count = max(map(len, rows_by_participant))
    tables = []
    # One participant at a time, in one of a few padded sizes: all draws of all trials would not fit in
    # memory.
    for rows in rows_by_participant:
        size = max_row_count >> int(np.log2(max_row_count / len(rows)))
        dataset = _select_rows(evaluator.displays, rows, round_up_size(size, digits=4))
        draws = list(evaluator.iterate_draws(_compute_quantities, dataset, seed))
        columns = _summarize_draws(draws, trials["target_present"].to_numpy()[rows], channels, interval)
        tables.append(pd.DataFrame(columns, trials.index[rows], dtype=np.float32))
    results = pd.concat(tables)
    table = trials if evaluator.new is None else evaluator.new
    return table.drop(columns=results.columns, errors="ignore").join(results).sort_index()


def _get_channel_labels(evaluator: PosteriorEvaluator) -> list[str]:
    stimuli, _ = find_distinct_stimuli(evaluator.trials, evaluator.encoder.structure.design)
    names = list(cast(Observer, evaluator.model).perception.list_channels(stimuli))
    labels = [re.sub(r"\W+", "_", name) for name in names]
    return labels if len(set(labels)) == len(labels) else names


def _select_rows(displays: Displays, rows: np.ndarray, size: int) -> Dataset:
    """The rows, followed by padding that has no part in the threshold."""
    index = np.pad(rows, (0, size - len(rows)), mode="edge")
    trials = jax.tree.map(lambda values: np.take(values, index, axis=-1), displays.trials)
    trials = replace(trials, threshold_mask=trials.threshold_mask & (np.arange(size) < len(rows)))
    selected = replace(displays, trials=trials, participant=displays.participant[index])
    return jax.device_put(Dataset(selected, BatchStrategy(selected.participant, selected.participant_count)))


def _compute_quantities(context: Context, prediction: Prediction, _: Array) -> dict[str, Array]:
    def describe(response: Response) -> dict[str, Array]:
        assert response.mean_steps is not None
        correct = jnp.ones_like(response.trials.correct)
        quantities = {
            "predicted_rt": response.build_rt_distribution(correct).mean,
            "expected_steps": response.mean_steps,
        }
        if response.trials.structure.has_errors:
            quantities["predicted_accuracy"] = response.accuracy
        return quantities

    return {**prediction.quantities, **prediction.map_responses(context, describe)}


def _summarize_draws(
    draws: list[Draw], is_present: np.ndarray, channels: list[str], interval: float
) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    for quantity in (name for name in _QUANTITIES if name in draws[0]):
        values = np.stack([np.atleast_2d(draw[quantity])[:, : len(is_present)] for draw in draws], axis=-1)
        if quantity in _TARGET_QUANTITIES:
            values[:, ~is_present] = np.nan
        names = (
            [f"{quantity}_{channel}" for channel in channels] if draws[0][quantity].ndim > 1 else [quantity]
        )
        lower, upper = np.quantile(values, [(1 - interval) / 2, (1 + interval) / 2], axis=-1)
        for index, name in enumerate(names):
            columns |= {
                name: values[index].mean(-1),
                f"{name}_lower": lower[index],
                f"{name}_upper": upper[index],
            }
    return columns
