"""The test AUC as a function of the number of training photographs."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
from jaxtyping import Float

from egs_ppl.images.feature_learning import learn_front_end
from egs_ppl.images.labels import LabelledPhotographs
from egs_ppl.images.training import ClassStatistics
from inference.photographs.camvid import (
    CLASS_NUMBERS,
    ActivitySample,
    EncodedFrames,
    compute_rate_history,
    compute_sample_auc,
    select_photographs,
)
from inference.photographs.tables import format_aucs, print_table

PHOTOGRAPH_COUNTS = (1, 2, 4, 8, 16, 32, 64, 123)

_CHANGE_PROBABILITIES = (0.001, 0.01, 0.03, 0.1, 0.3)
_PERMUTATION_COUNT = 10
_SUBSET_SIZES = (4, 16, 64)
_SUBSETS_PER_SIZE = 3


def compute_learning_curves(
    train: EncodedFrames, test_samples: Mapping[str, ActivitySample], generator: np.random.Generator
) -> dict[str, Float[np.ndarray, "permutations counts"]]:
    """Return each class's AUC after `PHOTOGRAPH_COUNTS` frames in random orders, and print the means."""
    curves = {}
    for class_name, statistics in train.statistics_by_class.items():
        aucs = []
        for _ in range(_PERMUTATION_COUNT):
            rates = compute_rate_history(_permute_trials(statistics, generator.permutation(len(train))))
            sample = test_samples[class_name]
            aucs.append([_score_rates(train, rates[count], sample) for count in PHOTOGRAPH_COUNTS])
        curves[class_name] = np.array(aucs)
    rows = {class_name: format_aucs(curve.mean(axis=0)) for class_name, curve in curves.items()}
    print_table("photographs", PHOTOGRAPH_COUNTS, rows)
    return curves


def compute_switch_curves(
    train: EncodedFrames, test_samples: Mapping[str, ActivitySample], generator: np.random.Generator
) -> dict[float, Float[np.ndarray, " counts"]]:
    """Train on cars and then on pedestrians, and print the mean AUCs.

    Returns:
        For each lambda, the mean AUC for pedestrians at the switch and after `PHOTOGRAPH_COUNTS` more frames.
    """
    sequences = [_sample_switch_sequence(train, generator) for _ in range(_PERMUTATION_COUNT)]
    curves = {}
    rows = {}
    for change_probability in _CHANGE_PROBABILITIES:
        car_aucs = []
        pedestrian_aucs = []
        for statistics in sequences:
            rates_since_switch = compute_rate_history(statistics, change_probability)[len(train) :]
            car_aucs.append(_score_rates(train, rates_since_switch[0], test_samples["car"]))
            scored_rates = rates_since_switch[[0, *PHOTOGRAPH_COUNTS]]
            sample = test_samples["pedestrian"]
            pedestrian_aucs.append([_score_rates(train, rates, sample) for rates in scored_rates])
        curves[change_probability] = np.mean(pedestrian_aucs, axis=0)
        rows[f"{change_probability:g}"] = format_aucs([float(np.mean(car_aucs)), *curves[change_probability]])
    print_table("lambda", ["cars, at the switch", "pedestrians, at the switch", *PHOTOGRAPH_COUNTS], rows)
    return curves


def compare_training_sizes(
    train_split: LabelledPhotographs, test_split: LabelledPhotographs, generator: np.random.Generator
) -> None:
    """Print the mean AUC when the front end too is learned from a subset, as in `egs images train`."""
    rows = defaultdict(list)
    for subset_size in _SUBSET_SIZES:
        aucs_by_class = defaultdict(list)
        for _ in range(_SUBSETS_PER_SIZE):
            is_selected = generator.permutation(len(train_split.annotations)) < subset_size
            subset = select_photographs(train_split, is_selected)
            front_end = learn_front_end(list(subset.annotations))
            train = EncodedFrames.from_split(subset, front_end)
            test = EncodedFrames.from_split(test_split, front_end)
            for class_name in CLASS_NUMBERS:
                scores = test.score_model(train.train_model(class_name), class_name)
                aucs_by_class[class_name].append(scores.pooled_auc)
        for class_name, aucs in aucs_by_class.items():
            rows[class_name].append(f"{np.mean(aucs):.3f}")
    print_table("photographs, front end included", _SUBSET_SIZES, rows)


def _sample_switch_sequence(train: EncodedFrames, generator: np.random.Generator) -> ClassStatistics:
    """Concatenate a random order of the frames with cars as the target, and another with pedestrians."""
    phases = [
        _permute_trials(train.statistics_by_class[class_name], generator.permutation(len(train)))
        for class_name in ("car", "pedestrian")
    ]
    return ClassStatistics(
        np.concatenate([phase.activity_sums for phase in phases]),
        np.concatenate([phase.item_counts for phase in phases]),
    )


def _permute_trials(statistics: ClassStatistics, permutation: np.ndarray) -> ClassStatistics:
    return ClassStatistics(statistics.activity_sums[permutation], statistics.item_counts[permutation])


def _score_rates(
    frames: EncodedFrames, rates: Float[np.ndarray, "2 channels"], sample: ActivitySample
) -> float:
    return compute_sample_auc(frames.build_model(rates).compute_cell_log_odds, sample)
