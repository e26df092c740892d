"""The sentences about one fit, and its tables in the terminal."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from egs_ppl.fitting.result import FitResult
from egs_ppl.reports.formatting import describe_trials, format_intervals, format_number
from egs_ppl.reports.terminal import print_table

_MIN_MODE_MASS = 0.005
_MULTIMODAL_ACTIONS = ("mode_jumps", "mode_jumps_abandoned", "omitted_modes")


def print_fit(fit: FitResult, truth: Mapping[str, float] | None = None) -> None:
    """Print the data, the estimates beside any simulated `truth`, the contrasts and the verdict."""
    print(describe_trials(fit.trials, fit.options["errors"]), describe_terms(fit))
    summary = fit.summary()
    table = pd.DataFrame({"parameter": summary.index, **_format_estimates(summary)})
    table["ESS"] = summary["ess"].map(format_number)
    if truth:
        table["true"] = summary.index.map(truth).map(format_number)
    print_table(table)
    contrasts = fit.contrasts()
    if len(contrasts):
        labels = {"parameter": contrasts["parameter"], "at": format_contrast_labels(contrasts)}
        print_table(pd.DataFrame(labels | _format_estimates(contrasts)))
    print(fit.convergence.verdict)


def describe_sampling(fit: FitResult) -> str:
    chain_count = fit.posterior.sizes["chain"]
    draw_count = fit.posterior.sizes["draw"]
    seed = fit.settings["seed"]
    if fit.approximate:
        return f"{chain_count * draw_count:,} draws of a Laplace approximation (seed {seed})"
    return f"{chain_count} chains of Hamiltonian Monte Carlo, with {draw_count:,} draws each (seed {seed})"


def describe_terms(fit: FitResult) -> str:
    """Return the parts of the model that the data selected, so that no default goes unmentioned."""
    encoder = fit.encoder
    structure = encoder.structure
    sentences = []
    if structure.is_detection:
        sentences.append("Answers and RTs are fitted together, with a stopping rule for absent targets.")
    elif structure.has_errors:
        sentences.append("Answers and RTs are fitted together.")
    if not structure.is_guided:
        sentences.append("No feature guides the search, so none is learned.")
    max_rt = encoder.rt_range[1]
    if max_rt < encoder.trials.attrs["rt_range"][1]:
        sentences.append(
            f"RTs stop at {max_rt:,.0f} ms and many are missing, so that is taken as a deadline."
        )
    sentences.append(f"History terms: {', '.join(structure.history) or 'none'}.")
    if modes := describe_modes(fit):
        sentences.append(modes)
    return " ".join(sentences)


def describe_modes(fit: FitResult) -> str:
    """Return a note on the separate modes that the sampler found, or "" if it found only one."""
    mode_masses = {
        event["participant"]: event["estimated_shares"]
        for event in fit.settings.get("sampler_events", [])
        if event["action"] in _MULTIMODAL_ACTIONS
    }
    participants = [name for name, masses in mode_masses.items() if max(masses) < 1 - _MIN_MODE_MASS]
    if not participants:
        return ""
    text = "The posterior has separate modes"
    if names := [name for name in participants if name is not None]:
        text += f" for {', '.join(names)}"
    if fit.approximate:
        return f"{text}. The approximation leaves out all but one."
    fraction = np.mean(fit.sample_stats["other_modes"].to_numpy() > 0)
    return (
        f"{text}. The chains jump between them, and {fraction:.0%} of the draws lie outside the main one, "
        "so a posterior mean may describe neither."
    )


def format_contrast_labels(contrasts: pd.DataFrame) -> list[str]:
    """Return a label such as "cue: valid - invalid, given group = a" for each row of `contrasts`."""
    labels = []
    for row in contrasts.itertuples():
        label = f"{row.predictor}: {row.level}"
        if row.reference:
            label += f" - {row.reference}"
        if row.given:
            label += f", given {row.given}"
        labels.append(label)
    return labels


def _format_estimates(table: pd.DataFrame) -> dict[str, pd.Series]:
    return {
        "mean": table["mean"].map(format_number),
        "95% interval": format_intervals(table),
        "unit": table["unit"],
    }
