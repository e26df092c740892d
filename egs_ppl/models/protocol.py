"""The interface that fits and comparisons need of a model: the observer, a rival or a user's function."""

from collections.abc import Hashable, Mapping
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from egs_ppl.core.parameter import ParameterSpecs
from egs_ppl.core.structure import ModelStructure
from egs_ppl.encoding.encoder import Encoder


class Model(Hashable, Protocol):
    """A model is immutable, and is a static argument of `jax.jit`."""

    @property
    def name(self) -> str: ...

    @property
    def description(self) -> str:
        """A noun phrase for reports."""
        ...

    @property
    def predicts_errors(self) -> bool:
        """Whether it can model the answers."""
        ...

    @property
    def is_reproducible(self) -> bool:
        """Whether its fields determine its results. A user's code can change while its name does not."""
        ...

    @property
    def supports_laplace(self) -> bool:
        """Whether it can be fitted by the Laplace approximation."""
        ...

    def build_encoder(
        self, trials: pd.DataFrame, options: Mapping[str, Any], held_out: np.ndarray | None = None
    ) -> Encoder:
        """`options` has any of `formulas`, `history` and `errors`."""
        ...

    def configure(self, encoder: Encoder) -> Self:
        """Return the model for these trials. Raises `InputError` if it does not apply to them."""
        ...

    def reset(self) -> Self:
        """Return the model without the settings that a fit determined."""
        ...

    def fits_answers(self, structure: ModelStructure) -> bool:
        """Return whether its likelihood includes the answers."""
        ...

    def get_parameter_specs(self, structure: ModelStructure) -> ParameterSpecs:
        """Return the parameters that users can give priors and formulas."""
        ...

    def to_json(self) -> dict[str, Any]:
        """Return the entries that identify it in a saved fit. Raises `InputError` if it cannot be saved."""
        ...
