"""The verdict of a comparison, and its methods paragraph."""

from collections import defaultdict
from collections.abc import Mapping

import pandas as pd

from egs_ppl.analysis.comparison.folds import SCHEMES
from egs_ppl.analysis.comparison.ranking import MIN_DIFFERENCE, SEGMENT_COUNT
from egs_ppl.analysis.comparison.result import ComparisonResult
from egs_ppl.fitting.config import METHODS
from egs_ppl.fitting.result import FitResult
from egs_ppl.mcmc.convergence import MAX_R_HAT, MIN_ESS
from egs_ppl.models.observer import Observer
from egs_ppl.reports.formatting import describe_trials, format_list


def describe_comparison(comparison: ComparisonResult) -> str:
    """Return the verdict. Warnings that undermine the ranking come before it."""
    table = comparison.table
    sentences = [*list_diagnostic_warnings(comparison), _describe_best_model(table)]
    observer_names = [name for name in table.index if isinstance(comparison.fits[name].observer, Observer)]
    if 0 < len(observer_names) < len(table):
        sentences.append(_describe_observer_against_rivals(table, observer_names))
    for scheme, held_out_table in comparison.predictions.items():
        outcome = _describe_agreement(held_out_table, table.index[0])
        sentences.append(f"Predicting {SCHEMES[scheme].title}, {outcome}.")
    if len(comparison.by_participant) == 1:
        sentences.append("With one participant, the ranking may not generalise to others.")
    return " ".join(sentences)


def list_diagnostic_warnings(comparison: ComparisonResult) -> list[str]:
    """Return a sentence for each kind of problem: failures, approximations, convergence and Pareto k."""
    warnings = [f"{name} failed: {reason}" for name, reason in comparison.failures.items()]
    if approximate := [name for name, fit in comparison.fits.items() if fit.approximate]:
        warnings.append(
            f"The fits of {format_list(approximate)} are approximate, so this ranking is only exploratory."
        )
    if unconverged := comparison.unconverged_models:
        warnings.append(f"Do not rely on this ranking: a fit of {format_list(unconverged)} did not converge.")
    unreliable = comparison.table.query("high_k > 0")
    if len(unreliable):
        counts = format_list(
            f"{row.Index} ({row.high_k} with Pareto k above {row.k_limit:.2f})"
            for row in unreliable.itertuples()
        )
        warnings.append(f"Some trials are too influential for reliable leave-one-out scores: {counts}.")
    return warnings


def describe_scored_quantity(comparison: ComparisonResult) -> str:
    return "each answer and its RT together" if comparison.includes_answers else "the RTs of correct answers"


def describe_methods(comparison: ComparisonResult) -> str:
    """Return a paragraph for the methods section of a paper."""
    fits = comparison.fits
    trials = comparison.trials
    is_hierarchical = trials["participant"].nunique() > 1
    min_rt, max_rt = trials.attrs["rt_range"]
    models = "; ".join(f"{name}, {fit.observer.description}" for name, fit in fits.items())
    sentences = [
        f"The data were {describe_trials(trials, comparison.includes_answers)}",
        f"RTs from {min_rt:g} to {max_rt:,g} ms were included.",
        f"We compared {models}.",
    ]
    if is_hierarchical:
        sentences.append(
            "Participants' parameters were drawn from a population whose medians and spreads were estimated."
        )
    terms = {name: _list_further_terms(fit) for name, fit in fits.items()}
    samplers = {name: _describe_sampler(fit) for name, fit in fits.items()}
    clusters = "participant" if is_hierarchical else f"{SEGMENT_COUNT} consecutive segments of trials"
    versions = dict.fromkeys(
        f"{package} {version}"
        for fit in fits.values()
        for package, version in fit.settings["versions"].items()
    )
    sentences += [
        *_group_identical_texts(terms, "Further terms{models}: {text}."),
        *_group_identical_texts(samplers, "The posteriors{models} came from {text}."),
        f"Each had {_format_draw_counts(fits)} draws in all.",
        f"A fit counted as converged with R-hat at most {MAX_R_HAT}, a bulk effective sample size of at "
        f"least {MIN_ESS} and no divergences; {comparison.table['converged'].sum()} of {len(fits)} did.",
        f"Models were scored on {describe_scored_quantity(comparison)} "
        f"({len(comparison.pointwise):,} trials, densities per ms) by Pareto-smoothed importance-sampling "
        "leave-one-out cross-validation (Vehtari, Gelman and Gabry, 2017), "
        "and weighted by stacking (Yao and colleagues, 2018).",
        f"Standard errors were clustered by {clusters}.",
        "A model counted as behind the best if the 95% t interval of their difference excluded zero and the "
        f"difference exceeded {MIN_DIFFERENCE:g} nats.",
        *(f"Models were also refitted to predict {SCHEMES[name].title}." for name in comparison.predictions),
        f"Software: {', '.join(versions)}.",
    ]
    return " ".join(sentences)


def _describe_best_model(table: pd.DataFrame) -> str:
    best = table.index[0]
    others = table.iloc[1:]
    if others.empty:
        return f"Only {best} was scored, so there is nothing to rank."
    tied = others.index[~others["behind"]]
    beaten = others.index[others["behind"]]
    if tied.empty:
        deficit = _format_deficit(others.iloc[0])
        return f"{best} predicts best. It leads the next model, {others.index[0]}, by {deficit}."
    text = f"A tie: {best} scores highest, but these data cannot distinguish it from {format_list(tied)}."
    if len(beaten):
        text += f" It beats {format_list(beaten)}."
    return text


def _describe_observer_against_rivals(table: pd.DataFrame, observer_names: list[str]) -> str:
    if table.loc[observer_names, "behind"].all():
        best = observer_names[0]
        deficit = _format_deficit(table.loc[best])
        return f"Experience-Guided Search loses: its best version, {best}, trails by {deficit}."
    if table.drop(observer_names)["behind"].all():
        return "Experience-Guided Search beats every rival tried."
    return "Experience-Guided Search is level with the best rival."


def _describe_agreement(held_out_table: pd.DataFrame, overall_best: str) -> str:
    best = held_out_table.index[0]
    if best == overall_best:
        return "agrees"
    if held_out_table["behind"].get(overall_best, True):
        return f"puts {best} first"
    return f"puts {best} first, but not clearly"


def _format_deficit(row: pd.Series) -> str:
    return f"{-row['difference']:,.0f} nats (95% interval {-row['upper']:,.0f} to {-row['lower']:,.0f})"


def _list_further_terms(fit: FitResult) -> str:
    return format_list([*fit.options["history"], *fit.options["formulas"]] or ["none"])


def _describe_sampler(fit: FitResult) -> str:
    method = f"{METHODS[fit.settings['method']]} with seed {fit.settings['seed']}"
    return method if fit.approximate else f"{fit.posterior.sizes['chain']} chains of {method}"


def _format_draw_counts(fits: Mapping[str, FitResult]) -> str:
    counts = {fit.posterior.sizes["chain"] * fit.posterior.sizes["draw"] for fit in fits.values()}
    return f"{min(counts):,} to {max(counts):,}" if len(counts) > 1 else f"{min(counts):,}"


def _group_identical_texts(texts_by_model: Mapping[str, str], template: str) -> list[str]:
    """Return one sentence for each distinct text. It names its models only if the texts differ."""
    groups = defaultdict(list)
    for name, text in texts_by_model.items():
        groups[text].append(name)
    return [
        template.format(models=f" of {format_list(names)}" if len(groups) > 1 else "", text=text)
        for text, names in groups.items()
    ]
