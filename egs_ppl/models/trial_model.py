"""The base class of the observer and its rivals, which share the hierarchy, history terms and sampler."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

import jax
import numpy as np
import pandas as pd
from jaxtyping import Array, Float, PyTree

from egs_ppl.core.displays import Displays
from egs_ppl.core.parameter import Parameter, ParameterSpecs, Values
from egs_ppl.core.priors import apply_formulas
from egs_ppl.core.structure import ModelStructure
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.equations.observation.response import Response
from egs_ppl.execution.selection import select_strategy
from egs_ppl.models.context import Context, Dataset


class Prediction(NamedTuple):
    """A model's last step, `response_fn(parameters, trials, *arrays)`, with its arguments.

    It is left unevaluated so that the execution strategy can fuse it with the likelihood and its gradient.
    """

    response_fn: Callable[..., Response]
    values: Values
    arrays: tuple[PyTree, ...] = ()
    quantities: Mapping[str, Array] = MappingProxyType({})
    """Intermediate results on each trial, for `Fit.trialwise`."""

    def map_responses[Result](
        self, context: Context, function: Callable[..., Result], *arrays: PyTree
    ) -> Result:
        """Apply `function(response, *arrays)` to all trials."""

        def compute(parameters: Values, trials: PyTree, own_arrays: tuple, *arrays: PyTree) -> Result:
            return function(self.response_fn(parameters, trials, *own_arrays), *arrays)

        return context.map_trials(compute, self.values, self.arrays, *arrays)

    def compute_log_likelihood(
        self, context: Context
    ) -> tuple[Float[Array, ""], Float[Array, " participants"]]:
        """Return the log likelihood of the observed trials, and each participant's part of it."""

        def compute_terms(*arguments: PyTree) -> Array:
            return self.response_fn(*arguments).compute_log_density()

        return context.sum_by_participant(compute_terms, self.values, *self.arrays)


@dataclass(frozen=True)
class TrialModel(ABC):
    """A `Model` that is written as functions of the trials. Its fields must be hashable."""

    predicts_errors: ClassVar[bool] = True
    uses_stimuli: ClassVar[bool] = False
    """Whether it runs on `Displays.stimuli` when `compute_inputs` returns None."""
    has_log_factors: ClassVar[bool] = False
    """Whether it calls `ParameterSource.add_log_factor`, so that draws from its prior need rejection."""

    @property
    @abstractmethod
    def name(self) -> str: ...

    @property
    @abstractmethod
    def description(self) -> str: ...

    @abstractmethod
    def get_parameters(self, structure: ModelStructure) -> dict[str, Parameter]:
        """Return the parameters that an experiment has, without the coefficients of formulas."""

    @abstractmethod
    def __call__(self, context: Context) -> Prediction:
        """Sample each parameter once from `context`, and compute each trial's response distribution."""

    def compute_inputs(self, displays: Displays, trials: pd.DataFrame) -> PyTree[np.ndarray]:
        """Precompute arrays whose last axis is the trials. The model finds them in `Trials.inputs`."""
        return None

    def needs_whole_sessions(self, structure: ModelStructure) -> bool:
        """Return whether it calls `Context.map_sessions` or `Context.scan_sessions`."""
        return False

    @property
    def is_reproducible(self) -> bool:
        return True

    @property
    def supports_laplace(self) -> bool:
        return True

    def build_encoder(
        self, trials: pd.DataFrame, options: Mapping[str, Any], held_out: np.ndarray | None = None
    ) -> Encoder:
        return Encoder(trials, held_out=held_out, **options)

    def configure(self, encoder: Encoder) -> Self:
        return self

    def reset(self) -> Self:
        return type(self)()

    def fits_answers(self, structure: ModelStructure) -> bool:
        return structure.has_errors

    def get_parameter_specs(self, structure: ModelStructure) -> ParameterSpecs:
        return apply_formulas(self.get_parameters(structure), structure)

    def to_json(self) -> dict[str, Any]:
        return {"rival": self.name}

    def encode(self, encoder: Encoder, new: pd.DataFrame | None = None) -> Displays:
        """Return host arrays in float32, with this model's inputs. `new` is as for `Encoder.encode`."""
        displays = encoder.encode(new)
        inputs = self.compute_inputs(displays, encoder.trials if new is None else new)
        stimuli = displays.stimuli if inputs is None and self.uses_stimuli else None
        displays = replace(displays, trials=replace(displays.trials, inputs=inputs), stimuli=stimuli)
        return jax.tree.map(lambda x: x.astype(np.float32) if x.dtype.kind == "f" else x, displays)

    def build_dataset(self, displays: Displays) -> Dataset:
        """Arrange the result of `encode` for the fastest strategy, and copy it to the device."""
        strategy = select_strategy(
            np.asarray(displays.participant),
            displays.participant_count,
            np.asarray(displays.trials.starts_session),
            self.needs_whole_sessions(displays.structure),
        )
        trials, participant = strategy.arrange((displays.trials, displays.participant))
        return jax.device_put(Dataset(replace(displays, trials=trials, participant=participant), strategy))
