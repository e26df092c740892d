"""The HTML report of a comparison."""

import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from egs_ppl.analysis.comparison.folds import SCHEMES
from egs_ppl.analysis.comparison.result import ComparisonResult
from egs_ppl.experiments.sequence import list_order_notes
from egs_ppl.fitting.summary import find_prior_dominated_parameters
from egs_ppl.reports import comparison_figures, comparison_tables, comparison_text, fit_figures
from egs_ppl.reports.check_figures import describe_misfit
from egs_ppl.reports.fit_text import describe_modes
from egs_ppl.reports.formatting import describe_trials, is_simulated
from egs_ppl.reports.page import write_page


class ModelSection(NamedTuple):
    key: str
    """From `format_model_key`."""
    description: str
    summary: pd.DataFrame
    modes: str
    prior_dominated: list[str]
    misfits: dict[str, str]
    """By the title of the check."""


class ReportParts(NamedTuple):
    """The contents that the page and the export share. Tables and figures are keyed by their file stem."""

    tables: dict[str, pd.DataFrame]
    figures: dict[str, Figure]
    models: dict[str, ModelSection]


def write_comparison_report(comparison: ComparisonResult, path: str | Path) -> None:
    trials = comparison.trials
    write_page(
        "comparison.html",
        path,
        comparison=comparison,
        verdict=comparison_text.describe_comparison(comparison),
        has_warnings=bool(comparison_text.list_diagnostic_warnings(comparison)),
        is_simulated=is_simulated(trials),
        data_description=describe_trials(trials, comparison.includes_answers),
        notes=list_order_notes(trials),
        scored_quantity=comparison_text.describe_scored_quantity(comparison),
        methods=comparison_text.describe_methods(comparison),
        schemes=SCHEMES,
        **build_parts(comparison)._asdict(),
    )


def format_model_key(rank: int, name: str) -> str:
    """Return the suffix of the names of a model's table and figure."""
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower())
    return f"{rank}-{slug[:40].strip('-')}"


def build_parts(comparison: ComparisonResult) -> ReportParts:
    tables = {
        "ranking": comparison_tables.format_ranking_table(comparison.table),
        "participants": comparison_tables.format_participant_table(comparison),
        "diagnostics": comparison_tables.format_diagnostics_table(comparison),
    }
    for scheme, ranking in comparison.predictions.items():
        tables[f"predicting-{scheme}"] = comparison_tables.format_ranking_table(ranking)
    figures = {
        "ranking": comparison_figures.plot_ranking(comparison),
        "checks": comparison_figures.plot_model_checks(comparison.checks),
    }
    models = {}
    for rank, name in enumerate(comparison.table.index, 1):
        fit = comparison.fits[name]
        key = format_model_key(rank, name)
        summary = fit.summary()
        tables[f"parameters-{key}"] = comparison_tables.format_parameter_table(fit, summary)
        figures[f"parameters-{key}"] = fit_figures.plot_standardized_posteriors(fit)
        failed_checks = [check for check in comparison.checks[name].values() if check.table["misfit"].any()]
        models[name] = ModelSection(
            key=key,
            description=fit.observer.description,
            summary=summary,
            modes=describe_modes(fit),
            prior_dominated=find_prior_dominated_parameters(summary),
            misfits={check.title: describe_misfit(check) for check in failed_checks},
        )
    return ReportParts(tables, figures, models)
