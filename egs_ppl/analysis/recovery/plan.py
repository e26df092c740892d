"""List the jobs of a recovery study, and combine their results."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import ceil
from typing import Any, NamedTuple

import pandas as pd

from egs_ppl.analysis.jobs import Job, JobFailure
from egs_ppl.analysis.recovery.designs import DesignSize, list_default_sizes, resize_design
from egs_ppl.analysis.recovery.experiment import ConfusionJob, RecoveryJob, simulate_experiment
from egs_ppl.analysis.recovery.result import RecoveryResult
from egs_ppl.core.parameter import ParameterSpecs
from egs_ppl.core.prior_counts import compute_strength_and_bias
from egs_ppl.core.priors import validate_values
from egs_ppl.fitting.config import FitConfig
from egs_ppl.models.user_model import UserModel
from egs_ppl.utils.errors import InputError

_SECONDARY_SIMULATION_RATIO = 5
"""Each other size, and each row of the confusion matrix, gets one simulation for this many of the design."""


class RecoveryKey(NamedTuple):
    """The fields are columns of `RecoveryResult.estimates`."""

    participants: int
    trials: int
    simulation: int

    def __str__(self) -> str:
        return f"simulation {self.simulation + 1} of {self.participants} x {self.trials} trials"


class ConfusionKey(NamedTuple):
    """The fields are columns of `RecoveryResult.confusion_scores`."""

    source: str
    fitted: str
    simulation: int

    def __str__(self) -> str:
        return f"{self.fitted} on simulation {self.simulation + 1} from {self.source}"


@dataclass(frozen=True)
class RecoveryPlan:
    """The jobs of a study. `RecoveryResult` describes the other fields."""

    jobs: Mapping[RecoveryKey | ConfusionKey, Job]
    model_names: Sequence[str]
    size: DesignSize
    truth: Mapping[str, float]
    seed: int
    parameters: ParameterSpecs


def plan_recovery(
    design: pd.DataFrame,
    configs: Mapping[str, FitConfig],
    simulation_count: int,
    sizes: Iterable[tuple[int, int]] | None,
    truth: Mapping[str, float],
) -> RecoveryPlan:
    """List the simulated experiments and their fits. Nothing is fitted here.

    Args:
        design: A trial table whose RTs are missing.
        configs: The models by name. The first is recovered. With more, there is a confusion matrix.
        simulation_count: The number of experiments at the size of `design`.
        sizes: Other (participant count, trial count) pairs, or None for `list_default_sizes`.
        truth: Population values to use instead of draws from the priors.
    """
    if any(isinstance(config.model, UserModel) for config in configs.values()):
        raise InputError("recover takes models by name, and no NumPyro functions.")
    design_size = DesignSize.from_table(design)
    designs = {design_size: design}
    for size in list_default_sizes(design_size) if sizes is None else map(DesignSize._make, sizes):
        if size not in designs:
            designs[size] = resize_design(design, size)

    config = next(iter(configs.values()))
    encoder, model, _ = config.build_setup(design)
    specs = model.get_parameter_specs(encoder.structure)
    truth = _convert_to_sampled_parameters(truth, specs)
    # This raises for an unknown name before any fit starts.
    simulate_experiment(config, design, truth, [config.seed])

    secondary_count = ceil(simulation_count / _SECONDARY_SIMULATION_RATIO)
    jobs: dict[RecoveryKey | ConfusionKey, Job] = {}
    for size, table in designs.items():
        resized_config = _drop_unused_priors(config, table)
        values = _select_applicable_values(truth, resized_config, table)
        for index in range(simulation_count if size == design_size else secondary_count):
            jobs[RecoveryKey(*size, index)] = RecoveryJob(resized_config, table, values, index)
    if len(configs) > 1:
        includes_answers = all(config.fits_answers(design) for config in configs.values())
        for fitted, source, index in product(configs, configs, range(secondary_count)):
            values = _select_applicable_values(truth, configs[source], design)
            job = ConfusionJob(configs[source], configs[fitted], design, values, includes_answers, index)
            jobs[ConfusionKey(source, fitted, index)] = job
    return RecoveryPlan(jobs, list(configs), design_size, truth, config.seed, specs)


def combine_results(plan: RecoveryPlan, results: Sequence[Any]) -> RecoveryResult:
    """Build the study's result from the result or `JobFailure` of each of `plan.jobs`, in their order."""
    estimates = []
    scores = []
    failures = {}
    for key, result in zip(plan.jobs, results, strict=True):
        if isinstance(result, JobFailure):
            failures[str(key)] = result.reason
        elif isinstance(key, RecoveryKey):
            estimates += [key._asdict() | row for row in result]
        else:
            scores.append(key._asdict() | result)
    if not any((row["participants"], row["trials"]) == plan.size for row in estimates):
        raise InputError(f"No simulation of the design could be fitted. {next(iter(failures.values()))}")
    # A model must not win a simulation because the fit of another model failed.
    fit_counts = Counter((row["source"], row["simulation"]) for row in scores)
    scores = [row for row in scores if fit_counts[row["source"], row["simulation"]] == len(plan.model_names)]
    return RecoveryResult(
        model=plan.model_names[0],
        size=plan.size,
        estimates=pd.DataFrame(estimates),
        confusion_scores=pd.DataFrame(scores),
        truth=plan.truth,
        seed=plan.seed,
        parameters=plan.parameters,
        failures=failures,
    )


def _drop_unused_priors(config: FitConfig, design: pd.DataFrame) -> FitConfig:
    """A truncated design can lose a session, and with it the parameters of that session."""
    used_names = replace(config, priors={}).build_setup(design).priors
    return replace(
        config, priors={name: prior for name, prior in config.priors.items() if name in used_names}
    )


def _select_applicable_values(
    truth: Mapping[str, float], config: FitConfig, design: pd.DataFrame
) -> dict[str, float]:
    values = {name: value for name, value in truth.items() if name in config.priors}
    if design["participant"].nunique() > 1:
        return values
    return {name: value for name, value in values.items() if not name.endswith("_spread")}


def _convert_to_sampled_parameters(truth: Mapping[str, float], specs: ParameterSpecs) -> dict[str, float]:
    """Validate the values, and replace `phi` and `theta` by `prior_strength` and `prior_bias`."""
    values = {name: float(value) for name, value in truth.items()}
    known_names = {*specs, "phi", "theta"}
    validate_values(
        {name: value for name, value in values.items() if name.removesuffix("_spread") in known_names}, specs
    )
    if ("phi" in values) != ("theta" in values):
        raise InputError("Set both phi and theta, or neither.")
    if "phi" in values:
        phi = values.pop("phi")
        theta = values.pop("theta")
        values |= compute_strength_and_bias(phi, theta)
    return values
