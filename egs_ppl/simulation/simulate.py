"""Simulate response times for a paradigm or a trial table, with the item-level simulator."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike

from egs_ppl.encoding.stimuli import find_distinct_stimuli
from egs_ppl.experiments.reading import Source, read_trials
from egs_ppl.models.observer import Observer
from egs_ppl.models.parameter_table import DEFAULTS
from egs_ppl.models.selection_rules import SELECTION_RULES
from egs_ppl.simulation.guided_search import simulate_guided_search_ranks
from egs_ppl.simulation.paradigms import PARADIGMS, Paradigm
from egs_ppl.simulation.response_simulation import Generators, add_results, simulate_responses
from egs_ppl.simulation.scenes import Scenes, get_scene_side
from egs_ppl.simulation.simulator import Searches
from egs_ppl.utils.errors import InputError, get_option

_DEFAULT_TRIAL_COUNT = 960


class Items(NamedTuple):
    """Item 0 is the target, whether or not it is shown. The kinds are numbered from 0, the target's."""

    kind: Int[np.ndarray, "items trials"]
    variant: Int[np.ndarray, "items trials"]
    shown: Bool[np.ndarray, "items trials"]
    cell: Int[np.ndarray, "items trials"]
    """The row-major index of the item's cell in a square grid of `Recording.side` rows."""
    priority: Float[np.ndarray, "items trials"]
    """Saliency, with any priority noise."""


class Recording(NamedTuple):
    """A simulation with its displays and gains. The trial axis follows the rows of `trials`."""

    trials: pd.DataFrame
    gains: pd.DataFrame
    """Each channel's linear gain before each trial."""
    items: Items
    side: int


def simulate(
    source: Source | Paradigm,
    *,
    participants: int | None = None,
    trials: int | None = None,
    seed: int = 0,
    learner: str | None = None,
    selection: str = "rank",
    saliency: str = "gaussian",
    front_end: str | None = None,
    evidence_per_item: float = 1.0,
    learn_from: str = "all",
    design: str | Path | None = None,
    **parameters: ArrayLike,
) -> pd.DataFrame:
    """Simulate the RT, in ms, and the answer of each trial.

    Args:
        source: A paradigm or its name, or trials as `read_trials` takes them. Any RTs are replaced.
        participants: For a paradigm; 1 by default.
        trials: For each participant of a paradigm; 960 by default.
        learn_from: The items that update the learner: "all", or only those "inspected".
        **parameters: `phi`, `theta`, `change_probability`, `mu0` and so on: a number, or one for each
            participant. `<name>_spread` is the SD among participants on the unbounded scale, as in a fit.

    Returns:
        The table with the further columns `steps` (under the rank rule, the target's rank) and `simulated`.
        `attrs["parameters"]` holds the values of each participant.
    """
    observer = Observer(learner or "", selection, saliency, evidence_per_item, front_end=front_end or "")
    table = build_trial_table(source, seed, participants, trials, design)
    return simulate_responses(table, seed, observer, learn_from, parameters, lambda *_: ())[0]


def record(
    source: Source | Paradigm,
    observer: Observer = Observer(),
    *,
    participants: int | None = None,
    trials: int | None = None,
    seed: int = 0,
    learn_from: str = "all",
    design: str | Path | None = None,
    **parameters: ArrayLike,
) -> Recording:
    """Simulate the same trials as `simulate`, which describes the arguments.

    Returns:
        The trial table with each trial's layout, saliencies and gains, for the `plot_` functions.
    """

    if observer.selection not in SELECTION_RULES:
        raise InputError(f'selection="{observer.selection}" has no layouts to record or plot. Use simulate.')

    def select_details(scenes: Scenes, searches: Searches) -> tuple[Any, ...]:
        return searches.gains, scenes.kind, scenes.variant, scenes.is_shown, scenes.cell, searches.priority

    table = build_trial_table(source, seed, participants, trials, design)
    table, stimuli, (gains, *items) = simulate_responses(
        table, seed, observer, learn_from, parameters, select_details
    )
    return Recording(
        table, pd.DataFrame(gains.T, columns=stimuli.channels), Items(*items), get_scene_side(stimuli)
    )


def simulate_guided_search(
    source: Source | Paradigm,
    *,
    participants: int | None = None,
    trials: int | None = None,
    seed: int = 0,
    design: str | Path | None = None,
) -> pd.DataFrame:
    """Simulate Guided Search 2. The arguments are those of `simulate`.

    Returns:
        The trial table with RT = mu0 + mu1 * rank, at the default parameters and without a residual.
    """
    table = build_trial_table(source, seed, participants, trials, design)
    if not table["target_present"].all():
        raise InputError("The Guided Search comparator has no stopping rule, so every trial needs a target.")
    steps = simulate_guided_search_ranks(
        Generators.from_seed(seed).search, *find_distinct_stimuli(table)
    ).astype(float)
    return add_results(table, DEFAULTS["mu0"] + DEFAULTS["mu1"] * steps, True, steps)


def is_paradigm_name(source: str) -> bool:
    """Return whether `source` names a paradigm instead of a path. An unknown name without a suffix does."""
    path = Path(source)
    return source in PARADIGMS or not (path.suffix or path.exists())


def build_trial_table(
    source: Source | Paradigm,
    seed: int,
    participants: int | None,
    trials: int | None,
    design: str | Path | None,
) -> pd.DataFrame:
    """Generate the trials of a paradigm, or read those of a table. `simulate` describes the arguments."""
    if isinstance(source, str) and is_paradigm_name(source):
        source = get_option(PARADIGMS, source, "paradigm")
    if isinstance(source, Paradigm):
        if design is not None:
            raise InputError("A design file applies to a table, not to a paradigm.")
        participant_count = 1 if participants is None else participants
        trial_count = _DEFAULT_TRIAL_COUNT if trials is None else trials
        return source.table(Generators.from_seed(seed).order, participant_count, trial_count)
    if participants is not None or trials is not None:
        raise InputError("participants and trials apply to a paradigm. A table has its own.")
    return read_trials(source, design, require_rt=False)
