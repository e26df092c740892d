"""Compare the observer with the LATER model of Allenmark and colleagues, on the data it was developed on.

The rival is fitted as published: to each file by maximum likelihood, without lapses. Scores are log densities
of RTs in seconds.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Bool, Float
from scipy import optimize, stats

import egs_ppl as egs
from egs_ppl.analysis.comparison.folds import SCHEMES
from egs_ppl.analysis.comparison.run import FoldJob
from egs_ppl.analysis.jobs import CHAIN_COUNT, Runner
from egs_ppl.core.displays import Displays
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.equations.observation.response import Response
from egs_ppl.execution.compilation import compile_function
from egs_ppl.fitting.config import FitConfig
from egs_ppl.models.rivals.later import LaterUpdating
from inference.common import build_study_parser, load_gokce2014
from inference.fixed_parameters import build_fixed_context

_LOG_MS_PER_SECOND = np.log(1000)
_NO_FEATURE_LEARNING = {"change_probability": 1, "prior_strength": 35, "prior_bias": 0.4}
_MAX_OFFSET = 8
"""The bound on each unconstrained parameter's distance from its published median, in units of its scale."""
_PRACTICE_SCALE = 0.05
_NON_FINITE_LOSS = 1e10


def score_later(
    trials: pd.DataFrame,
    folds: list[np.ndarray] | None = None,
    has_practice: bool = False,
    has_color_memory: bool = True,
) -> pd.Series:
    """Fit the rival to each participant by maximum likelihood, and score the correct trials.

    Args:
        trials: A trial table in which each file is a participant.
        folds: Masks of held-out rows. If None, the scores are in sample.
        has_practice: Add the observer's practice term.
        has_color_memory: Keep the rival's feature memory.

    Returns:
        The log density of each correct trial's RT, by row of `trials`.
    """
    history = ["location", "response"]
    if has_practice:
        history.append("practice")
    encoder = Encoder(trials, history=history)
    rival = LaterUpdating().configure(encoder)
    if not has_color_memory:
        rival = replace(rival, memories=tuple(name for name in rival.memories if name != "feature"))
    displays = rival.encode(encoder)
    structure = replace(displays.structure, is_truncated=(False, False))
    displays = replace(displays, trials=replace(displays.trials, structure=structure))
    table_rows = encoder.trials.index.to_numpy()
    scores = np.full(len(trials), np.nan)
    for indices in encoder.trials.groupby("participant").indices.values():
        participant_displays = _select_trials(displays, indices)
        rows = table_rows[indices]
        for training_mask, test_mask in _build_split_masks(rows, folds):
            is_scored = displays.trials.observed_mask[indices] & test_mask
            scores[rows[is_scored]] = _fit_and_score(rival, participant_displays, training_mask)[is_scored]
    return pd.Series(scores + _LOG_MS_PER_SECOND).dropna()


def _select_trials(displays: Displays, indices: np.ndarray) -> Displays:
    """Return the trials of one participant, on the device."""
    trials = jax.tree.map(partial(np.take, indices=indices, axis=-1), displays.trials)
    selected = replace(displays, trials=trials, participant=jnp.zeros_like(indices), participant_count=1)
    return jax.tree.map(_convert_to_device_array, selected)


def _convert_to_device_array(values: np.ndarray) -> Array:
    """Convert to a JAX array, with floats in the default precision."""
    return jnp.asarray(values, float if values.dtype.kind == "f" else None)


def _build_split_masks(
    rows: np.ndarray, folds: list[np.ndarray] | None
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the training mask and the test mask over `rows` for each fold."""
    if folds is None:
        all_rows = np.ones(len(rows), bool)
        return [(all_rows, all_rows)]
    return [(~fold[rows], fold[rows]) for fold in folds]


def _fit_and_score(
    rival: LaterUpdating, displays: Displays, training_mask: Bool[np.ndarray, " trials"]
) -> Float[np.ndarray, " trials"]:
    """Maximise the likelihood of the trials in `training_mask`, and return every trial's log density."""
    specs = rival.get_parameter_specs(displays.structure)
    names = tuple(name for name in specs if name != "lapse")
    initial_position = np.array([specs.get_link(name).inv(float(specs[name].default)) for name in names])
    scales = np.array([_PRACTICE_SCALE if name == "practice" else 1 for name in names])
    evaluate_loss = compile_function(_compute_loss_and_gradient, 2)

    def compute_objective(offsets: np.ndarray) -> tuple[float, np.ndarray]:
        position = initial_position + scales * offsets
        (loss, _), gradient = evaluate_loss(rival, names, position, displays, training_mask)
        if not np.isfinite(loss):
            return _NON_FINITE_LOSS, np.zeros_like(offsets)
        return float(loss), scales * np.array(gradient)

    bounds = optimize.Bounds(-_MAX_OFFSET, _MAX_OFFSET)
    result = optimize.minimize(
        compute_objective, np.zeros(len(names)), jac=True, method="SLSQP", bounds=bounds, tol=1e-4
    )
    best_position = initial_position + scales * result.x
    (_, trial_log_densities), _ = evaluate_loss(rival, names, best_position, displays, training_mask)
    return np.array(trial_log_densities)


@partial(jax.value_and_grad, argnums=2, has_aux=True)
def _compute_loss_and_gradient(
    rival: LaterUpdating,
    names: tuple[str, ...],
    position: Float[Array, " parameters"],
    displays: Displays,
    training_mask: Bool[Array, " trials"],
) -> tuple[Float[Array, ""], Float[Array, " trials"]]:
    """Return the negative log likelihood of the training trials, and every trial's log density."""
    specs = rival.get_parameter_specs(displays.structure)
    parameters = {name: specs.get_link(name)(value) for name, value in zip(names, position, strict=True)}
    parameters["lapse"] = jnp.zeros(())
    context = build_fixed_context(rival, displays, parameters)
    trial_log_densities = rival(context).map_responses(context, Response.compute_log_densities)["rt"]
    return -jnp.where(training_mask, trial_log_densities, 0).sum(), trial_log_densities


def score_observer(trials: pd.DataFrame, config: FitConfig, store_directory: Path) -> pd.Series:
    """Fit hierarchically by MCMC to each half of the blocks, and return the other half's log densities."""
    results = Runner(store_directory).run([FoldJob(config, trials, "blocks", fold, False) for fold in (0, 1)])
    print(f"Converged in each fold: {[result['converged'] for result in results]}", flush=True)
    return pd.concat(pd.Series(result["scores"], result["rows"]) for result in results) + _LOG_MS_PER_SECOND


def summarize_scores(scores: pd.DataFrame, participants: pd.Series, file_count: int) -> pd.DataFrame:
    """Return each model's mean score per file, and the difference of `two-timescale` from it."""
    participant_scores = scores.groupby(participants).sum()
    participant_scores *= len(participant_scores) / file_count
    differences = participant_scores.rsub(participant_scores["two-timescale"], axis=0)
    half_width = stats.t.ppf(0.975, len(differences) - 1) * differences.sem()
    return pd.DataFrame(
        {
            "score": participant_scores.mean(),
            "mean difference": differences.mean(),
            "95% +-": half_width,
            "median difference": differences.median(),
        }
    )


def main() -> None:
    parser = build_study_parser("published_later", __doc__)
    parser.add_argument("--in-sample", action="store_true", help="only reproduce the published fit")
    options = parser.parse_args()
    participant_trials = load_gokce2014()
    participants = participant_trials["participant"]
    # The rival has parameters for each file, so each file counts as a participant, with its own practice.
    file_trials = participant_trials.assign(participant=participants + participant_trials["session"])
    file_count = file_trials["participant"].nunique()
    folds = SCHEMES["blocks"].build_folds(file_trials)
    with jax.enable_x64(True):
        for description, has_color_memory in (("with", True), ("without", False)):
            mean_score = score_later(file_trials, has_color_memory=has_color_memory).sum() / file_count
            print(f"In sample, {description} the colour memory: {mean_score:.1f} nats per file")
        if options.in_sample:
            return
        scores = {
            "LATER as published": score_later(file_trials, folds),
            "LATER with practice": score_later(file_trials, folds, has_practice=True),
            "LATER with practice, no colour": score_later(
                file_trials, folds, has_practice=True, has_color_memory=False
            ),
        }
    config = FitConfig(egs.Observer("two-timescale"), seed=options.seed, chains=CHAIN_COUNT)
    no_learning_config = replace(config, model=egs.Observer(), priors=_NO_FEATURE_LEARNING)
    scores["two-timescale"] = score_observer(file_trials, config, options.output)
    scores["no feature learning"] = score_observer(file_trials, no_learning_config, options.output)
    scores["two-timescale, by participant"] = score_observer(participant_trials, config, options.output)
    print("Held-out blocks, in nats per file")
    print(summarize_scores(pd.DataFrame(scores), participants, file_count).round(1).to_string())


if __name__ == "__main__":
    main()
