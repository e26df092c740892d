"""The cost of one gradient of the posterior, under each execution strategy. Run it on idle cores."""

import argparse
import timeit
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
from jaxtyping import Array

import egs_ppl as egs
from egs_ppl.execution.batch import BatchStrategy
from egs_ppl.execution.compilation import compile_function
from egs_ppl.fitting.config import FitConfig, build_problem
from egs_ppl.fitting.posterior import Posterior
from egs_ppl.mcmc.target import Position
from egs_ppl.models.context import Dataset
from inference.common import DATA_SETS, load_data_set

_COLORS = np.array(["red", "green", "blue", "yellow"])
_CALL_COUNT = 5


class GradientCost(NamedTuple):
    ms: float
    mb: float
    """Of the data and of the gradient's working memory."""


def measure_gradient(
    trials: pd.DataFrame, observer: egs.Observer = egs.Observer(), uses_whole_arrays: bool = False
) -> GradientCost:
    """Time the gradient at the sampler's initial position, by default under the strategy that a fit uses."""
    setup = FitConfig(observer).build_setup(egs.read_trials(trials))
    with jax.enable_x64(True):
        posterior, problem = build_problem(setup)
        dataset = problem.data
        if uses_whole_arrays:
            displays = observer.encode(setup.encoder)
            dataset = Dataset(displays, BatchStrategy(displays.participant, displays.participant_count))
        arguments = jax.device_put((problem.initialization.position, dataset))
        gradient = compile_function(_compute_gradient).lower(posterior, *arguments).compile()  # type: ignore[attr-defined]
        seconds = timeit.repeat(
            lambda: jax.block_until_ready(gradient(*arguments)), number=_CALL_COUNT, repeat=7
        )
    memory = gradient.memory_analysis()
    byte_count = memory.temp_size_in_bytes + memory.argument_size_in_bytes
    return GradientCost(1000 * float(np.median(seconds)) / _CALL_COUNT, byte_count / 1e6)


def build_search_trials(
    participant_count: int, trial_count: int, set_size: int = 4, kind_count: int = 1
) -> pd.DataFrame:
    """Return simulated search in which colours swap roles. With several kinds, half have no target."""
    generator = np.random.default_rng(0)
    row_count = participant_count * trial_count
    colors = generator.permuted(np.tile(_COLORS[: kind_count + 1], (row_count, 1)), axis=1)
    items = ["target", "distractor", *(f"distractor{kind}" for kind in range(2, kind_count + 1))]
    return pd.DataFrame(colors, columns=[f"{item}_color" for item in items]).assign(
        participant=np.arange(row_count) // trial_count,
        trial=np.arange(row_count) % trial_count,
        set_size=set_size,
        target_present=generator.random(row_count) < (1 if kind_count == 1 else 0.5),
        response=generator.integers(2, size=row_count),
        rt=400 + generator.gamma(3, 80, row_count),
    )


def _compute_gradient(posterior: Posterior, position: Position, dataset: Dataset) -> tuple[Array, Position]:
    return jax.value_and_grad(lambda x: posterior.evaluate(x, dataset).log_density)(position)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gradients", description=__doc__)
    default = ["gokce2014", "wolfe2010_conjunction", "chetverikov2016"]
    parser.add_argument("--only", choices=DATA_SETS, nargs="+", default=default)
    print(
        "| data | rows, ms | whole arrays, ms | ratio | race in rows, ms |\n| --- | --- | --- | --- | --- |"
    )
    for name in parser.parse_args().only:
        trials = load_data_set(name)
        rows = measure_gradient(trials).ms
        whole = measure_gradient(trials, uses_whole_arrays=True).ms
        race = measure_gradient(trials, egs.Observer(selection="race")).ms
        print(f"| `{name}` | {rows:.1f} | {whole:.1f} | {whole / rows:.1f} | {race:.1f} |", flush=True)


if __name__ == "__main__":
    main()
