"""Simulated trial tables, and a model's NumPyro trace at given parameter values."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pandas as pd
from jax.flatten_util import ravel_pytree
from numpyro import handlers

import egs_ppl as egs
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.models.rivals import RIVALS
from egs_ppl.simulation.simulate import build_trial_table
from tests.compilation import jit_unoptimized


def build_trials(paradigm, trial_count, participant_count=1):
    """Return a paradigm's trials with ex-Gaussian RTs. Unlike `egs.simulate`, this compiles no simulator."""
    generator = np.random.default_rng(0)
    trials = build_trial_table(paradigm, 0, participant_count, trial_count, None)
    return trials.assign(rt=generator.normal(420, 40, len(trials)) + generator.exponential(120, len(trials)))


def build_ring_trials(trial_count):
    """Return colour pop-out at four of eight locations, with a response that the display does not predict."""
    generator = np.random.default_rng(1)
    locations = generator.permuted(np.tile(np.arange(8), (trial_count, 1)), axis=1)
    return build_trials("priming-of-popout", trial_count).assign(
        target_location=locations[:, 0],
        distractor_locations=[" ".join(map(str, row)) for row in locations[:, 1:4]],
        response=generator.choice(["top", "bottom"], trial_count),
    )


def build_unguided_trials(**columns):
    return pd.DataFrame({"features": "none", **columns})


def encode_with_percept(trials, **options):
    """Call `egs.encode`, and precompute the front end as a fit does, so that it is not compiled."""
    displays, rt = jax.device_get(egs.encode(trials, **options))
    inputs = egs.Observer().compute_inputs(displays, trials)
    return jax.device_put(
        (replace(displays, trials=replace(displays.trials, inputs=inputs), stimuli=None), rt)
    )


def get_values(displays, model=egs.Observer(), **overrides):
    """Return the default of each of the model's parameters, or its value in `overrides`."""
    specs = model.get_parameter_specs(displays.structure)
    return {name: float(overrides.get(name, spec.default)) for name, spec in specs.items()}


def trace_model(values, displays, rt=None, model=egs.Observer()):
    """Return the trace of `observer_model` at `values`. If `rt` is None, the responses are sampled."""
    substituted = handlers.substitute(handlers.seed(egs.observer_model, 0), values)
    return handlers.trace(substituted).get_trace(displays, rt, model)


@partial(jit_unoptimized, static_argnames=("query", "model"))
def query_model(query, values, displays, rt=None, model=egs.Observer()):
    """Return `query(trace)`. Calls that differ only in the values of arrays share a compilation."""
    return query(trace_model(values, displays, rt, model))


def query_rival(query, name, trials, overrides, history=(), is_observed=True):
    """Return `query(trace)` of a rival without lapses, whose parameters are the defaults or `overrides`."""
    encoder = Encoder(egs.read_trials(trials), history=history)
    model = RIVALS[name].configure(encoder)
    displays = model.encode(encoder)
    values = get_values(displays, model, lapse=0, **overrides)
    assert overrides.keys() <= values.keys()
    rt = displays.trials.rt if is_observed else None
    return jax.device_get(query_model(query, values, displays, rt, model))


def get_mean_rt(trace):
    return trace["rt"]["fn"].mean


def get_expected_steps(trace):
    return trace["expected_steps"]["value"]


def get_responses(trace):
    return {name: trace[name]["value"] for name in ("rt", "correct") if name in trace}


def compute_log_densities(trace):
    """Return the log density of each trial's `rt` and of any `correct`, which is 0 on a masked trial."""
    return {name: trace[name]["fn"].log_prob(value) for name, value in get_responses(trace).items()}


def build_value_and_gradient(values, displays, rt, model=egs.Observer()):
    """Return `values` as a vector, and a function of such a vector: the log likelihood and its gradient."""

    def compute_log_likelihood(vector, displays, rt):
        trace = trace_model(dict(zip(values, vector, strict=True)), displays, rt, model)
        return ravel_pytree(compute_log_densities(trace))[0].sum()

    compiled = jit_unoptimized(jax.value_and_grad(compute_log_likelihood))
    return np.array(list(values.values())), lambda vector: jax.device_get(compiled(vector, displays, rt))


def compute_gradients(values, displays, rt, model=egs.Observer(), step=1e-5):
    """Return the gradient in the log of each value, by autodiff and by central differences."""
    vector, evaluate = build_value_and_gradient(values, displays, rt, model)
    differences = [evaluate(vector + x)[0] - evaluate(vector - x)[0] for x in step * np.diag(vector)]
    return evaluate(vector)[1] * vector, np.array(differences) / (2 * step)


def find_repeated_locations(trials):
    return (trials["target_location"] == trials["target_location"].shift()).to_numpy()
