"""Score the trained models on the test split: against baselines, across classes, and by drive."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from egs_ppl.images.labels import LabelledPhotographs
from egs_ppl.images.resampling import FeatureMap, ScalarMap
from inference.photographs.camvid import (
    CLASS_NUMBERS,
    FOLD_COUNT,
    SAMPLED_PIXEL_COUNT,
    ActivitySample,
    EncodedFrames,
    FoldIndices,
    SaliencyFunction,
    compute_rate_history,
    compute_sample_auc,
)
from inference.photographs.tables import format_aucs, print_table

_PENALTIES = 10.0 ** np.arange(6, 0, -1)


def compare_maps(
    train: EncodedFrames, test: EncodedFrames, folds: FoldIndices, generator: np.random.Generator
) -> None:
    """Print the AUC and the target's rank for the model and for each baseline."""
    rows: dict[str, list[str]] = defaultdict(list)
    columns = []
    for class_name in CLASS_NUMBERS:
        columns += [f"{class_name}: {measure}" for measure in ("AUC", "with unlabelled", "rank")]
        for map_name, compute_saliency in _build_maps(train, class_name, folds, generator).items():
            scores = test.score_maps(compute_saliency, class_name)
            all_pixel_scores = test.score_maps(compute_saliency, class_name, ignore_unlabelled=False)
            rows[map_name] += format_aucs([scores.pooled_auc, all_pixel_scores.pooled_auc])
            rows[map_name].append(f"{scores.median_rank:g}")
    print_table("map", columns, rows)


def compare_classes(train: EncodedFrames, test: EncodedFrames) -> None:
    """Print the scores of each class's model on both classes."""
    rows = defaultdict(list)
    for trained_class in CLASS_NUMBERS:
        model = train.train_model(trained_class)
        for scored_class in CLASS_NUMBERS:
            scores = test.score_model(model, scored_class)
            rows[trained_class].append(f"{scores.pooled_auc:.3f} (rank {scores.median_rank:g})")
    print_table("trained on", [f"finds {name}s" for name in CLASS_NUMBERS], rows)


def compare_drives(train: EncodedFrames, test: EncodedFrames, test_split: LabelledPhotographs) -> None:
    """Print the AUC for each video sequence of the test split."""
    drives = np.array([path.name.split("_")[0] for path in test_split.annotations])
    rows = {}
    for drive in np.unique(drives):
        frames = test[drives == drive]
        aucs = [frames.score_model(train.train_model(name), name).pooled_auc for name in CLASS_NUMBERS]
        rows[drive] = [str(len(frames)), *format_aucs(aucs)]
    print_table("drive", ["frames", *CLASS_NUMBERS], rows)


def _build_maps(
    train: EncodedFrames, class_name: str, folds: FoldIndices, generator: np.random.Generator
) -> dict[str, SaliencyFunction]:
    model = train.train_model(class_name)
    location_prior = train.estimate_location_prior(class_name)
    initial_rates = compute_rate_history(train.statistics_by_class[class_name])[0]
    return {
        "the model, features alone": model.compute_cell_log_odds,
        "the model, with its location prior": replace(model, prior=location_prior).compute_cell_log_odds,
        "logistic regression, same features": _tune_logistic_regression(train, class_name, folds, generator),
        "the location prior alone": lambda activity: logit(location_prior),
        "bottom-up: the model before any training": train.build_model(initial_rates).compute_cell_log_odds,
        "bottom-up: rarity of the features": lambda activity: ((activity - 0.5) ** 2).sum(axis=-1),
    }


def _tune_logistic_regression(
    train: EncodedFrames, class_name: str, folds: FoldIndices, generator: np.random.Generator
) -> SaliencyFunction:
    """Fit a logistic regression to the activity, with the penalty chosen by cross-validation over `folds`."""
    fold_samples = []
    for fold in range(FOLD_COUNT):
        training_sample = train[folds != fold].sample_activity(class_name, generator, ignore_unlabelled=False)
        validation_sample = train[folds == fold].sample_activity(class_name, generator)
        fold_samples.append((training_sample, validation_sample))

    def sum_validation_aucs(penalty: float) -> float:
        return sum(
            compute_sample_auc(_fit_logistic_regression(training_sample, penalty), validation_sample)
            for training_sample, validation_sample in fold_samples
        )

    penalty = max(_PENALTIES, key=sum_validation_aucs)
    print(f"Logistic regression for {class_name}s has alpha = {penalty:g}.")
    sample = train.sample_activity(class_name, generator, ignore_unlabelled=False)
    return _fit_logistic_regression(sample, penalty)


def _fit_logistic_regression(sample: ActivitySample, penalty: float) -> SaliencyFunction:
    classifier = make_pipeline(StandardScaler(), LogisticRegression(alpha=penalty, max_iter=500))
    classifier.fit(np.concatenate(sample), np.repeat([0, 1], SAMPLED_PIXEL_COUNT))

    def compute_log_odds(activity: FeatureMap) -> ScalarMap:
        return classifier.decision_function(np.concatenate(activity)).reshape(activity.shape[:2])

    return compute_log_odds
