"""Experience-Guided Search: front end, learner, saliency, selection and response."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import partial
from math import inf
from typing import Any, Self

import numpy as np
import pandas as pd

from egs_ppl.core.displays import Displays, Trials
from egs_ppl.core.parameter import Parameter, Parameters, Values
from egs_ppl.core.structure import ModelStructure
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.equations.attention.saliency import SALIENCY_FORMS
from egs_ppl.equations.learning.base import Learner, LinearLearner, Rates
from egs_ppl.equations.learning.exact import Exact
from egs_ppl.models.context import Context
from egs_ppl.models.learners import LEARNERS
from egs_ppl.models.learning import Learning
from egs_ppl.models.percept import FRONT_ENDS, FrontEnd, Percept
from egs_ppl.models.race import RaceSearch
from egs_ppl.models.reparameterization import sample_learner_parameters
from egs_ppl.models.search import Described, Search
from egs_ppl.models.selection_rules import SELECTION_RULES
from egs_ppl.models.threshold_search import ThresholdSearch
from egs_ppl.models.trial_model import Prediction, TrialModel
from egs_ppl.utils.errors import InputError, get_option, validate_integer

SEARCHES: dict[str, Search] = {name: ThresholdSearch(rule) for name, rule in SELECTION_RULES.items()}
SEARCHES["race"] = RaceSearch()


@dataclass(frozen=True)
class Registration:
    """A learner under its name. Equality ignores the object, whose fields need not be hashable."""

    name: str
    identifier: str
    learner: Learner = field(compare=False)


@dataclass(frozen=True)
class Observer(TrialModel):
    """One version of the model. Simulating and fitting share this specification.

    Attributes:
        learner: "decaying", "two-timescale", "exact", "exact-independent", or a name from `add_learner`.
            By default "two-timescale" for the race, and otherwise "decaying".
        selection: "rank", "accumulator" or "race".
        saliency: "gaussian", "binomial" or "linear".
        evidence_per_item: The number of observations that one item counts as.
        components: The number that an exact learner keeps. By default, as many as the tolerance needs.
        front_end: "fixed" or "fitted". By default "fitted" for the race, and otherwise "fixed".
    """

    uses_stimuli = True

    learner: str = ""
    selection: str = "rank"
    saliency: str = "gaussian"
    evidence_per_item: float = 1.0
    components: int | None = None
    front_end: str = field(default="", kw_only=True)
    registration: Registration | None = field(default=None, kw_only=True, repr=False)
    """What the name `learner` referred to when this observer was created. It is filled in automatically."""

    def __post_init__(self) -> None:
        search = get_option(SEARCHES, self.selection, "selection")
        object.__setattr__(self, "learner", self.learner or search.default_learner)
        object.__setattr__(self, "front_end", self.front_end or search.default_front_end)
        get_option(FRONT_ENDS, self.front_end, "front end")
        if self.registration is None or self.registration.name != self.learner:
            learner = get_option(LEARNERS, self.learner, "learner")
            object.__setattr__(
                self, "registration", Registration(self.learner, learner.registration_id, learner)
            )
        get_option(SALIENCY_FORMS, self.saliency, "saliency")
        if not 0 < self.evidence_per_item < inf:
            raise InputError(f"evidence_per_item must be above 0, not {self.evidence_per_item}.")
        if self.components is not None:
            validate_integer("components", self.components, 4)
            if not self.is_exact:
                raise InputError(f"components applies to the exact learners, not to {self.learner}.")

    def __call__(self, context: Context) -> Prediction:
        return self.search(
            context, partial(self._map_gains, context) if context.structure.is_guided else None
        )

    @property
    def name(self) -> str:
        name = f"{self.learner}-{self.saliency}-{self.selection}"
        return name if self.front_end == self.search.default_front_end else f"{name}-{self.front_end}"

    @property
    def description(self) -> str:
        description = (
            f"Mozer's Experience-Guided Search with the {self.learner} learner, {self.saliency} saliency "
            f"and the {self.selection} rule"
        )
        if self.front_end == "fitted":
            description += ", on a fitted front end"
        if self.evidence_per_item != 1:
            description += f", counting an item as {self.evidence_per_item:g} observations"
        return description

    @property
    def is_reproducible(self) -> bool:
        return not self.get_learner().registration_id

    @property
    def supports_laplace(self) -> bool:
        return not self.is_exact

    @property
    def is_exact(self) -> bool:
        return isinstance(self.get_learner(), Exact)

    @property
    def needs_design(self) -> bool:
        return self.search.needs_design or self.perception.is_fitted

    @property
    def search(self) -> Search:
        return SEARCHES[self.selection]

    @property
    def perception(self) -> FrontEnd:
        return FrontEnd(FRONT_ENDS[self.front_end], self.search.get_percept_fn())

    @property
    def learning(self) -> Learning:
        return Learning(
            self.get_learner(), self.evidence_per_item, selects_components=self.components is None
        )

    def get_learner(self) -> Learner:
        """Return the learner, with this observer's number of components."""
        assert self.registration is not None
        learner = self.registration.learner
        if isinstance(learner, Exact) and self.components:
            return replace(learner, components=self.components)
        return learner

    def build_encoder(
        self, trials: pd.DataFrame, options: Mapping[str, Any], held_out: np.ndarray | None = None
    ) -> Encoder:
        return Encoder(trials, held_out=held_out, describes_displays=self.needs_design, **options)

    def get_parameters(self, structure: ModelStructure) -> dict[str, Parameter]:
        parameters = self.search.get_parameters(structure, self.get_learner().parameters)
        return parameters | self.perception.get_parameters(structure)

    def compute_inputs(self, displays: Displays, trials: pd.DataFrame) -> Percept | None:
        return self.perception.precompute(displays)

    def needs_whole_sessions(self, structure: ModelStructure) -> bool:
        return structure.is_guided and not isinstance(self.get_learner(), LinearLearner)

    def reset(self) -> Self:
        return replace(self, components=None)

    def to_json(self) -> dict[str, Any]:
        return {"observer": {x.name: getattr(self, x.name) for x in fields(self) if x.name != "registration"}}

    def _map_gains(self, context: Context, gain_fn: Callable[..., Described], values: Values) -> Described:
        def compute(parameters: Parameters, trials: Trials, percept: Percept, rates: Rates) -> Described:
            gains = SALIENCY_FORMS[self.saliency](rates)
            result, quantities = gain_fn(parameters, trials, percept, gains)
            return result, quantities | {
                "gain": gains.linear,
                "target_rate": rates[1],
                "distractor_rate": rates[0],
            }

        learner_values = sample_learner_parameters(context, self.get_learner().parameters)
        return self.learning.map_rates(
            context, compute, {**learner_values, **values}, self.perception(context)
        )
