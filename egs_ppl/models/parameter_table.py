"""A read-only index of the observer's parameters, for simulating and for checking names. No fit reads it."""

from collections.abc import Mapping
from types import MappingProxyType

from egs_ppl.core.parameter import Parameter
from egs_ppl.core.priors import get_default_values
from egs_ppl.equations.attention.stopping import STOPPING_PARAMETERS
from egs_ppl.equations.learning.base import Learner
from egs_ppl.equations.learning.locations import LOCATION_PARAMETERS
from egs_ppl.equations.observation.answers import ANSWER_PARAMETERS
from egs_ppl.equations.observation.history import HISTORY_PARAMETERS, SESSION_PACE
from egs_ppl.equations.observation.response_time import LAPSE
from egs_ppl.equations.observation.timing import TIMING_PARAMETERS
from egs_ppl.models.selection_rules import SELECTION_RULES

_COMPONENTS = (
    *(rule.parameters for rule in SELECTION_RULES.values()),
    TIMING_PARAMETERS,
    STOPPING_PARAMETERS,
    ANSWER_PARAMETERS,
    LOCATION_PARAMETERS,
    *HISTORY_PARAMETERS.values(),
    {"lapse": LAPSE, "session_pace": SESSION_PACE},
)

SHARED_PARAMETERS: Mapping[str, Parameter] = MappingProxyType(
    {name: parameter for component in _COMPONENTS for name, parameter in component.items()}
)
"""Those of every component except the learner."""

DEFAULTS = MappingProxyType(get_default_values({**Learner.parameters, **SHARED_PARAMETERS}))
"""The simulation values of the talk's observer."""
