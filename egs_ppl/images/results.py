"""The scores of each mapped photograph, and their summary. The keys are those of `egs images map --json`."""

from collections.abc import Iterable, Sequence
from typing import TypedDict

import numpy as np


class PhotographResult(TypedDict, total=False):
    photograph: str
    # With labels:
    auc: float
    rank: float
    # With fixations:
    fixations: int
    fixations_left_out: int
    fixation_auc: float
    nss: float
    # With an output directory:
    map: str
    picture: str


class MappingResult(TypedDict, total=False):
    photographs: int
    # With labels:
    labelled: int
    with_target: int
    auc: float
    mean_auc: float
    mean_rank: float
    median_rank: float
    # With fixations:
    fixations: int
    fixations_left_out: int
    fixation_auc: float
    nss: float

    results: list[PhotographResult]


def summarize_results(results: list[PhotographResult], pooled_auc: float) -> MappingResult:
    """Aggregate the scores over the photographs that have them, ignoring NaN."""
    summary = MappingResult(photographs=len(results))
    labelled_results = [result for result in results if "auc" in result]
    if labelled_results:
        ranks = _drop_nan(result["rank"] for result in labelled_results)
        summary["labelled"] = len(labelled_results)
        summary["with_target"] = len(ranks)
        summary["auc"] = pooled_auc
        summary["mean_auc"] = _compute_mean([result["auc"] for result in labelled_results])
        summary["mean_rank"] = _compute_mean(ranks)
        summary["median_rank"] = float(np.median(ranks)) if ranks else np.nan
    fixated_results = [result for result in results if "fixations" in result]
    if fixated_results:
        summary["fixations"] = sum(result["fixations"] for result in fixated_results)
        summary["fixations_left_out"] = sum(result["fixations_left_out"] for result in fixated_results)
        summary["fixation_auc"] = _compute_mean([result["fixation_auc"] for result in fixated_results])
        summary["nss"] = _compute_mean([result["nss"] for result in fixated_results])
    summary["results"] = results
    return summary


def _drop_nan(values: Iterable[float]) -> list[float]:
    return [value for value in values if not np.isnan(value)]


def _compute_mean(values: Sequence[float]) -> float:
    defined_values = _drop_nan(values)
    return float(np.mean(defined_values)) if defined_values else np.nan
