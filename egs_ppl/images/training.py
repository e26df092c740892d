"""Train a model: each photograph is a trial, and each of its pixels an item."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from egs_ppl.core.priors import validate_values
from egs_ppl.equations.learning.base import TrialStatistics
from egs_ppl.images.feature_learning import DEFAULT_FILTER_COUNT, learn_front_end
from egs_ppl.images.features import CELL_SIZE, DEFAULT_WORKING_AREA
from egs_ppl.images.labels import Classes, LabelledPhotographs, read_labelled
from egs_ppl.images.location import (
    LOCATION_GRID_SHAPE,
    compute_class_coverage,
    compute_location_prior,
    compute_target_share,
)
from egs_ppl.images.model import ImageModel
from egs_ppl.images.photographs import read_photograph
from egs_ppl.images.resampling import ClassRegions, FeatureMap, compute_coverage
from egs_ppl.images.storage import TrainingRecord
from egs_ppl.models.learners import LEARNERS
from egs_ppl.models.parameter_table import DEFAULTS
from egs_ppl.utils.errors import InputError
from egs_ppl.utils.progress import track_progress

DEFAULT_CHANGE_PROBABILITY = 0.001


class ClassStatistics(NamedTuple):
    """The sufficient statistics of the distractors (class 0) and the target (1), as `egs.learn` takes."""

    activity_sums: Float[np.ndarray, "*trials 2 channels"]
    item_counts: Float[np.ndarray, "*trials 2"]


def train(
    photographs: str | Path | LabelledPhotographs,
    label: Classes | None = None,
    *,
    label_frame: str | None = None,
    location_prior: bool = False,
    change_probability: float = DEFAULT_CHANGE_PROBABILITY,
    features: str = "ica",
    filters: int = DEFAULT_FILTER_COUNT,
    pixels: int = DEFAULT_WORKING_AREA,
    seed: int = 0,
    progress: bool = False,
) -> ImageModel:
    """Learn to find `label` in labelled photographs. They are read one at a time, in order of name.

    Args:
        photographs: A directory, or the result of `read_labelled`, which includes the label.
        label: A class name or number, or several that together form the target.
        label_frame: "upright" or "stored", as for `read_labelled`.
        location_prior: Also learn the probability of the target at each location in the frame.
        change_probability: lambda. The learner's memory is about 1 / lambda photographs.
        features: "ica" or "pca".
        filters: The number of filters at each scale.
        pixels: The area to which every photograph is resized.
        seed: For the sample of patches, and for ICA.
        progress: Show progress bars.

    Returns:
        The model after the last photograph.
    """
    parameters = {
        "phi": DEFAULTS["phi"],
        "theta": DEFAULTS["theta"],
        "change_probability": change_probability,
    }
    validate_values(parameters, LEARNERS["decaying"].parameters)
    labelled = _resolve_labelled(photographs, label, label_frame)
    paths = list(labelled.annotations)
    front_end = learn_front_end(paths, features, filters, pixels, seed, progress)
    coverage = np.zeros((2, *LOCATION_GRID_SHAPE))
    target_photograph_count = 0

    def iterate_trials() -> Iterator[ClassStatistics]:
        nonlocal coverage, target_photograph_count
        for path in track_progress(paths, "Learning", progress):
            photograph = read_photograph(path)
            regions = labelled.read_regions(path, photograph.shape[:2])
            coverage += compute_class_coverage(regions)
            if regions[1].any():
                target_photograph_count += 1
            yield compute_class_statistics(front_end.activity(photograph), regions)

    rates = _learn_rates(iterate_trials(), parameters)
    if not (coverage[0].any() and coverage[1].any()):
        extent = "every labelled pixel" if target_photograph_count else "no pixel of any photograph"
        raise InputError(f"{labelled.source}: {labelled.target_description} covers {extent}.")
    target_share = compute_target_share(coverage)
    prior = compute_location_prior(coverage) if location_prior else np.full((1, 1), target_share)
    record = TrainingRecord(
        photographs=len(paths),
        with_target=target_photograph_count,
        target_share=target_share,
        ignore=list(labelled.ignored_classes),
        location_prior=bool(location_prior),
        change_probability=float(change_probability),
        features=features,
        filters=int(filters),
        seed=int(seed),
    )
    return ImageModel(front_end, rates, prior, labelled.target_classes, record)


def compute_class_statistics(activity: FeatureMap, regions: ClassRegions) -> ClassStatistics:
    """Sum the activity over each class's items. A cell is `CELL_SIZE**2` items with equal activity.

    Args:
        activity: f, of shape (rows, columns, channels).
        regions: (2, height, width), at any resolution.

    Returns:
        Sums of shape (2, channels), and counts of shape (2,).
    """
    row_count, column_count, channel_count = activity.shape
    coverage = np.array([compute_coverage(region, (row_count, column_count)) for region in regions], float)
    items_per_cell = CELL_SIZE**2 * coverage.reshape(2, -1)
    activity_sums = items_per_cell @ activity.reshape(-1, channel_count)
    return ClassStatistics(activity_sums, items_per_cell.sum(axis=1))


def _resolve_labelled(
    photographs: str | Path | LabelledPhotographs, label: Classes | None, label_frame: str | None
) -> LabelledPhotographs:
    if not isinstance(photographs, LabelledPhotographs):
        return read_labelled(photographs, () if label is None else label, label_frame=label_frame)
    if label is not None or label_frame is not None:
        raise InputError("Give the label and label_frame to read_labelled or to train, not to both.")
    return photographs


def _learn_rates(
    trials: Iterable[ClassStatistics], parameter_values: dict[str, float]
) -> Float[np.ndarray, "2 channels"]:
    """Run the decaying learner in float64, and return rho after the last trial."""
    learner = LEARNERS["decaying"]
    state = None
    with jax.enable_x64(True):
        parameters = {name: jnp.asarray(value, float) for name, value in parameter_values.items()}
        update_state = jax.jit(learner.update)
        for activity_sums, item_counts in trials:
            is_first_trial = state is None
            trial = TrialStatistics(*jax.device_put((activity_sums, item_counts, is_first_trial)))
            if is_first_trial:
                state = learner.start(trial, parameters)
            state = update_state(state, trial, parameters)
        return np.array(learner.rates(state, parameters))
