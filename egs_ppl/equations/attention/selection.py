"""The interface of a selection rule, which converts priorities to steps: RT = mu0 + mu1 steps."""

from abc import ABC, abstractmethod
from typing import ClassVar

from jaxtyping import Array, Bool, Float

from egs_ppl.core.displays import ByKind
from egs_ppl.core.parameter import Parameter, Parameters
from egs_ppl.core.search import StepDistribution
from egs_ppl.equations.attention.saliency import Moments


class SelectionRule(ABC):
    """Where no feature guides the search, `parameters` are not fitted and the methods do not receive them."""

    parameters: ClassVar[dict[str, Parameter]]
    inspects_items: ClassVar[bool]
    """Whether it takes items one at a time, so that a learner can be limited to those inspected."""

    @abstractmethod
    def compute_step_distribution(
        self,
        priorities: Moments,
        counts: ByKind,
        threshold: Float[Array, " trials"] | None,
        max_set_size: int,
        parameters: Parameters,
    ) -> StepDistribution:
        """For the likelihood. `threshold` is the priority below which the search stops, if it ever does."""

    @abstractmethod
    def compute_mean_steps(
        self, priorities: Moments, counts: ByKind, parameters: Parameters
    ) -> Float[Array, " trials"]:
        """Return the mean steps to reach kind 0, if the search never stops early."""

    @abstractmethod
    def count_steps(
        self,
        priority: Float[Array, "items *trials"],
        is_shown: Bool[Array, "items *trials"],
        parameters: Parameters,
    ) -> Float[Array, "*trials"]:
        """For the simulator: the steps to reach item 0, given the priority of each item."""
