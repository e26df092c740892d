"""A whole model must have the same likelihood and gradient in `RowScanStrategy` as in `BatchStrategy`."""

from dataclasses import replace
from functools import partial

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import egs_ppl as egs
from egs_ppl.core.prior_spec import get_median
from egs_ppl.core.priors import resolve_priors
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.execution.batch import BatchStrategy
from egs_ppl.execution.compilation import compile_function
from egs_ppl.execution.row_scan import RowScanStrategy
from egs_ppl.fitting.evaluation import DrawSource
from egs_ppl.models.context import Context, Dataset
from tests.compilation import jit_unoptimized

pytestmark = pytest.mark.usefixtures("unoptimized")
SESSION_LENGTHS = (150, 37, 1, 90)


def create_trials(paradigm, is_detection):
    """Three participants, of whom the first has a second session of one trial. Some RTs are missing."""
    trials = egs.simulate(paradigm, trials=sum(SESSION_LENGTHS))
    generator = np.random.default_rng(0)
    is_absent = is_detection & (trials.index % 3 == 0)
    return trials.assign(
        participant=np.repeat(["a", "b", "a", "c"], SESSION_LENGTHS),
        session=np.repeat([1, 1, 2, 1], SESSION_LENGTHS),
        target_present=~is_absent,
        set_size=trials["set_size"] - is_absent,
        target_location=generator.integers(5, size=len(trials)),
        response=generator.integers(2, size=len(trials)),
        rt=trials["rt"].where(trials.index % 11 > 0),
    )


def build_draw(specs):
    """Return the prior medians, with a different value for each participant."""
    draw = {name: np.float64(get_median(prior)) for name, prior in resolve_priors(specs).items()}
    return draw | {f"{name}_participant": (draw[name] + 0.01) * np.array([0.9, 1.02, 1.1]) for name in specs}


def compute_log_likelihood(observer, dataset, draw, responses):
    """Run the model with the front end inside it, on the channel responses `responses`."""
    displays = replace(dataset.displays, stimuli=replace(dataset.displays.stimuli, responses=responses))
    specs = observer.get_parameter_specs(displays.structure)
    source = DrawSource(specs, resolve_priors(specs), displays, draw, jax.random.key(0))
    context = Context(dataset._replace(displays=displays), source)
    prediction = observer(context)
    total, by_participant = prediction.compute_log_likelihood(context)
    if isinstance(dataset.strategy, RowScanStrategy):
        return total, by_participant
    return total, prediction.map_responses(context, lambda x: sum(x.compute_log_densities().values()))


@pytest.mark.parametrize(
    ("paradigm", "is_detection", "learner", "formulas"),
    [
        ("priming-of-popout", False, "two-timescale", "change_probability ~ target_color"),
        pytest.param("conjunction-search", True, "decaying", (), marks=pytest.mark.slow),
    ],
)
def test_log_likelihood_and_gradient_match_the_batch_strategy_and_finite_differences(
    paradigm, is_detection, learner, formulas, float64
):
    observer = egs.Observer(learner)
    displays = Encoder(egs.read_trials(create_trials(paradigm, is_detection)), formulas).encode()
    draw = build_draw(observer.get_parameter_specs(displays.structure))
    generator = np.random.default_rng(0)
    # Contrast is not differentiable where two kinds have equal responses.
    responses = 0.8 * displays.stimuli.responses + generator.uniform(
        0.05, 0.15, displays.stimuli.responses.shape
    )
    differentiate = jax.value_and_grad(partial(compute_log_likelihood, observer), (1, 2), has_aux=True)

    batch_dataset = Dataset(displays, BatchStrategy(displays.participant, displays.participant_count))
    (expected_total, by_trial), expected_gradient = jit_unoptimized(differentiate)(
        batch_dataset, draw, responses
    )
    row_dataset = observer.build_dataset(displays)
    assert isinstance(row_dataset.strategy, RowScanStrategy)
    evaluate_rows = partial(compile_function(differentiate, 0), row_dataset, draw)
    (total, by_participant), gradient = jax.device_get(evaluate_rows(responses))
    assert_allclose(total, expected_total, rtol=1e-10)
    assert_allclose(by_participant, np.bincount(displays.participant, by_trial), rtol=1e-8)
    jax.tree.map(partial(assert_allclose, rtol=1e-8, atol=1e-9), gradient, expected_gradient)

    for direction in generator.normal(size=(3, *responses.shape)):
        above, below = (float(evaluate_rows(responses + step * direction)[0][0]) for step in (1e-6, -1e-6))
        assert abs(above - below) > 1e-8
        assert_allclose((gradient[1] * direction).sum(), (above - below) / 2e-6, rtol=1e-4)
