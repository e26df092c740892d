"""`egs.fit`, `egs.load` and their result."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from egs_ppl import reports
from egs_ppl.api.records import convert_record
from egs_ppl.core.prior_spec import PriorLike
from egs_ppl.experiments.reading import Source
from egs_ppl.fitting.config import FitConfig
from egs_ppl.fitting.result import FitResult, load_fit_result
from egs_ppl.fitting.stored_columns import ColumnNames, read_trials_to_fit, validate_storable
from egs_ppl.models.component_selection import TOLERANCE
from egs_ppl.models.observer import Observer
from egs_ppl.models.rivals import RIVALS
from egs_ppl.utils.errors import ConvergenceWarning, InputError, get_option
from egs_ppl.utils.progress import monitor_progress


class Fit(FitResult):
    """A fitted model, as `egs.fit` and `egs.load` return it.

    In `posterior`, a parameter's name holds the population median, `<name>_participant` each participant's
    value, and `<name>_spread` the SD of those values on the unbounded scale. Times are in ms.
    """

    @classmethod
    def from_result(cls, result: FitResult) -> Self:
        """Return a `Fit` that shares the data of `result`."""
        return convert_record(result, cls)

    def report(self, path: str | Path) -> None:
        """Write one self-contained HTML page: posteriors, diagnostics and predictive checks."""
        reports.write_fit_report(self, path)

    def __repr__(self) -> str:
        return f"<Fit to {len(self.trials):,} trials of {self.observer}. {self.convergence.verdict}>"


def load(path: str | Path) -> Fit:
    """Open a fit that `Fit.save` or `egs fit` wrote."""
    return Fit.from_result(load_fit_result(path))


def fit(
    trials: Source,
    learner: str | None = None,
    selection: str = "rank",
    saliency: str = "gaussian",
    *,
    front_end: str | None = None,
    rival: str | None = None,
    method: str = "mcmc",
    seed: int = 0,
    design: str | Path | None = None,
    formulas: str | Iterable[str] = (),
    history: Iterable[str] | None = None,
    errors: bool | None = None,
    priors: Mapping[str, PriorLike] | None = None,
    evidence_per_item: float = 1.0,
    tolerance: float = TOLERANCE,
    chains: int | None = None,
    draws: int | None = None,
    max_draws: int | None = None,
    keep_columns: ColumnNames = (),
    progress: bool = True,
) -> Fit:
    """Sample the posterior by Hamiltonian Monte Carlo, hierarchically if there are several participants.

    Args:
        trials: A trial table, or anything that `read_trials` takes.
        learner: "decaying", "two-timescale", "exact", "exact-independent", or a name from `add_learner`.
            By default "two-timescale" for the race, and otherwise "decaying".
        selection: The rule that turns saliency into search time: "rank", "accumulator" or "race".
        saliency: "gaussian", "binomial" or "linear".
        front_end: "fixed" or "fitted". By default "fitted" for the race, and otherwise "fixed".
        rival: The name of a rival model to fit instead of the observer, such as "one-back".
        method: "mcmc", or "laplace" for a fast approximation.
        design: A design file that maps the columns of `trials` to the trial table.
        formulas: How parameters depend on the table's columns, such as "mu0 ~ cue + (1|participant)".
        history: Any of "location", "response", "practice" and "session". By default, all that apply.
        errors: Whether to fit answers and the RTs of errors. By default, only if targets can be absent.
        priors: Replacements by name: a NumPyro distribution, text such as "Beta(2, 3)", or a number to fix.
        evidence_per_item: The number of observations that one item is worth to the learner.
        tolerance: The largest error in any rate of an exact learner.
        chains: By default one for each core, but at least 4 and at most 16.
        draws: For each chain, after warm-up. By default 2,000 in all, or 1,000 for many trials; at least 250.
        max_draws: The limit for extending an unconverged chain. By default 8 times `draws`, at least 4,000.
        keep_columns: Further columns for `Fit.save` to store. By default it stores only those in use.

    Returns:
        The posterior draws, with the trials and the settings.

    Warns:
        ConvergenceWarning: If the fit has not converged. The message says what to try.
    """
    observer = Observer(learner or "", selection, saliency, evidence_per_item, front_end=front_end or "")
    if rival is not None and observer != Observer():
        raise InputError(
            f"learner, selection, saliency, front_end and evidence_per_item do not apply to {rival}."
        )
    formulas = [formulas] if isinstance(formulas, str) else list(formulas)
    options = {"formulas": formulas, "history": history, "errors": errors}
    model = observer if rival is None else get_option(RIVALS, rival, "rival")
    config = FitConfig(model, options, priors or {}, seed, method, chains, draws, max_draws, tolerance)
    table = read_trials_to_fit(trials, design, keep_columns)
    validate_storable(table, formulas)
    with monitor_progress(progress, "Compiling") as monitor:
        result = Fit.from_result(config.fit(table, monitor))
    if not result.convergence.converged:
        warnings.warn(result.convergence.verdict, ConvergenceWarning, stacklevel=2)
    return result
