"""A rival that a user writes as a NumPyro function of (trials, rt)."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpyro.primitives import Messenger

from egs_ppl.core.parameter import ParameterSpecs
from egs_ppl.core.structure import ModelStructure
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.experiments.sessions import sort_by_session
from egs_ppl.utils.errors import InputError

OBSERVED_SITES = ("rt", "correct")


@dataclass(frozen=True)
class UserModel:
    """A `Model`. The function receives the table without its answers and RTs, sorted by session."""

    function: Callable[..., None]

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", "function")

    @property
    def description(self) -> str:
        return f"the NumPyro function {self.name}"

    @property
    def predicts_errors(self) -> bool:
        return "correct" in inspect.signature(self.function).parameters

    @property
    def is_reproducible(self) -> bool:
        return False

    @property
    def supports_laplace(self) -> bool:
        return False

    def build_encoder(
        self, trials: pd.DataFrame, options: Mapping[str, Any], held_out: np.ndarray | None = None
    ) -> Encoder:
        """The function defines its own terms, so `options` do not apply."""
        return Encoder(trials, history=(), held_out=held_out)

    def configure(self, encoder: Encoder) -> Self:
        return self

    def reset(self) -> Self:
        return self

    def fits_answers(self, structure: ModelStructure) -> bool:
        return self.predicts_errors

    def get_parameter_specs(self, structure: ModelStructure) -> ParameterSpecs:
        return ParameterSpecs()

    def to_json(self) -> dict[str, Any]:
        raise InputError(f"A file cannot hold {self.description}. Use fit.tree.to_netcdf for its draws.")

    def bind(self, trials: pd.DataFrame, observed_mask: np.ndarray | None) -> Callable[[], None]:
        """Return a NumPyro model without arguments. It observes the rows of `observed_mask`, if any."""
        ordered = sort_by_session(trials)
        model = partial(self.function, ordered.drop(columns=list(OBSERVED_SITES)).reset_index(drop=True))
        if observed_mask is None:
            return partial(model, None, **({"correct": None} if self.predicts_errors else {}))
        mask = observed_mask[ordered.index]
        rt = np.where(mask, ordered["rt"], ordered["rt"][mask].median())
        answers = {"correct": ordered["correct"].to_numpy(int)} if self.predicts_errors else {}
        return _MaskObservations(partial(model, rt, **answers), mask, rt, self.name)


class _MaskObservations(Messenger):
    """Masks only the observed sites, and checks that the RTs are observed in the units of the comparison."""

    def __init__(self, model: Callable[[], None], mask: np.ndarray, rt: np.ndarray, name: str) -> None:
        super().__init__(model)
        self._mask = mask
        self._rt = rt
        self._name = name
        self._has_observed_rt = False

    def process_message(self, message: dict[str, Any]) -> None:
        if message["type"] == "sample" and message["name"] in OBSERVED_SITES:
            message["fn"] = message["fn"].mask(self._mask)
            self._has_observed_rt |= message["name"] == "rt" and message["value"] is self._rt

    def __call__(self, *arguments: Any, **keywords: Any) -> None:
        super().__call__(*arguments, **keywords)
        if not self._has_observed_rt:
            raise InputError(f'{self._name} must observe rt as it is given, in ms, at a site named "rt".')
