"""Compare the training settings by cross-validation on the training split."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from egs_ppl import images
from egs_ppl.images.feature_learning import learn_front_end
from egs_ppl.images.features import AffineMap, FrontEnd, build_pyramid, compute_responses
from egs_ppl.images.labels import LabelledPhotographs
from inference.photographs.camvid import (
    CLASS_NUMBERS,
    FOLD_COUNT,
    EncodedFrames,
    assign_folds,
    select_photographs,
)
from inference.photographs.tables import format_aucs, print_table

_DEFAULT_SETTING = "the defaults"
_CHANGE_PROBABILITIES = (0, 0.01, 0.1, 0.3)


def compare_settings(split: LabelledPhotographs, seed: int) -> None:
    """Print each setting's mean AUC. A fold is scored by a front end and a model trained on the others."""
    folds = assign_folds(split)
    aucs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for fold in range(FOLD_COUNT):
        is_held_out = folds == fold
        training_paths = list(select_photographs(split, ~is_held_out).annotations)
        for front_end_setting, front_end in _learn_front_ends(training_paths, seed).items():
            frames = EncodedFrames.from_split(split, front_end)
            train = frames[~is_held_out]
            held_out = frames[is_held_out]
            for class_name in CLASS_NUMBERS:
                models = {front_end_setting: train.train_model(class_name)}
                if front_end_setting == _DEFAULT_SETTING:
                    models |= _train_learner_variants(train, class_name)
                for setting, model in models.items():
                    aucs[setting][class_name].append(held_out.score_model(model, class_name).pooled_auc)
    rows = {
        setting: format_aucs(float(np.mean(fold_aucs)) for fold_aucs in aucs_by_class.values())
        for setting, aucs_by_class in aucs.items()
    }
    print_table("setting", list(CLASS_NUMBERS), rows)


def _learn_front_ends(paths: list[Path], seed: int) -> dict[str, FrontEnd]:
    default_front_end = learn_front_end(paths, seed=seed)
    return {
        _DEFAULT_SETTING: default_front_end,
        "`--features pca`": learn_front_end(paths, method="pca", seed=seed),
        "`--filters 16`": learn_front_end(paths, filter_count=16, seed=seed),
        "`--filters 48`": learn_front_end(paths, filter_count=48, seed=seed),
        "`--pixels 43200`": learn_front_end(paths, working_area=43_200, seed=seed),
        "no whitening": _remove_whitening(default_front_end, paths),
    }


def _train_learner_variants(train: EncodedFrames, class_name: str) -> dict[str, images.ImageModel]:
    models = {
        f"`--lambda {change_probability:g}`": train.train_model(class_name, change_probability)
        for change_probability in _CHANGE_PROBABILITIES
    }
    location_prior = train.estimate_location_prior(class_name)
    models["`--location-prior`"] = replace(train.train_model(class_name), prior=location_prior)
    return models


def _remove_whitening(front_end: FrontEnd, paths: list[Path]) -> FrontEnd:
    """Replace the whitening by a standardisation of each channel."""
    responses = []
    for path in paths:
        pyramid = build_pyramid(images.read_photograph(path), front_end.working_area)
        responses.append(compute_responses(pyramid, front_end.filter_banks))
    sd = np.std(responses, axis=(0, 1, 2), dtype=float)
    standardization = AffineMap(front_end.whitening.mean, np.diag(1 / sd).astype(np.float32))
    return replace(front_end, whitening=standardization)
