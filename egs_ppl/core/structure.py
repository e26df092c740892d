"""The static properties of an experiment that determine which terms its model has."""

from dataclasses import dataclass
from typing import NamedTuple

from egs_ppl.core.items import DisplayDesign

MAX_SMALL_SET_SIZE = 6


class Effect(NamedTuple):
    """The coefficient of one column of a formula, on its parameter's unbounded scale."""

    parameter: str
    column: str
    span: float
    """A large change in the column: 1 for an indicator, and otherwise two SDs."""
    varies_by_participant: bool
    """Whether participants differ in the coefficient."""

    @property
    def name(self) -> str:
        return f"{self.parameter}({self.column})"


@dataclass(frozen=True)
class ModelStructure:
    """A static argument of `jax.jit`: experiments with equal structures can share a compilation."""

    is_guided: bool = True
    """Whether any feature distinguishes a target from a distractor."""
    is_blocked: bool = False
    """Whether the target rarely changes. The data then cannot separate participants' learners."""
    has_large_displays: bool = False
    """Whether any display has more than `MAX_SMALL_SET_SIZE` items."""
    is_detection: bool = False
    """Whether the target can be absent, so that a search needs a stopping rule."""
    has_errors: bool = False
    """Whether the answer is modelled together with its RT."""
    is_truncated: tuple[bool, bool] = (True, True)
    """Whether the lower and the upper RT limit are close enough to the RTs to affect the density."""
    history: tuple[str, ...] = ()
    """The history terms in use: any of "location", "response", "practice" and "session"."""
    session_count: int = 1
    """The number of a participant's sessions that have their own pace."""
    effects: tuple[Effect, ...] = ()
    varying_parameters: tuple[str, ...] = ()
    """Parameters that a formula allows to vary between participants, whatever their default."""

    design: DisplayDesign | None = None
    """None unless the model needs it, so that more experiments share a compilation."""

    @property
    def negative_answer_cost(self) -> str:
        """The name of the parameter that is added to `mu0` when the answer is "no"."""
        return "absent_cost" if self.is_detection else "error_cost"

    def get_design(self) -> DisplayDesign:
        """Return `design`, or that of displays which inform no optional parameter."""
        return self.design or DisplayDesign()

    def get_effects(self, parameter: str) -> dict[int, Effect]:
        """Return the effects on a parameter, by the index of their covariate."""
        return {index: effect for index, effect in enumerate(self.effects) if effect.parameter == parameter}
