"""The verdict and the tables of a recovery study."""

from collections.abc import Mapping
from itertools import islice

import pandas as pd

from egs_ppl.analysis.recovery.result import RecoveryResult
from egs_ppl.reports.formatting import format_list, format_number

_MIN_GOOD_CORRELATION = 0.8
_MIN_USABLE_CORRELATION = 0.5
_MIN_SIMULATION_COUNT = 10
_MAX_LISTED_FAILURE_COUNT = 5


def describe_recovery(recovery: RecoveryResult) -> str:
    """Return the verdict. Failed fits come first."""
    converged = recovery.design_estimates.groupby("simulation")["converged"].first()
    sentences = _describe_failures(recovery.failures)
    sentences.append(
        f"{converged.sum()} of {len(converged)} fits of {recovery.model} to simulated experiments converged."
    )
    if len(converged) < _MIN_SIMULATION_COUNT:
        return " ".join([*sentences, "That is too few to judge recovery or calibration."])

    correlations = recovery.table["correlation"]
    if good := list(correlations.index[correlations >= _MIN_GOOD_CORRELATION]):
        sentences.append(f"Recovered well: {format_list(good)}.")
    if poor := list(correlations.index[correlations < _MIN_USABLE_CORRELATION]):
        sentences.append(f"Recovered too poorly to interpret: {format_list(poor)}.")
    if miscalibrated := recovery.miscalibrated_parameters:
        sentences.append(f"Not calibrated: {format_list(miscalibrated)}.")
    elif not recovery.truth:
        sentences.append("Ranks show no miscalibration.")
    for source, fractions in recovery.confusion.iterrows():
        sentences.append(f"On its own data, {source} wins {fractions[source]:.0%} of comparisons.")
    return " ".join(sentences)


def format_recovery_tables(recovery: RecoveryResult) -> dict[str, pd.DataFrame]:
    """Return the table `recovery` as text, with `precision` and `confusion` where they apply."""
    table = recovery.table
    columns = {
        "correlation": table["correlation"].map(lambda value: "" if pd.isna(value) else f"{value:.2f}"),
        "median error": table["error"].map(format_number),
        "90% width": table["width"].map(format_number),
        "unit": table.index.map(recovery.parameters.get_unit),
        "coverage": table["coverage"].map("{:.0%}".format),
        "ranks": table["uniform"].map({True: "uniform", False: "not uniform", None: ""}),
    }
    tables = {"recovery": pd.DataFrame(columns).rename_axis("parameter")}
    precision = recovery.precision
    if len(precision) > 1:
        labels = [
            f"{participant_count} x {trial_count}" for participant_count, trial_count in precision.index
        ]
        tables["precision"] = precision.set_axis(labels).T.map(format_number).rename_axis("90% width")
    if len(recovery.confusion):
        tables["confusion"] = recovery.confusion.map("{:.0%}".format).rename_axis("data from")
    return {name: table.reset_index() for name, table in tables.items()}


def _describe_failures(failures: Mapping[str, str]) -> list[str]:
    listed = islice(failures.items(), _MAX_LISTED_FAILURE_COUNT)
    sentences = [f"The fit of {name} failed: {reason}" for name, reason in listed]
    if failures:
        sentences.append(f"Fits that failed, {len(failures)} in all, are left out of these results.")
    return sentences
