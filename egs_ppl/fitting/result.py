"""The result of a fit: its draws, data and specification, and the quantities derived from them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, cast

import numpy as np
import pandas as pd
import xarray as xr

from egs_ppl.core.parameter import ParameterSpecs
from egs_ppl.core.prior_counts import compute_prior_counts
from egs_ppl.core.prior_spec import Prior, parse_prior
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.experiments.reading import Source, read_trials
from egs_ppl.fitting import storage
from egs_ppl.fitting.contrasts import build_contrast_table
from egs_ppl.fitting.convergence import Approximation, Convergence
from egs_ppl.fitting.evaluation import Evaluator, PosteriorEvaluator
from egs_ppl.fitting.stored_columns import ColumnNames, mark_kept_columns, select_stored_columns
from egs_ppl.fitting.summary import summarize_posterior
from egs_ppl.fitting.trialwise import build_trialwise_table
from egs_ppl.fitting.user_inference import UserEvaluator
from egs_ppl.models.observer import Observer
from egs_ppl.models.protocol import Model
from egs_ppl.models.rivals import RIVALS
from egs_ppl.models.trial_model import TrialModel
from egs_ppl.models.user_model import UserModel
from egs_ppl.utils.errors import InputError, get_option, validate_integer


@dataclass(frozen=True, repr=False, eq=False)
class FitResult:
    """The posterior of one model for one trial table. `api.Fit` adds the report.

    In `posterior`, a parameter's name holds the population median, `<name>_participant` each participant's
    value, and `<name>_spread` the SD of those values on the unbounded scale. Times are in ms.
    """

    trials: pd.DataFrame
    observer: Model
    """An `Observer`, a rival or a user's function."""
    options: Mapping[str, Any]
    """The `formulas`, `history` and `errors` that were used."""
    priors: Mapping[str, Prior]
    posterior: xr.Dataset
    sample_stats: xr.Dataset
    settings: Mapping[str, Any]
    held_out: np.ndarray | None = None
    """In a fold of a cross-validation, the rows whose answers and RTs were masked."""

    @cached_property
    def encoder(self) -> Encoder:
        return self.observer.build_encoder(self.trials, self.options, self.held_out)

    @cached_property
    def parameters(self) -> ParameterSpecs:
        """The specification of each parameter that the model has for these trials, sampled or fixed."""
        return self.observer.get_parameter_specs(self.encoder.structure)

    @cached_property
    def convergence(self) -> Convergence | Approximation:
        if self.approximate:
            return Approximation.from_settings(self.settings, self.posterior)
        return Convergence.from_draws(self.posterior, self.sample_stats)

    @property
    def approximate(self) -> bool:
        """Whether the draws come from the Laplace approximation."""
        return self.settings["method"] == "laplace"

    @cached_property
    def prior_draws(self) -> dict[str, np.ndarray]:
        """A fixed sample from the prior of each population parameter."""
        return self.build_evaluator().sample_priors()

    def summary(self) -> pd.DataFrame:
        """Return one row for each population parameter. `summarize_posterior` lists the columns."""
        table = summarize_posterior(self.posterior, self.prior_draws, self.parameters)
        if self.approximate:
            return table.assign(ess=np.nan, ess_tail=np.nan, r_hat=np.nan)
        return table

    def contrasts(self) -> pd.DataFrame:
        """Return each parameter that has a formula on its natural scale, at each level and between levels."""
        return build_contrast_table(self.encoder, self.posterior, self.priors, self.parameters)

    def trialwise(
        self,
        trials: Source | None = None,
        design: str | Path | None = None,
        *,
        draws: int = 400,
        interval: float = 0.95,
        seed: int = 0,
    ) -> pd.DataFrame:
        """Compute the beliefs, gains, expected rank and predicted RT of each trial.

        Args:
            trials: New trials, which need no RTs. By default, the fitted trials.
            design: The design file of the new `trials`.
            draws: The approximate number of posterior draws to use.
            interval: The probability of the central posterior interval.

        Returns:
            The trial table with the posterior mean of each quantity, and its interval in the columns that
            end in `_lower` and `_upper`.
        """
        if not 0 < interval < 1:
            raise InputError(f"interval must lie between 0 and 1, not {interval}.")
        if not isinstance(self.observer, Observer):
            raise InputError(f"{self.observer.name} has no beliefs or gains. Fit.predict gives its RTs.")
        evaluator = self._build_thinned_evaluator(trials, design, draws, seed)
        return build_trialwise_table(cast(PosteriorEvaluator, evaluator), interval, seed)

    def predict(
        self,
        trials: Source | None = None,
        design: str | Path | None = None,
        *,
        draws: int = 200,
        seed: int = 0,
    ) -> xr.Dataset:
        """Sample the posterior predictive distribution.

        Args:
            trials: New trials, which need no RTs. By default, the fitted trials. The parameters of a
                participant who was not in the fit are drawn from the population distribution.
            design: The design file of the new `trials`.
            draws: The approximate number of posterior draws to use.

        Returns:
            `rt`, `expected_steps` and, if errors were fitted, `correct`, each (chain, draw, trial).
        """
        evaluator = self._build_thinned_evaluator(trials, design, draws, seed)
        return evaluator.sample_responses(seed)

    def log_likelihood(self) -> xr.Dataset:
        """Return the log density per ms of each RT, jointly with its answer if errors were fitted."""
        return self.build_evaluator().compute_log_likelihood()

    @cached_property
    def tree(self) -> xr.DataTree:
        """The fit for ArviZ. Pointwise groups are large, so they are computed here and never stored."""
        replicated = self.predict().drop_vars("expected_steps", errors="ignore")
        observed = self.trials.loc[replicated["trial"], list(replicated)]
        groups = {
            "posterior": self.posterior,
            "sample_stats": self.sample_stats,
            "observed_data": observed.rename_axis("trial").to_xarray(),
            "log_likelihood": self.log_likelihood(),
            "posterior_predictive": replicated,
        }
        return xr.DataTree.from_dict(groups)

    def build_evaluator(self, new: pd.DataFrame | None = None) -> Evaluator:
        """Return an evaluator of the model at each draw, on the fitted trials or on the table `new`."""
        if isinstance(self.observer, TrialModel):
            return PosteriorEvaluator(self.encoder, self.observer, self.priors, self.posterior, new)
        if new is not None:
            raise InputError(
                f"For new trials, give {self.observer.name} and its draws to NumPyro's Predictive."
            )
        return UserEvaluator(cast(UserModel, self.observer), self.trials, self.posterior)

    def _build_thinned_evaluator(
        self, trials: Source | None, design: str | Path | None, draws: int, seed: int
    ) -> Evaluator:
        validate_integer("draws", draws, 1)
        validate_integer("seed", seed, 0)
        if trials is None and design is not None:
            raise InputError("design describes new trials, but none were given.")
        new = None if trials is None else read_trials(trials, design, require_rt=False)
        return self.build_evaluator(new).thin(draws)

    def keep_columns(self, names: ColumnNames) -> Self:
        """Return this fit with further columns of `trials` marked for `save` to store."""
        return replace(self, trials=mark_kept_columns(self.trials, names))

    def save(self, path: str | Path) -> None:
        """Write one netCDF file. An existing file is replaced only when the new one is complete.

        The file holds the columns that the model and its formulas use, those that a design file defines, and
        those given as `keep_columns`. The table's other columns are left out.
        """
        trials = select_stored_columns(self.trials, self.options["formulas"])
        specification = {
            **self.observer.to_json(),
            "options": dict(self.options),
            "priors": {name: str(prior) for name, prior in self.priors.items()},
            "settings": dict(self.settings),
        }
        storage.write(path, storage.FitFileContents(specification, trials, self.posterior, self.sample_stats))


def load_fit_result(path: str | Path) -> FitResult:
    """Read a file that `FitResult.save` wrote."""
    with storage.convert_decoding_errors(path):
        return _restore_fit(storage.read(path), path)


def _restore_fit(contents: storage.FitFileContents, path: str | Path) -> FitResult:
    specification, trials, posterior, sample_stats = contents
    priors = {name: parse_prior(name, prior) for name, prior in specification["priors"].items()}
    options = specification["options"]
    if "rival" in specification:
        rival = get_option(RIVALS, specification["rival"], f"rival in {path},")
        model: Model = rival.configure(rival.build_encoder(trials, options))
    else:
        model = Observer(**specification["observer"])
    return FitResult(trials, model, options, priors, posterior, sample_stats, specification["settings"])


def label_draws(
    values: Mapping[str, np.ndarray],
    statistics: Mapping[str, np.ndarray],
    priors: Mapping[str, Prior],
    participants: pd.Index,
) -> tuple[xr.Dataset, xr.Dataset]:
    """Convert the sampler's arrays to labelled datasets.

    Args:
        values: The draws of each parameter, (chain, draw) or (chain, draw, participant).
        statistics: The sampler's statistics, each (chain, draw).
        priors: The priors, which hold the value of each fixed parameter.
        participants: The participants' names.

    Returns:
        The posterior, with `phi` and `theta` added, and the sampler's statistics.
    """
    dimensions = ("chain", "draw", "participant")
    chain_count, draw_count = statistics["diverging"].shape
    coordinates = {"chain": np.arange(chain_count), "draw": np.arange(draw_count)}

    def build_dataset(arrays: Mapping[str, np.ndarray]) -> xr.Dataset:
        return xr.Dataset({name: (dimensions[: x.ndim], x) for name, x in arrays.items()}, coordinates)

    posterior = build_dataset(values)
    if "participant" in posterior.dims:
        posterior = posterior.assign_coords(participant=np.array(participants, str))
    return _add_prior_counts(posterior, priors), build_dataset(statistics)


def _add_prior_counts(posterior: xr.Dataset, priors: Mapping[str, Prior]) -> xr.Dataset:
    """Derive `phi` and `theta` from `prior_strength` and `prior_bias`, if either was sampled."""
    names = ("prior_strength", "prior_bias")
    population = {name: posterior.get(name, priors.get(name)) for name in names}
    if any(name in posterior for name in names):
        posterior = posterior.assign(compute_prior_counts(population))
    if any(f"{name}_participant" in posterior for name in names):
        individual = {name: posterior.get(f"{name}_participant", population[name]) for name in names}
        counts = compute_prior_counts(individual)
        posterior = posterior.assign({f"{name}_participant": value for name, value in counts.items()})
    return posterior
