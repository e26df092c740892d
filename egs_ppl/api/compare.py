"""`egs.compare` and its result."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from egs_ppl import reports
from egs_ppl.analysis.comparison.result import ComparisonResult
from egs_ppl.analysis.comparison.run import count_folds, run_comparison
from egs_ppl.analysis.comparison.tables import merge_trial_tables
from egs_ppl.analysis.jobs import CHAIN_COUNT, Runner
from egs_ppl.analysis.model_names import Models, build_configs, select_default_models
from egs_ppl.api.fit import Fit
from egs_ppl.api.records import convert_record
from egs_ppl.core.prior_spec import PriorLike
from egs_ppl.experiments.reading import Source
from egs_ppl.fitting.result import FitResult
from egs_ppl.fitting.stored_columns import ColumnNames, mark_kept_columns, read_trials_to_fit
from egs_ppl.models.user_model import UserModel
from egs_ppl.utils.errors import InputError


class Comparison(ComparisonResult):
    """A ranking of models, as `egs.compare` returns it. Scores are log densities per ms, in nats."""

    fits: Mapping[str, Fit]

    @property
    def verdict(self) -> str:
        """One paragraph: any reasons to distrust the ranking, and then its outcome."""
        return reports.describe_comparison(self)

    def report(self, path: str | Path) -> None:
        """Write one self-contained HTML page."""
        reports.write_comparison_report(self, path)

    def export(self, directory: str | Path) -> list[Path]:
        """Write each figure as PDF, SVG and PNG, each table as CSV and LaTeX, and the methods as text.

        The unedited files of an earlier export to the same directory are replaced or deleted.

        Returns:
            The paths of the files written.
        """
        return reports.ComparisonExporter(Path(directory)).write_files(self)

    def __repr__(self) -> str:
        return f"{self.table.round(2).to_string()}\n\n{self.verdict}"


def compare(
    source: Source | Mapping[str, Fit],
    models: Models | None = None,
    *,
    predict: str | Iterable[str] = (),
    design: str | Path | None = None,
    formulas: str | Iterable[str] = (),
    history: Iterable[str] | None = None,
    errors: bool | None = None,
    priors: Mapping[str, PriorLike] | None = None,
    method: str = "mcmc",
    draws: int | None = None,
    seed: int = 0,
    keep_columns: ColumnNames = (),
    store: str | Path | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Comparison:
    """Rank models by leave-one-out cross-validation.

    Args:
        source: Finished fits by name, or trials as `read_trials` takes them.
        models: The models to fit: names, `Observer`s or NumPyro functions, as a list or a mapping from your
            own names. For trials, the default is a small set that suits the design.
        predict: Further cross-validation schemes, each of which refits every model: "later", "blocks" or
            "participants".
        store: A directory that keeps each result, so that an interrupted run can resume.
        scheduler: The address of a Dask scheduler, whose workers then run the fits.

    The other arguments are those of `fit`, and apply to `models`.

    Returns:
        The fits, their scores and the ranking. A fit that failed is listed in `failures`.
    """
    if isinstance(source, Mapping):
        finished_fits = _validate_fits(source)
        if design is not None:
            raise InputError("design describes trials, but these are finished fits.")
        trials = mark_kept_columns(merge_trial_tables(finished_fits), keep_columns)
    else:
        finished_fits = {}
        trials = read_trials_to_fit(source, design, keep_columns)
    schemes = predict.replace(",", " ").lower().split() if isinstance(predict, str) else predict
    fold_counts = count_folds(trials, schemes)

    if models is None and finished_fits:
        if formulas or priors or method != "mcmc" or (history, errors, draws) != (None, None, None):
            raise InputError("Finished fits keep their own settings. Those given here apply only to models.")
        new_configs = {}
    else:
        new_configs = build_configs(
            trials,
            select_default_models(trials) if models is None else models,
            formulas,
            _get_common_history(finished_fits) if history is None else history,
            errors,
            priors,
            method=method,
            draws=draws,
            seed=seed,
            chains=CHAIN_COUNT if method == "mcmc" else None,
        )
    result = run_comparison(
        trials, finished_fits, new_configs, fold_counts, Runner(store, scheduler, progress)
    )
    fits = {name: Fit.from_result(fit) for name, fit in result.fits.items()}
    return convert_record(result, Comparison, fits=fits)


def _validate_fits(fits: Mapping[str, FitResult]) -> dict[str, FitResult]:
    if not fits or not all(isinstance(fit, FitResult) for fit in fits.values()):
        raise InputError("Give fits by name, as in {'decaying': fit, 'exact': other}.")
    return {str(name): fit for name, fit in fits.items()}


def _get_common_history(fits: Mapping[str, FitResult]) -> tuple[str, ...] | None:
    """New models get the history terms of the finished fits, so that these do not decide the ranking."""
    histories = {
        tuple(fit.options["history"]) for fit in fits.values() if not isinstance(fit.observer, UserModel)
    }
    return histories.pop() if len(histories) == 1 else None
