"""CamVid's splits, with each frame's activity cached, so that many models can be trained and scored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Bool, Float, Int, UInt8

import egs_ppl as egs
from egs_ppl import images
from egs_ppl.images.features import FrontEnd
from egs_ppl.images.labels import LabelledPhotographs
from egs_ppl.images.location import compute_class_coverage, compute_location_prior
from egs_ppl.images.resampling import (
    ClassRegions,
    FeatureMap,
    ScalarMap,
    compute_coverage,
    interpolate_bilinear,
)
from egs_ppl.images.scores import AucHistogram, compute_auc, compute_target_rank
from egs_ppl.images.training import DEFAULT_CHANGE_PROBABILITY, ClassStatistics, compute_class_statistics
from inference.common import get_data_directory

CLASS_NUMBERS = {"car": 8, "pedestrian": 9}
FOLD_COUNT = 3
SAMPLED_PIXEL_COUNT = 20_000

_UNLABELLED_CLASS_NUMBER = 11
_DUSK_DRIVE = "0001TP"

type SaliencyFunction = Callable[[FeatureMap], ScalarMap]
ActivitySample = Float[np.ndarray, "2 pixels channels"]
"""The activity at random distractor pixels (class 0), and at equally many target pixels (1)."""
FrameMask = Bool[np.ndarray, " frames"]
FoldIndices = Int[np.ndarray, " frames"]


class MapScores(NamedTuple):
    pooled_auc: float
    median_rank: float


@dataclass(frozen=True, eq=False)
class EncodedFrames:
    """One front end's activity for each frame, with the frames' label images."""

    front_end: FrontEnd
    activity: Float[np.ndarray, "frames rows columns channels"]
    labels: UInt8[np.ndarray, "frames height width"]

    @classmethod
    def from_split(cls, split: LabelledPhotographs, front_end: FrontEnd) -> Self:
        activity = [front_end.activity(path) for path in split.annotations]
        labels = [images.read_photograph(entry.source)[..., 0] for entry in split.annotations.values()]
        return cls(front_end, np.array(activity), np.array(labels))

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, mask: FrameMask) -> EncodedFrames:
        return EncodedFrames(self.front_end, self.activity[mask], self.labels[mask])

    @cached_property
    def statistics_by_class(self) -> dict[str, ClassStatistics]:
        """The statistics with each class as the target, stacked over frames."""
        statistics_by_class = {}
        for class_name in CLASS_NUMBERS:
            regions = self._iterate_regions(class_name, ignore_unlabelled=False)
            trials = list(map(compute_class_statistics, self.activity, regions, strict=True))
            statistics_by_class[class_name] = ClassStatistics(
                np.array([trial.activity_sums for trial in trials]),
                np.array([trial.item_counts for trial in trials]),
            )
        return statistics_by_class

    def sample_activity(
        self, class_name: str, generator: np.random.Generator, ignore_unlabelled: bool = True
    ) -> ActivitySample:
        """Draw `SAMPLED_PIXEL_COUNT` pixels of each class, and return the activity of their cells."""
        grid_shape = self.activity.shape[1:3]
        coverage = [
            [compute_coverage(region, grid_shape) for region in regions]
            for regions in self._iterate_regions(class_name, ignore_unlabelled)
        ]
        weights_by_class = np.swapaxes(coverage, 0, 1).reshape(2, -1).astype(float)
        cell_indices = [
            generator.choice(len(weights), SAMPLED_PIXEL_COUNT, p=weights / weights.sum())
            for weights in weights_by_class
        ]
        return self.activity.reshape(-1, self.front_end.channel_count)[cell_indices]

    def train_model(
        self, class_name: str, change_probability: float = DEFAULT_CHANGE_PROBABILITY
    ) -> images.ImageModel:
        """Return the model of `images.train`, without reading the photographs again."""
        statistics = self.statistics_by_class[class_name]
        item_counts = statistics.item_counts.sum(axis=0)
        final_rates = compute_rate_history(statistics, change_probability)[-1]
        return self.build_model(final_rates, prior=item_counts[1] / item_counts.sum())

    def build_model(self, rates: Float[np.ndarray, "2 channels"], prior: float = 0.5) -> images.ImageModel:
        return images.ImageModel(self.front_end, rates, np.full((1, 1), prior), labels=(), training={})

    def estimate_location_prior(self, class_name: str) -> ScalarMap:
        regions = self._iterate_regions(class_name, ignore_unlabelled=False)
        coverage = np.sum(list(map(compute_class_coverage, regions)), axis=0)
        return compute_location_prior(coverage)

    def score_maps(
        self, compute_saliency: SaliencyFunction, class_name: str, ignore_unlabelled: bool = True
    ) -> MapScores:
        """Score the interpolated saliency of every frame against the pixels of `class_name`."""
        histogram = AucHistogram()
        ranks = []
        all_regions = self._iterate_regions(class_name, ignore_unlabelled)
        for activity, regions in zip(self.activity, all_regions, strict=True):
            saliency = interpolate_bilinear(compute_saliency(activity), regions.shape[1:])
            histogram.add_scores(saliency[regions[1]], saliency[regions[0]])
            ranks.append(compute_target_rank(saliency, regions))
        return MapScores(histogram.compute_auc(), float(np.nanmedian(ranks)))

    def score_model(self, model: images.ImageModel, class_name: str) -> MapScores:
        return self.score_maps(model.compute_cell_log_odds, class_name)

    def _iterate_regions(self, class_name: str, ignore_unlabelled: bool) -> Iterator[ClassRegions]:
        for labels in self.labels:
            target_region = labels == CLASS_NUMBERS[class_name]
            distractor_region = ~target_region
            if ignore_unlabelled:
                distractor_region &= labels != _UNLABELLED_CLASS_NUMBER
            yield np.stack([distractor_region, target_region])


def read_split(split_name: str) -> LabelledPhotographs:
    path = get_data_directory() / "camvid" / split_name
    if not path.is_dir():
        raise SystemExit(f"{path} does not exist. Set EGS_DATA to the directory that contains camvid.")
    return images.read_labelled(path, CLASS_NUMBERS["car"])


def select_photographs(split: LabelledPhotographs, mask: FrameMask) -> LabelledPhotographs:
    return replace(split, annotations=dict(compress(split.annotations.items(), mask)))


def assign_folds(split: LabelledPhotographs) -> FoldIndices:
    """Give each fold a contiguous third of the dusk frames, and a contiguous third of the daytime frames."""
    is_dusk = np.array([path.name.startswith(_DUSK_DRIVE) for path in split.annotations])
    folds = np.zeros(len(is_dusk), int)
    for mask in (is_dusk, ~is_dusk):
        frame_count = mask.sum()
        folds[mask] = FOLD_COUNT * np.arange(frame_count) // frame_count
    return folds


def compute_rate_history(
    statistics: ClassStatistics, change_probability: float = DEFAULT_CHANGE_PROBABILITY
) -> Float[np.ndarray, "trials+1 2 channels"]:
    """Return rho after 0, 1, ... and all trials."""
    # `egs.learn` returns the belief before each trial, so a dummy trial is appended.
    activity_sums, item_counts = (np.concatenate([values, values[:1]]) for values in statistics)
    return egs.learn(activity_sums, item_counts, change_probability=change_probability).rates


def compute_sample_auc(compute_saliency: SaliencyFunction, sample: ActivitySample) -> float:
    distractor_saliency, target_saliency = compute_saliency(sample)
    return compute_auc(target_saliency, distractor_saliency)
