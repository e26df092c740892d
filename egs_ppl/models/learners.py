"""The learners, by name."""

from copy import copy
from uuid import uuid4

from egs_ppl.equations.learning.base import Learner
from egs_ppl.equations.learning.decaying import Decaying
from egs_ppl.equations.learning.exact import Exact
from egs_ppl.equations.learning.two_timescale import TwoTimescale
from egs_ppl.models.parameter_table import SHARED_PARAMETERS
from egs_ppl.utils.errors import InputError

LEARNERS: dict[str, Learner] = {
    "decaying": Decaying(),
    "exact": Exact(),
    "exact-independent": Exact(independent=True),
    "two-timescale": TwoTimescale(),
}


def add_learner(name: str, learner: Learner) -> None:
    """Make a learner available by name to `learn`, `simulate`, `fit` and `compare`.

    Registering a name again replaces its learner. Observers and fits that already exist keep the earlier one.

    Raises:
        InputError: If `name` is that of a built-in learner, or a parameter's name is already in use.
    """
    if name in LEARNERS and not LEARNERS[name].registration_id:
        raise InputError(f"{name} is one of the package's own learners; choose another name.")
    if reserved := sorted(learner.parameters.keys() & {*SHARED_PARAMETERS, "phi", "theta"}):
        raise InputError(
            f"The learner {name} declares {', '.join(reserved)}, which another part of the model uses. "
            "Rename it, or pass priors= to change its prior."
        )
    registered = copy(learner)
    object.__setattr__(registered, "registration_id", uuid4().hex)
    LEARNERS[name] = registered
