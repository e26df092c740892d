"""Any `TrialModel` as an ordinary NumPyro model."""

from collections.abc import Mapping
from dataclasses import replace

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jaxtyping import Array, Float

from egs_ppl.core.displays import Displays
from egs_ppl.core.hierarchy import NumPyroSource
from egs_ppl.core.prior_spec import PriorLike
from egs_ppl.core.priors import resolve_priors
from egs_ppl.equations.observation.response import Response
from egs_ppl.execution.batch import BatchStrategy
from egs_ppl.models.context import Context, Dataset
from egs_ppl.models.observer import Observer
from egs_ppl.models.trial_model import TrialModel


def observer_model(
    displays: Displays,
    rt: Float[Array, " trials"] | None = None,
    observer: TrialModel = Observer(),
    priors: Mapping[str, PriorLike] | None = None,
) -> None:
    """The NumPyro model of response times and answers, with the observed sites `rt` and `correct`.

    Args:
        displays: From `egs.encode`.
        rt: In ms, also from `egs.encode`. If None, the RTs and answers are sampled.
        observer: The version of the model.
        priors: Replacements for the default priors, as `egs.fit` takes them.
    """
    specs = observer.get_parameter_specs(displays.structure)
    source = NumPyroSource(specs, resolve_priors(specs, priors), displays)
    if rt is not None:
        # A masked RT may be NaN, which would reach the gradient even through a mask.
        trials = displays.trials
        displays = replace(
            displays, trials=replace(trials, rt=jnp.where(trials.observed_mask, rt, trials.rt))
        )
    context = Context(
        Dataset(displays, BatchStrategy(displays.participant, displays.participant_count)), source
    )
    prediction = observer(context)
    if "target_advantage" in prediction.quantities:
        numpyro.deterministic("target_advantage", prediction.quantities["target_advantage"])
    prediction.map_responses(context, lambda response: _observe_response(response, rt is not None))


def _observe_response(response: Response, is_observed: bool) -> None:
    trials = response.trials
    if response.mean_steps is not None:
        numpyro.deterministic("expected_steps", response.mean_steps)
    with numpyro.plate("trial", len(trials.rt)), numpyro.handlers.mask(mask=trials.observed_mask):
        correct = trials.correct
        if trials.structure.has_errors:
            answer = dist.Bernoulli(response.accuracy, validate_args=False)
            correct = numpyro.sample("correct", answer, obs=correct if is_observed else None).astype(bool)
        numpyro.sample("rt", response.build_rt_distribution(correct), obs=trials.rt if is_observed else None)
