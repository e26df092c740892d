"""Measure the likelihood's rank distribution against brute force and against the item-by-item simulator."""

from functools import partial
from itertools import product
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float
from scipy.special import ndtr

import egs_ppl as egs
from egs_ppl.core.displays import Displays
from egs_ppl.core.search import StepDistribution
from egs_ppl.equations.attention.rank import MAX_ENUMERATED_RANK, RankRule
from egs_ppl.equations.attention.rank_quadrature import Distractors, compute_nodes, standardize_priorities
from egs_ppl.equations.attention.saliency import Moments
from egs_ppl.equations.observation.history import TimeAdjustment
from egs_ppl.equations.observation.response_time import ResponseTime
from egs_ppl.equations.observation.timing import TIMING_PARAMETERS, Timing, build_rt_distribution
from egs_ppl.models.parameter_table import DEFAULTS
from inference.common import build_study_parser
from inference.fixed_parameters import build_fixed_context

SET_SIZES = (2, 3, 4, 8, 18, 32, 48)

_MAX_PREDICTED_TRIALS = 5000
_RT_STEP = 10.0
_RT_GRID = np.arange(-1000, 9000, _RT_STEP)

type KindValues = Float[np.ndarray, "kinds trials"]
"""A value for the target, and then for each kind of distractor."""


class SaliencySetting(NamedTuple):
    """The means and SDs of the target's saliency, and then of three kinds of distractor."""

    means: tuple[float, ...]
    sds: tuple[float, ...]


SETTINGS = {
    "flat": SaliencySetting((0.0, 0.0, 0.0, 0.0), (1.0, 1.0, 1.0, 1.0)),
    "mixed": SaliencySetting((0.0, -1.0, 0.5, -0.3), (1.0, 0.8, 1.3, 1.0)),
    "steep, high target mean": SaliencySetting((0.0, -3.0, -2.5, -5.0), (1.0, 1.0, 0.7, 1.2)),
    "steep, low target mean": SaliencySetting((0.0, 2.5, 3.5, -2.0), (1.0, 1.0, 0.7, 1.2)),
    "steep, high target SD": SaliencySetting((0.0, -1.0, 1.5, 0.2), (3.0, 1.0, 1.0, 1.5)),
    "steep, low target SD": SaliencySetting((0.0, -2.0, -3.0, 1.0), (0.2, 1.0, 2.0, 0.5)),
}

_TIMING_VALUES = {name: DEFAULTS[name] for name in TIMING_PARAMETERS} | {"mu1": 45.0}
"""The simulator's defaults, with the time per item of priming of pop-out."""


@partial(jax.jit, static_argnums=3)
def _compute_step_distribution(
    mean: Array, variance: Array, counts: Array, max_rank: int
) -> StepDistribution:
    return RankRule().compute_step_distribution(Moments(mean, variance), counts, None, max_rank, {})


def compute_rank_probabilities(
    mean: KindValues, variance: KindValues, counts: KindValues, max_rank: int
) -> Float[np.ndarray, "ranks trials"]:
    """Return the likelihood's probability of each rank from 1 to `max_rank`, before any grouping of ranks."""
    if len(counts) == 2 and max_rank <= MAX_ENUMERATED_RANK:
        return np.array(_compute_step_distribution(mean, variance, counts, max_rank).probabilities.found)
    # Evaluate the probability generating function at the roots of unity, and invert it by the DFT.
    distractors, quadrature = jax.device_get(_compute_quadrature(mean, variance, counts, max_rank))
    target_z, weights, tail_mass = quadrature
    roots_of_unity = np.exp(2j * np.pi * np.arange(max_rank) / max_rank)[:, None, None]
    factors = []
    for mean_difference, inverse_sd, count in zip(*distractors, strict=True):
        precedence_probability = ndtr((mean_difference - target_z) * inverse_sd)
        factors.append((1 + precedence_probability * (roots_of_unity - 1)) ** count)
    generating_function = tail_mass + (weights * np.prod(factors, axis=0)).sum(axis=1)
    return np.fft.fft(generating_function, axis=0).real / max_rank


@partial(jax.jit, static_argnums=3)
def _compute_quadrature(
    mean: Array, variance: Array, counts: Array, max_rank: int
) -> tuple[Distractors, tuple[Array, Array, Array]]:
    distractors, limit = standardize_priorities(Moments(mean, variance), counts, None)
    return distractors, compute_nodes(distractors, limit, counts[0], max_rank)


@jax.jit
def _compute_rt_masses(
    probabilities: Float[Array, "outcomes trials"], steps: Array, step_variance: Array
) -> Float[Array, "rts trials"]:
    parameters = {name: jnp.asarray(value) for name, value in _TIMING_VALUES.items()}
    components = build_rt_distribution(
        Timing.from_parameters(parameters, TimeAdjustment()), steps, step_variance
    )
    distribution = ResponseTime(
        probabilities, components, jnp.asarray(DEFAULTS["lapse"]), (-1e4, 2e4), (False, False)
    )
    rts = jnp.broadcast_to(_RT_GRID[:, None], (len(_RT_GRID), probabilities.shape[1]))
    return _RT_STEP * jnp.exp(distribution.log_prob(rts))


def compute_total_variation(ranks: np.ndarray, probabilities: np.ndarray) -> float:
    """Return the distance between sampled `ranks` and `probabilities`. A rank of 1.5 is half 1 and half 2."""
    floor_counts = np.bincount(np.floor(ranks).astype(int) - 1, minlength=len(probabilities))
    ceiling_counts = np.bincount(np.ceil(ranks).astype(int) - 1, minlength=len(probabilities))
    frequencies = (floor_counts + ceiling_counts) / (2 * len(ranks))
    return float(np.abs(frequencies - probabilities).sum() / 2)


def compare_with_brute_force(set_size: int, kinds: int, samples: int, seed: int) -> pd.DataFrame:
    """Sample each item's saliency, and count the distractors above the target.

    Returns:
        For each of `SETTINGS`, the total variation distance of the `ranks` and of the `RTs`.
    """
    generator = np.random.default_rng(seed)
    item_kinds = np.append(0, 1 + np.arange(set_size - 1) % kinds)
    means = np.array([setting.means[: kinds + 1] for setting in SETTINGS.values()], np.float32).T
    sds = np.array([setting.sds[: kinds + 1] for setting in SETTINGS.values()], np.float32).T
    kind_counts = np.bincount(item_kinds, minlength=kinds + 1).astype(np.float32)
    counts = np.repeat(kind_counts[:, None], len(SETTINGS), axis=1)

    frequencies = np.zeros((set_size, len(SETTINGS)))
    for index in range(len(SETTINGS)):
        noise = generator.standard_normal((samples, set_size), np.float32)
        saliency = means[item_kinds, index] + sds[item_kinds, index] * noise
        preceding_counts = (saliency[:, 1:] > saliency[:, :1]).sum(axis=1)
        frequencies[:, index] = np.bincount(preceding_counts, minlength=set_size) / samples

    ranks = np.arange(1.0, set_size + 1)[:, None]
    sampled_masses = _compute_rt_masses(frequencies, ranks, np.zeros_like(ranks))
    predicted = _compute_step_distribution(means, sds**2, counts, set_size)
    predicted_masses = _compute_rt_masses(predicted.probabilities.found, predicted.steps, predicted.variance)
    differences = {
        "ranks": frequencies - compute_rank_probabilities(means, sds**2, counts, set_size),
        "RTs": np.array(sampled_masses) - np.array(predicted_masses),
    }
    distances = {name: np.abs(difference).sum(axis=0) / 2 for name, difference in differences.items()}
    return pd.DataFrame(distances, list(SETTINGS))


@jax.jit
def _compute_priorities(displays: Displays, parameters: dict[str, Array]) -> Moments:
    observer = egs.Observer()
    priorities, _ = observer(build_fixed_context(observer, displays, parameters)).arrays
    return priorities


def compare_with_simulator(paradigm: str, noise: float, trials: int, seed: int) -> pd.DataFrame:
    """Compare the predicted ranks with the simulator's, at the priority noise `noise`.

    Returns:
        A row for each set size and, where the target's colour varies, for repeats and switches.
    """
    table = egs.simulate(paradigm, trials=trials, seed=seed, priority_noise=noise)
    parameters = {name: values[0] for name, values in table.attrs["parameters"].items()}
    displays, _ = egs.encode(table, history=())
    mean, variance = map(np.array, _compute_priorities(displays, parameters))
    counts = np.array(displays.trials.counts)
    is_switch = table["target_color"] != table["target_color"].shift().bfill()
    transitions = is_switch.map({False: "repeat", True: "switch"})
    rows = {}
    for (set_size, transition), cell in table.groupby(["set_size", transitions]):
        indices = cell.index.to_numpy()[:_MAX_PREDICTED_TRIALS]
        trial_probabilities = compute_rank_probabilities(
            mean[:, indices], variance[:, indices], counts[:, indices], displays.trials.max_set_size
        )
        probabilities = trial_probabilities.mean(axis=1)
        rows[paradigm, set_size, transition, noise] = {
            "total variation": compute_total_variation(cell["steps"].to_numpy(), probabilities),
            "simulated rank": cell["steps"].mean(),
            "predicted rank": probabilities @ np.arange(1, len(probabilities) + 1),
        }
    result = pd.DataFrame.from_dict(rows, orient="index")
    return result.rename_axis(["paradigm", "set size", "colour", "noise"])


def main() -> None:
    options = build_study_parser("rank_accuracy", __doc__, writes=False).parse_args()
    max_distances = {
        (kind_count, set_size): compare_with_brute_force(set_size, kind_count, 500_000, options.seed).max()
        for kind_count, set_size in product((1, 2, 3), SET_SIZES)
    }
    table = pd.DataFrame(max_distances).stack(0).rename_axis(index=["of", "kinds"], columns="set size")
    print("Total variation from 500,000 brute-force samples, at the worst setting")
    print(table.round(3).to_string())

    paradigms = ("feature-search", "conjunction-search", "priming-of-popout")
    simulator_tables = [
        compare_with_simulator(paradigm, noise, 100_000, options.seed)
        for paradigm, noise in product(paradigms, (0.0, 0.2, 1.0))
    ]
    print("\nAgainst 100,000 trials of the item-by-item simulator")
    print(pd.concat(simulator_tables).unstack().round(3).to_string())


if __name__ == "__main__":
    main()
