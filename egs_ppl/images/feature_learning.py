"""Learn the front end from photographs, without their labels."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from jaxtyping import Float
from sklearn.decomposition import PCA, FastICA
from sklearn.exceptions import ConvergenceWarning

from egs_ppl.images.features import (
    DEFAULT_WORKING_AREA,
    MAX_WORKING_AREA,
    MIN_WORKING_AREA,
    PATCH_VALUE_COUNT,
    SCALE_COUNT,
    AffineMap,
    FrontEnd,
    build_pyramid,
    compute_responses,
    extract_patches,
)
from egs_ppl.images.photographs import Photograph, read_photograph
from egs_ppl.images.resampling import FeatureMap
from egs_ppl.utils.errors import InputError, get_option, validate_integer
from egs_ppl.utils.progress import track_progress

Samples = Float[np.ndarray, "samples values"]
Rotation = Float[np.ndarray, "values values"]
type RotationEstimator = Callable[[Samples, int], Rotation]

DEFAULT_FILTER_COUNT = 32
MAX_SAMPLED_PHOTOGRAPHS = 256

_PATCHES_PER_SCALE = 16_000
_MIN_VARIANCE = 1e-6
"""A component with less variance is rounding error, as the colour components of grey photographs are."""
_WHITENING_RIDGE = 0.01
"""Added to each eigenvalue, so that whitening does not amplify directions of near-zero variance."""


def learn_front_end(
    photographs: Sequence[Photograph],
    method: str = "ica",
    filter_count: int = DEFAULT_FILTER_COUNT,
    working_area: int = DEFAULT_WORKING_AREA,
    seed: int = 0,
    progress: bool = False,
) -> FrontEnd:
    """Learn the filters in one pass over the photographs, and the whitening in a second.

    Args:
        photographs: A random sample of at most `MAX_SAMPLED_PHOTOGRAPHS` of them is read.
        method: "ica" or "pca".
        filter_count: The number of filters at each scale.
        working_area: The number of pixels to which every photograph is resized.
        seed: For the samples of photographs and patches, and for ICA.
        progress: Show progress bars.

    Returns:
        A front end with at most `2 * (3 + SCALE_COUNT * filter_count)` channels.
    """
    # The messages use the names of the arguments of `train`.
    estimate_rotation = get_option(ROTATION_ESTIMATORS, method, "kind of features")
    validate_integer("filters", filter_count, 1, PATCH_VALUE_COUNT)
    validate_integer("pixels", working_area, MIN_WORKING_AREA, MAX_WORKING_AREA)
    validate_integer("seed", seed, 0, 2**32 - 1)
    generator = np.random.default_rng(seed)
    permutation = generator.permutation(len(photographs))
    sampled_indices = sorted(permutation[:MAX_SAMPLED_PHOTOGRAPHS].tolist())

    def iterate_pyramids(stage_name: str) -> Iterator[list[FeatureMap]]:
        for index in track_progress(sampled_indices, stage_name, progress):
            yield build_pyramid(read_photograph(photographs[index]), working_area)

    patches_by_scale = _sample_patches(iterate_pyramids("Sampling patches"), len(sampled_indices), generator)
    filter_banks = tuple(
        fit_filter_bank(patches, filter_count, estimate_rotation, seed) for patches in patches_by_scale
    )
    responses = (compute_responses(pyramid, filter_banks) for pyramid in iterate_pyramids("Whitening"))
    return FrontEnd(int(working_area), filter_banks, _fit_whitening(responses))


def fit_filter_bank(
    patches: Samples, filter_count: int, estimate_rotation: RotationEstimator, seed: int
) -> AffineMap:
    """Whiten patches by PCA, and rotate the components.

    Args:
        patches: (samples, values).
        filter_count: The number of components. Those below `_MIN_VARIANCE` are dropped.
        estimate_rotation: A value of `ROTATION_ESTIMATORS`.
        seed: Passed to `estimate_rotation`.

    Returns:
        The map from a patch to uncorrelated components of unit variance.
    """
    if patches.var(axis=0, dtype=float).max() < 2 * _MIN_VARIANCE:
        raise InputError("The photographs are blank, so no features can be learned from them.")
    pca = PCA(filter_count, svd_solver="covariance_eigh").fit(patches.astype(float))
    has_variance = pca.explained_variance_ > _MIN_VARIANCE
    weights = pca.components_[has_variance].T / np.sqrt(pca.explained_variance_[has_variance])
    whitened = (patches - pca.mean_) @ weights
    return _build_float32_map(pca.mean_, weights @ estimate_rotation(whitened, seed))


def _estimate_ica_rotation(whitened: Samples, seed: int) -> Rotation:
    # FastICA does not converge on near-Gaussian components, whose rotation is arbitrary.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return FastICA(whiten=False, random_state=seed).fit(whitened).components_.T


def _get_identity_rotation(whitened: Samples, seed: int) -> Rotation:
    return np.eye(whitened.shape[1])


ROTATION_ESTIMATORS: dict[str, RotationEstimator] = {
    "ica": _estimate_ica_rotation,
    "pca": _get_identity_rotation,
}


def _sample_patches(
    pyramids: Iterable[list[FeatureMap]], photograph_count: int, generator: np.random.Generator
) -> Float[np.ndarray, "scales samples values"]:
    """Draw the same number of patches from each photograph, with replacement."""
    patches_per_photograph = math.ceil(_PATCHES_PER_SCALE / photograph_count)
    samples = np.empty((SCALE_COUNT, photograph_count, patches_per_photograph, PATCH_VALUE_COUNT), np.float32)
    for photograph_index, pyramid in enumerate(pyramids):
        for scale_index, level in enumerate(pyramid):
            patches = extract_patches(level).reshape(-1, PATCH_VALUE_COUNT)
            samples[scale_index, photograph_index] = generator.choice(patches, patches_per_photograph)
    return samples.reshape(SCALE_COUNT, -1, PATCH_VALUE_COUNT)


def _fit_whitening(responses: Iterable[FeatureMap]) -> AffineMap:
    """Standardise, then apply the inverse square root of the correlation matrix (ZCA whitening).

    Of all whitening maps, this one keeps each output closest to its input channel.
    """
    cell_count = 0
    sums = np.zeros(())
    product_sums = np.zeros(())
    for response in responses:
        values = response.reshape(-1, response.shape[-1]).astype(float)
        cell_count += len(values)
        sums = sums + values.sum(axis=0)
        product_sums = product_sums + values.T @ values
    mean = sums / cell_count
    covariance = product_sums / cell_count - np.outer(mean, mean)
    sd = np.sqrt(covariance.diagonal() + _MIN_VARIANCE)
    eigenvalues, eigenvectors = np.linalg.eigh(covariance / np.outer(sd, sd))
    inverse_root = (eigenvectors / np.sqrt(eigenvalues + _WHITENING_RIDGE)) @ eigenvectors.T
    return _build_float32_map(mean, inverse_root / sd[:, None])


def _build_float32_map(mean: np.ndarray, weights: np.ndarray) -> AffineMap:
    return AffineMap(mean.astype(np.float32), weights.astype(np.float32))
