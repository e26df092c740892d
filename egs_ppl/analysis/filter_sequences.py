"""The trials on which two learners are compared: a simulated environment, or an experiment."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
from jaxtyping import Array, Bool, Float
from numpyro import handlers

from egs_ppl.encoding.encoder import Encoder
from egs_ppl.equations.frontend.contrast import Activity
from egs_ppl.equations.learning.base import TrialStatistics
from egs_ppl.execution.compilation import compile_function
from egs_ppl.experiments.sessions import sort_by_session
from egs_ppl.models.environment import environment_model
from egs_ppl.models.percept import FrontEnd
from egs_ppl.utils.errors import InputError, validate_integer

_MAX_ARRAY_SIZE = 50_000_000
_MAX_SET_SIZE = 256
_MAX_CHANNEL_COUNT = 32
_MAX_LISTED_LABELS = 20


class TrialSequence(NamedTuple):
    """The measures cover every trial. The figures show one session, whose trials are `plotted_rows`."""

    activity: Activity
    counts: Float[np.ndarray, "kinds trials"]
    statistics: TrialStatistics
    channels: list[str]
    plotted_rows: slice
    plotted_name: str
    true_rates: Float[np.ndarray, "trials 2 channels"] | None = None
    true_changes: Bool[np.ndarray, " trials"] | None = None


def simulate_sequence(
    parameters: Mapping[str, float],
    evidence_per_item: float,
    trials: int = 300,
    set_size: int = 4,
    channels: int = 2,
    seed: int = 0,
) -> TrialSequence:
    """Sample `environment_model` with N = `evidence_per_item`, for which the exact learner is optimal.

    The learners receive the sampled spikes. The expected rank is computed from the true rates.
    """
    validate_integer("trials", trials, 2)
    validate_integer("set_size", set_size, 2, _MAX_SET_SIZE)
    validate_integer("channels", channels, 1, _MAX_CHANNEL_COUNT)
    validate_integer("trials times items times channels", trials * set_size * channels, 1, _MAX_ARRAY_SIZE)
    validate_integer("seed", seed, 0, 2**63 - 1)
    if evidence_per_item % 1:
        raise InputError(
            "In a simulated environment evidence_per_item counts spikes, "
            f"so it cannot be {evidence_per_item:g}."
        )
    environment = {name: parameters[name] for name in ("phi", "theta", "change_probability")}
    sample = compile_function(_sample_environment, 3)
    sites = jax.device_get(sample(trials, set_size, channels, evidence_per_item, environment, seed))
    is_first = np.arange(trials) == 0
    spike_counts = np.moveaxis(sites["activity_sums"], 0, -1) * evidence_per_item
    observation_counts = sites["item_counts"].T * evidence_per_item
    # The target is class 1 of a learner, but kind 0 of a display.
    activity = np.moveaxis(sites["rates"], 0, -1)[::-1, None]
    return TrialSequence(
        activity=Activity(activity, np.zeros_like(activity)),
        counts=sites["item_counts"].T[::-1],
        statistics=TrialStatistics(*jax.device_put((spike_counts, observation_counts, is_first))),
        channels=[f"channel {number}" for number in range(1, channels + 1)],
        plotted_rows=slice(0, trials),
        plotted_name="the same environment",
        true_rates=sites["rates"],
        true_changes=(sites["change"] > 0) & ~is_first,
    )


def encode_sequence(
    table: pd.DataFrame, evidence_per_item: float, participant: str | None, session: str | None
) -> TrialSequence:
    """Give the learners each trial's expected activity, as in a fit. RTs are not used."""
    ordered = sort_by_session(table)
    if not ordered["target_present"].any():
        raise InputError("No trial has a target, so there is no rank to predict.")
    plotted_rows, plotted_name = _select_session(ordered, participant, session)
    encoder = Encoder(table, history=())
    displays = encoder.encode()
    percept = FrontEnd().precompute(displays)
    assert percept is not None
    return TrialSequence(
        activity=percept.activity,
        counts=np.asarray(displays.trials.counts),
        statistics=percept.get_statistics(displays.trials, evidence_per_item),
        channels=list(encoder.stimuli.channels),
        plotted_rows=plotted_rows,
        plotted_name=plotted_name,
    )


def _select_session(ordered: pd.DataFrame, participant: str | None, session: str | None) -> tuple[slice, str]:
    """Return the rows and the description of one session. None selects the first label."""
    is_selected = np.ones(len(ordered), bool)
    descriptions = []
    for column, requested in (("participant", participant), ("session", session)):
        labels = ordered[column].astype(str).to_numpy()
        available = list(pd.unique(labels[is_selected]))
        label = available[0] if requested is None else str(requested)
        if label not in available:
            listed = ", ".join(available[:_MAX_LISTED_LABELS])
            raise InputError(f"There is no {column} {label!r}. The first are: {listed}.")
        is_selected &= labels == label
        descriptions.append(f"{column} {label}")
    rows = np.flatnonzero(is_selected)
    return slice(rows[0], rows[-1] + 1), ", ".join(descriptions)


def _sample_environment(
    trial_count: int,
    set_size: int,
    channel_count: int,
    spike_window: int,
    parameters: Mapping[str, Array],
    seed: int,
) -> dict[str, Array]:
    model = handlers.trace(handlers.seed(environment_model, jax.random.key(seed)))
    trace = model.get_trace(trial_count, set_size, channel_count, spike_window=spike_window, **parameters)
    return {site: trace[site]["value"] for site in ("rates", "change", "activity_sums", "item_counts")}
