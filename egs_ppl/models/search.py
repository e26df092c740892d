"""The interface of the observer's stages after the learner: priority, selection and the response."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar

from jaxtyping import Array, PyTree

from egs_ppl.core.displays import Stimuli, Trials
from egs_ppl.core.parameter import Parameter, Parameters, Values
from egs_ppl.core.structure import ModelStructure
from egs_ppl.equations.attention.saliency import Gains
from egs_ppl.models.context import Context
from egs_ppl.models.percept import Percept, compute_percept
from egs_ppl.models.trial_model import Prediction

type Described = tuple[PyTree, dict[str, Array]]
"""A result, and quantities for `Prediction.quantities`."""

type GainMap = Callable[[Callable[[Parameters, Trials, Percept, Gains], Described], Values], Described]
"""Runs the front end and the learner, and applies a function, with further values, to each trial's gains."""


class Search(ABC):
    default_learner: ClassVar[str] = "decaying"
    default_front_end: ClassVar[str] = "fixed"
    needs_design: ClassVar[bool] = False
    """Whether it uses `ModelStructure.design`."""

    def get_percept_fn(self) -> Callable[[Stimuli, Values], Percept]:
        """Return the function that converts the channels' responses to activity, for each display."""
        return compute_percept

    @abstractmethod
    def get_parameters(
        self, structure: ModelStructure, learner: Mapping[str, Parameter]
    ) -> dict[str, Parameter]:
        """Return its parameters, after those of the `learner` with the defaults that suit it."""

    @abstractmethod
    def __call__(self, context: Context, map_gains: GainMap | None) -> Prediction:
        """`map_gains` is None if no feature guides the search."""
