"""Resolve the names of models, and give each the options that apply to it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from egs_ppl.core.prior_spec import PriorLike
from egs_ppl.encoding.encoder import Encoder
from egs_ppl.encoding.similarity import find_varying_pairs
from egs_ppl.fitting.config import FitConfig
from egs_ppl.models.observer import Observer
from egs_ppl.models.protocol import Model
from egs_ppl.models.rivals import RIVALS
from egs_ppl.models.trial_model import TrialModel
from egs_ppl.models.user_model import UserModel
from egs_ppl.utils.errors import InputError, get_option

VARIANTS = {
    "decaying": Observer(),
    "race": Observer(selection="race"),
    "exact": Observer("exact"),
    "two-timescale": Observer("two-timescale"),
    "accumulator": Observer(selection="accumulator"),
    "two-timescale-accumulator": Observer("two-timescale", "accumulator"),
    "binomial-saliency": Observer(saliency="binomial"),
    "linear-saliency": Observer(saliency="linear"),
}
MAX_MODEL_COUNT = 24

type ModelLike = str | Observer | Callable[..., None]
type Models = str | Iterable[ModelLike] | Mapping[str, ModelLike]


def select_default_models(trials: pd.DataFrame) -> list[str]:
    """Return models of priming where features vary between trials, and otherwise models of search."""
    encoder = Encoder(trials, history=())
    structure = encoder.structure
    if find_varying_pairs(encoder.trials) and not (structure.is_blocked and structure.is_detection):
        # The two selection rules differ mainly in how RT depends on set size.
        rules = ["accumulator"] if trials["set_size"].nunique() > 1 else []
        return ["decaying", "two-timescale", *rules, "no-history", "one-back", "leaky-regression"]
    guided = ["guided-search"] if structure.is_guided else []
    return ["decaying", "no-history", *guided, "competitive-guided-search"]


def build_configs(
    trials: pd.DataFrame,
    models: Models,
    formulas: str | Iterable[str] = (),
    history: Iterable[str] | None = None,
    errors: bool | None = None,
    priors: Mapping[str, PriorLike] | None = None,
    **sampling: Any,
) -> dict[str, FitConfig]:
    """Return a validated configuration for each model, with the formulas and priors whose parameters it has.

    Raises:
        InputError: If a model does not apply to the trials, or a formula or prior applies to no model.
    """
    resolved = _resolve_models(models)
    priors = priors or {}
    encoder = Encoder(trials, formulas, history, errors)
    unused = {*(formula.text for formula in encoder.formulas), *priors}
    configs = {}
    for name, model in resolved.items():
        options = {"history": encoder.options["history"], "errors": errors if model.predicts_errors else None}
        available = FitConfig(model, options).build_setup(trials).priors
        options["formulas"] = [formula.text for formula in encoder.formulas if formula.parameter in available]
        if options["formulas"]:
            available = FitConfig(model, options).build_setup(trials).priors
        model_priors = {
            key: prior
            for key, prior in priors.items()
            if ("prior_bias" if key in ("phi", "theta") else key) in available
        }
        config = FitConfig(model, options, model_priors, **sampling)
        configs[name] = replace(config, priors=config.build_setup(trials).priors)
        unused -= {*options["formulas"], *model_priors}
    if unused:
        raise InputError(f"None of these models has the parameter of: {', '.join(sorted(unused))}.")
    return configs


def _resolve_models(models: Models) -> dict[str, Model]:
    if isinstance(models, str):
        models = models.replace(",", " ").split()
    pairs = list(models.items()) if isinstance(models, Mapping) else [(_get_name(x), x) for x in models]
    if not 1 <= len(pairs) <= MAX_MODEL_COUNT:
        raise InputError(f"Name from 1 to {MAX_MODEL_COUNT} models, not {len(pairs)}.")
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"A model is named twice among: {', '.join(name for name, _ in pairs)}.")
    return {name: _resolve_model(model) for name, model in pairs}


def _get_name(model: ModelLike) -> str:
    return model.strip().lower().replace("_", "-") if isinstance(model, str) else _resolve_model(model).name


def _resolve_model(model: ModelLike) -> Model:
    if isinstance(model, str):
        return get_option({**VARIANTS, **RIVALS}, _get_name(model), "model")
    if isinstance(model, TrialModel):
        return model
    if not callable(model):
        raise InputError(f"A model is a name, an Observer or a NumPyro function, not {model!r}.")
    return UserModel(model)
