"""Run a model at given parameter values, which all participants share."""

from collections.abc import Mapping

import jax.numpy as jnp
from jaxtyping import Array

from egs_ppl.core.displays import Displays
from egs_ppl.core.hierarchy import FixedSource
from egs_ppl.execution.batch import BatchStrategy
from egs_ppl.models.context import Context, Dataset
from egs_ppl.models.trial_model import TrialModel


def build_fixed_context(
    model: TrialModel, displays: Displays, values: Mapping[str, Array | float]
) -> Context:
    """Return the context in which to call `model`.

    Args:
        model: The observer or a rival.
        displays: From `egs.encode` or `model.encode`, without formulas.
        values: Scalars, which JAX may be tracing. A parameter that is omitted has its default for simulating.
    """
    specs = model.get_parameter_specs(displays.structure)
    all_values = {name: jnp.asarray(values.get(name, spec.default), float) for name, spec in specs.items()}
    strategy = BatchStrategy(displays.participant, displays.participant_count)
    return Context(Dataset(displays, strategy), FixedSource(specs, displays, all_values))
