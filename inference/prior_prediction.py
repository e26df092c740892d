"""Summarise the prior predictive distribution of one participant under the default priors."""

import jax
import numpy as np
import pandas as pd
from numpyro.infer import Predictive

import egs_ppl as egs
from egs_ppl.experiments.effects import effects
from inference.common import build_study_parser


def sample_prior_effects(draws: int, trials: int, seed: int) -> pd.DataFrame:
    """Return a row for each draw from the priors. Effects use the expected RT, without sampling noise."""
    popout_trials = egs.simulate("priming-of-popout", trials=trials, seed=seed)
    popout_rts, popout_search_times = _sample_prior_rts(popout_trials, draws, seed)
    conjunction_trials = egs.simulate("conjunction-search", trials=trials, seed=seed)
    _, conjunction_search_times = _sample_prior_rts(conjunction_trials, draws, seed)
    priming = _compute_effect("priming_target_color", popout_trials, popout_search_times)
    slopes = _compute_effect("slope", conjunction_trials, conjunction_search_times)
    return pd.DataFrame(
        {
            "pop-out: mean RT (ms)": popout_rts.mean(axis=1),
            "pop-out: SD of RT (ms)": popout_rts.std(axis=1),
            "pop-out: priming at lag 1 (ms)": priming,
            "conjunction: slope (ms/item)": slopes,
        }
    )


def _sample_prior_rts(trials: pd.DataFrame, draw_count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sampled RTs and the expected search times, each of shape (draws, trials)."""
    displays, _ = egs.encode(trials, history=())
    sample_prior = jax.jit(Predictive(egs.observer_model, num_samples=draw_count))
    samples = jax.device_get(sample_prior(jax.random.key(seed), displays))
    return samples["rt"], samples["mu1"][:, None] * samples["expected_steps"]


def _compute_effect(name: str, trials: pd.DataFrame, times: np.ndarray) -> np.ndarray:
    """Return the first value of the effect `name` for each row of `times`."""
    by_name = {effect.name: effect for effect in effects(trials)}
    return by_name[name].of(times)[:, 0]


def main() -> None:
    options = build_study_parser("prior_prediction", __doc__, writes=False).parse_args()
    effects = sample_prior_effects(draws=1000, trials=800, seed=options.seed)
    print(effects.quantile([0.025, 0.5, 0.975]).T.round(1).to_string())


if __name__ == "__main__":
    main()
