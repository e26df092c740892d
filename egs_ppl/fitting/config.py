"""Everything that determines a fit apart from the trials, and the steps from there to its result."""

import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from typing import Any, NamedTuple, Self

import jax
import numpy as np
import pandas as pd

from egs_ppl.core.prior_spec import Prior, PriorLike
from egs_ppl.core.priors import resolve_priors
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.experiments.rt_limits import compute_rt_limits
from egs_ppl.experiments.table import exclusions
from egs_ppl.fitting.exact_sampling import ExactLearnerSurrogate
from egs_ppl.fitting.initialization import initialize_position
from egs_ppl.fitting.posterior import Posterior
from egs_ppl.fitting.result import FitResult
from egs_ppl.fitting.sampling import SamplingProblem, SamplingResult, approximate_posterior, sample_posterior
from egs_ppl.fitting.user_inference import get_observed_mask, sample_user_model
from egs_ppl.mcmc.warmup import InvalidStartError
from egs_ppl.models.component_selection import TOLERANCE, validate_tolerance
from egs_ppl.models.observer import Observer
from egs_ppl.models.protocol import Model
from egs_ppl.models.trial_model import TrialModel
from egs_ppl.models.user_model import UserModel
from egs_ppl.utils.errors import InputError, get_option, validate_integer
from egs_ppl.utils.progress import ProgressMonitor

METHODS = {"mcmc": "Hamiltonian Monte Carlo", "laplace": "a Laplace approximation"}

_MIN_DEFAULT_CHAIN_COUNT = 4
_MAX_DEFAULT_CHAIN_COUNT = 16
_LARGE_TRIAL_COUNT = 10_000
"""Beyond this, a fit makes no more draws than it needs to converge."""
_MIN_TOLERANCE = 2e-5
"""The likelihood is in float32, and rounding would hide a smaller error."""


class Setup(NamedTuple):
    """A model that is configured for one table."""

    encoder: Encoder
    model: Model
    priors: dict[str, Prior]


@dataclass(frozen=True)
class FitConfig:
    """The arguments of `egs.fit`. `options` has any of `formulas`, `history` and `errors`."""

    model: Model
    options: Mapping[str, Any] = field(default_factory=dict)
    priors: Mapping[str, PriorLike] = field(default_factory=dict)
    seed: int = 0
    method: str = "mcmc"
    chains: int | None = None
    draws: int | None = None
    max_draws: int | None = None
    tolerance: float = TOLERANCE

    def __post_init__(self) -> None:
        get_option(METHODS, self.method, "method")
        validate_tolerance(self.tolerance, _MIN_TOLERANCE)
        validate_integer("seed", self.seed, 0)
        for name, limits in {"chains": (2, 256), "draws": (10,), "max_draws": (self.draws or 10,)}.items():
            if getattr(self, name) is not None:
                validate_integer(name, getattr(self, name), *limits)
        if self.method == "laplace" and (self.chains, self.max_draws) != (None, None):
            raise InputError("chains and max_draws apply to MCMC, not to the Laplace approximation.")
        if self.method == "laplace" and not self.model.supports_laplace:
            raise InputError("The exact learners, and rivals given as functions, can be fitted only by MCMC.")

    @classmethod
    def from_fit(cls, fit: FitResult) -> Self:
        """Return the configuration that fits the same model again."""
        settings = {
            name: fit.settings[name] for name in ("seed", "method", "tolerance") if name in fit.settings
        }
        chains = None if fit.approximate else fit.posterior.sizes["chain"]
        return cls(fit.observer.reset(), fit.options, fit.priors, chains=chains, **settings)

    def fits_answers(self, trials: pd.DataFrame) -> bool:
        """Return whether the likelihood includes the answers."""
        return self.model.fits_answers(self.model.build_encoder(trials, self.options).structure)

    def build_setup(self, trials: pd.DataFrame, held_out: np.ndarray | None = None) -> Setup:
        """Configure the model. Raises `InputError` if it, a formula or a prior does not apply."""
        encoder = self.model.build_encoder(trials, self.options, held_out)
        model = self.model.configure(encoder)
        return Setup(
            encoder, model, resolve_priors(model.get_parameter_specs(encoder.structure), self.priors)
        )

    def fit(
        self, trials: pd.DataFrame, monitor: ProgressMonitor, held_out: np.ndarray | None = None
    ) -> FitResult:
        """Sample the posterior. `held_out` rows update the learner, but their responses are masked."""
        start_time = time.perf_counter()
        is_included = np.ones(len(trials), bool) if held_out is None else ~held_out
        if held_out is not None:
            # A held-out RT beyond the deadline of the other rows is then excluded for every model alike.
            trials = trials.copy()
            trials.attrs["rt_range"] = compute_rt_limits(trials[is_included])
        setup = self.build_setup(trials, held_out)
        encoder, model, priors = setup
        if isinstance(model, UserModel):
            observed_mask = get_observed_mask(model, trials) & is_included
            draws = sample_user_model(model, trials, observed_mask, *self._get_sizes(trials), self.seed)
            result = SamplingResult(*draws, {})
        else:
            with jax.enable_x64(True):
                model, result = self._sample_trial_model(setup, is_included, monitor)
        settings = {
            "seed": int(self.seed),
            "method": self.method,
            "seconds": time.perf_counter() - start_time,
            **result.settings,
            "versions": {
                package: version(package) for package in ("egs-ppl", "jax", "numpyro", "arviz-stats")
            },
        }
        options = encoder.options | {"errors": model.fits_answers(encoder.structure)}
        return FitResult(
            trials, model, options, priors, result.posterior, result.sample_stats, settings, held_out
        )

    def _get_sizes(self, trials: pd.DataFrame) -> tuple[int, int]:
        """The number of chains, and of draws in each."""
        core_count = os.process_cpu_count() or 1
        chain_count = self.chains or min(max(core_count, _MIN_DEFAULT_CHAIN_COUNT), _MAX_DEFAULT_CHAIN_COUNT)
        total_draw_count = 2000 if len(trials) <= _LARGE_TRIAL_COUNT else 1000
        return chain_count, self.draws or max(total_draw_count // chain_count, 250)

    def _sample_trial_model(
        self, setup: Setup, is_included: np.ndarray, monitor: ProgressMonitor
    ) -> tuple[Model, SamplingResult]:
        encoder, model, _ = setup
        chain_count, draw_count = self._get_sizes(encoder.trials)
        max_draw_count = self.max_draws or max(8 * draw_count, 4000)
        validate_integer("max_draws", max_draw_count, draw_count)
        posterior, problem = build_problem(setup, is_included)
        surrogate = None
        if isinstance(model, Observer) and model.is_exact and encoder.structure.is_guided:
            surrogate = ExactLearnerSurrogate(posterior, problem.data, self.tolerance)
        try:
            if self.method == "laplace":
                return model, approximate_posterior(problem, self.seed, self.draws, monitor)
            result = sample_posterior(
                problem, self.seed, chain_count, draw_count, max_draw_count, monitor, surrogate
            )
        except InvalidStartError:
            raise _build_impossible_rt_error(encoder) from None
        if surrogate is None:
            return model, result
        return surrogate.observer, result._replace(
            settings=result.settings | surrogate.get_settings(result.sample_stats)
        )


def build_problem(setup: Setup, is_included: np.ndarray | None = None) -> tuple[Posterior, SamplingProblem]:
    """Return a `TrialModel`'s posterior and the sampler's inputs. `is_included` masks rows of the table."""
    encoder, model, priors = setup
    assert isinstance(model, TrialModel)
    posterior = Posterior(model, encoder.structure, tuple(priors.items()), len(encoder.participants))
    names = list(posterior.coordinates.population_priors)
    if not names:
        raise InputError("Every parameter of the population is fixed, so there is nothing to fit.")
    displays = model.encode(encoder)
    if is_included is not None:
        observed_mask = displays.trials.observed_mask & is_included[encoder.trials.index]
        displays = replace(displays, trials=replace(displays.trials, observed_mask=observed_mask))
    initialization = initialize_position(posterior.coordinates, displays)
    dataset = model.build_dataset(displays)
    return posterior, SamplingProblem(posterior, dataset, initialization, names, encoder.participants, priors)


def _build_impossible_rt_error(encoder: Encoder) -> InputError:
    fitted = encoder.trials[exclusions(encoder.trials, encoder.structure.has_errors) == ""]
    row = (fitted["rt"] - fitted.groupby("participant")["rt"].transform("median")).abs().idxmax()
    return InputError(
        f"Under these priors some RTs have no probability. The most extreme is {fitted['rt'][row]:g} ms, of "
        f"participant {fitted['participant'][row]!r} in row {row + 1} of the table. Let lapse be above 0, "
        "narrow rt_range, or loosen the priors of mu0, residual_sd and residual_tail."
    )
