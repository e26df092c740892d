"""Run the fits and the cross-validation of a comparison."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypedDict

import pandas as pd

from egs_ppl.analysis.comparison.folds import SCHEMES
from egs_ppl.analysis.comparison.result import ComparisonResult, HeldOut
from egs_ppl.analysis.comparison.scoring import leave_one_out, score_held_out_trials
from egs_ppl.analysis.comparison.tables import select_job_columns
from egs_ppl.analysis.jobs import Job, JobFailure, Runner
from egs_ppl.fitting.config import FitConfig
from egs_ppl.fitting.result import FitResult, load_fit_result
from egs_ppl.fitting.stored_columns import validate_storable
from egs_ppl.utils.errors import InputError, get_option
from egs_ppl.utils.progress import ProgressMonitor, track_progress


class FoldScores(TypedDict):
    rows: list[int]
    scores: list[float]
    converged: bool


class _FoldKey(NamedTuple):
    model: str
    scheme: str
    fold_index: int


@dataclass(frozen=True)
class FitJob(Job):
    """Fits one model to all trials."""

    config: FitConfig
    trials: pd.DataFrame

    suffix = ".nc"

    def run(self, monitor: ProgressMonitor) -> FitResult:
        return self.config.fit(self.trials, monitor)

    def save(self, result: FitResult, path: Path) -> None:
        result.save(path)

    def load(self, path: Path) -> FitResult:
        return load_fit_result(path)


@dataclass(frozen=True)
class FoldJob(Job):
    """Fits one model with one fold held out, and scores that fold."""

    config: FitConfig
    trials: pd.DataFrame
    scheme: str
    fold_index: int
    includes_answers: bool

    def run(self, monitor: ProgressMonitor) -> FoldScores:
        held_out = SCHEMES[self.scheme].build_folds(self.trials)[self.fold_index]
        fit = self.config.fit(self.trials, monitor, held_out)
        scores = score_held_out_trials(fit, self.includes_answers, held_out)
        return FoldScores(
            rows=scores.index.tolist(), scores=scores.tolist(), converged=fit.convergence.converged
        )


def count_folds(trials: pd.DataFrame, schemes: Iterable[str]) -> dict[str, int]:
    """Return the number of folds of each scheme. Raises `InputError` if one does not apply to `trials`."""
    return {
        name: len(get_option(SCHEMES, name, "kind of prediction").build_folds(trials)) for name in schemes
    }


def run_comparison(
    trials: pd.DataFrame,
    finished_fits: Mapping[str, FitResult],
    new_configs: Mapping[str, FitConfig],
    fold_counts: Mapping[str, int],
    runner: Runner,
) -> ComparisonResult:
    """Fit the new models, refit every model for each fold, and score them all.

    A failed fit is listed in the result's `failures`, and does not stop the others.

    Args:
        finished_fits: Existing fits of `trials`, by name.
        new_configs: The models to fit, by name.
        fold_counts: The cross-validation schemes to run, from `count_folds`.
    """
    if duplicates := finished_fits.keys() & new_configs.keys():
        raise InputError(f"{', '.join(sorted(duplicates))} names both a finished fit and a model to fit.")
    configs = {name: FitConfig.from_fit(fit) for name, fit in finished_fits.items()} | dict(new_configs)
    if len(configs) < 2:
        raise InputError("A comparison needs two models or more.")
    includes_answers = all(config.fits_answers(trials) for config in configs.values())
    tables = {
        name: select_job_columns(config, trials, finished_fits.get(name)) for name, config in configs.items()
    }

    jobs: dict[str | _FoldKey, Job] = {}
    for name, config in new_configs.items():
        if runner.store:
            validate_storable(tables[name], config.options.get("formulas", ()))
        jobs[name] = FitJob(config, tables[name])
    for name, config in configs.items():
        for scheme, fold_count in fold_counts.items():
            for index in range(fold_count):
                job = FoldJob(config, tables[name], scheme, index, includes_answers)
                jobs[_FoldKey(name, scheme, index)] = job
    results = dict(zip(jobs, runner.run(list(jobs.values())), strict=True))

    failures = {
        _describe_job(key): result.reason for key, result in results.items() if isinstance(result, JobFailure)
    }
    fits = dict(finished_fits)
    for name in new_configs:
        if name not in failures:
            fits[name] = replace(results[name], trials=trials)
    if not fits:
        raise InputError(f"No model could be fitted. {next(iter(failures.values()))}")

    held_out = {}
    for scheme, fold_count in fold_counts.items():
        folds = {
            name: [results[_FoldKey(name, scheme, index)] for index in range(fold_count)] for name in fits
        }
        if combined := _combine_folds(folds):
            held_out[scheme] = combined
    scores = {
        name: leave_one_out(fits[name], includes_answers)
        for name in track_progress(fits, "Scoring", runner.progress)
    }
    return ComparisonResult(fits, includes_answers, scores, held_out, failures)


def _describe_job(key: str | _FoldKey) -> str:
    return key if isinstance(key, str) else f"{key.model}, predicting {key.scheme},"


def _combine_folds(folds_by_model: Mapping[str, Sequence[FoldScores | JobFailure]]) -> HeldOut | None:
    """Concatenate the folds of each model. A model with a failed fold is left out."""
    scores = {}
    converged = {}
    for name, results in folds_by_model.items():
        folds = [result for result in results if not isinstance(result, JobFailure)]
        if len(folds) == len(results):
            scores[name] = pd.concat(pd.Series(fold["scores"], fold["rows"]) for fold in folds)
            converged[name] = all(fold["converged"] for fold in folds)
    return HeldOut(pd.DataFrame(scores), converged) if scores else None
