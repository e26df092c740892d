"""Run a replication by name."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from egs_ppl.analysis.replications import conjunctions, orientation, priming, robustness
from egs_ppl.analysis.replications.claims import (
    PARTICIPANT_COUNT,
    DisplayFilter,
    ReplicationResult,
    derive_seeds,
)
from egs_ppl.analysis.replications.role_reversal import ROLE_REVERSAL
from egs_ppl.models.parameter_table import DEFAULTS
from egs_ppl.simulation.paradigms import PARADIGMS
from egs_ppl.simulation.simulate import record, simulate_guided_search
from egs_ppl.utils.errors import get_option

REPLICATIONS = {
    **orientation.REPLICATIONS,
    **conjunctions.REPLICATIONS,
    "priming-of-popout": priming.POPOUT,
    "target-distractor-priming": ROLE_REVERSAL,
    **priming.REPLICATIONS,
}
NAMES = (*REPLICATIONS, "robustness")
FREE_PARAMETERS = {name: DEFAULTS[name] for name in ("change_probability", "phi", "theta")}


def validate_request(names: Iterable[str], parameter_names: Iterable[str]) -> None:
    """Raise `InputError` for an unknown replication, or a parameter that is not in `FREE_PARAMETERS`."""
    for name in names:
        get_option(dict.fromkeys(NAMES), name, "replication")
    for parameter_name in parameter_names:
        get_option(FREE_PARAMETERS, parameter_name, "parameter of a replication")


def run_replication(name: str, seed: int, parameters: Mapping[str, Any]) -> ReplicationResult:
    """Simulate and analyze one of `NAMES`. `parameters` replace values of `FREE_PARAMETERS`."""
    model_seed, guided_search_seed, example_seed = derive_seeds(seed, name, 3)
    recording = record(name, trials=len(PARADIGMS[name].displays), seed=example_seed, **parameters)
    used_values = recording.trials.attrs["parameters"]
    values = {parameter: float(used_values[parameter][0]) for parameter in FREE_PARAMETERS}

    if name == "robustness":
        findings, sweeps = robustness.run_sweeps(REPLICATIONS, seed, values)
        example_rows = _find_example_rows(recording.trials, robustness.SWEPT_REPLICATIONS)
        return ReplicationResult(
            name, robustness.CLAIM, findings, values, recording, example_rows, None, sweeps
        )

    replication = REPLICATIONS[name]
    findings = replication.analyze(replication.simulate_trials(name, model_seed, values))
    guided_search = None
    if replication.with_guided_search:
        trials = simulate_guided_search(
            name, participants=PARTICIPANT_COUNT, trials=replication.trial_count, seed=guided_search_seed
        )
        guided_search = replication.analyze(trials)
    filters = replication.example_displays or {block: {"block": block} for block in recording.trials["block"]}
    example_rows = _find_example_rows(recording.trials, filters)
    return ReplicationResult(
        name, replication.claim, findings, values, recording, example_rows, guided_search
    )


def _find_example_rows(trials: pd.DataFrame, filters: Mapping[str, DisplayFilter]) -> dict[str, int]:
    """Return the row of the largest display that matches each filter."""
    rows = {}
    for title, values in filters.items():
        is_match = (trials[list(values)] == pd.Series(values)).all(axis=1)
        rows[title] = int(trials["set_size"][is_match].idxmax())
    return rows
