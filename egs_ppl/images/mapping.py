"""Map many photographs, write the maps, and score them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.special import expit

from egs_ppl.experiments.fixations import Fixations, read_fixations
from egs_ppl.images.labels import Classes, read_labels_for
from egs_ppl.images.model import ImageModel, load
from egs_ppl.images.photographs import Pixels, list_files, open_image, read_photograph
from egs_ppl.images.resampling import ClassRegions, ScalarMap
from egs_ppl.images.results import MappingResult, PhotographResult, summarize_results
from egs_ppl.images.scores import (
    AucHistogram,
    compute_auc,
    compute_nss,
    compute_target_rank,
    find_fixated_pixels,
)
from egs_ppl.utils.errors import InputError
from egs_ppl.utils.input_files import IMAGE_SUFFIXES
from egs_ppl.utils.outputs import Output, OutputGuard
from egs_ppl.utils.progress import track_progress
from egs_ppl.utils.provenance import Provenance, digest_file, digest_values

type Paths = str | Path | Iterable[str | Path]


class _PhotographOutputs(NamedTuple):
    map: Output
    picture: Output


def map_photographs(
    model: ImageModel | str | Path,
    photographs: Paths,
    output: str | Path | None = None,
    *,
    labels: str | Path | None = None,
    label: Classes | None = None,
    ignore: Classes | None = None,
    label_frame: str | None = None,
    fixations: str | Path | None = None,
    probability: bool = False,
    overwrite: bool = True,
    progress: bool = False,
) -> MappingResult:
    """Compute the saliency map of each photograph, and score it against any labels or fixations.

    Args:
        model: A model, or the path of a saved one.
        photographs: Files, or directories of them.
        output: The directory for `<stem>.npy` and `<stem>-saliency.png`. If None, nothing is written.
        labels: A file or directory of labels, to report AUC and the target's rank.
        label: The classes to score. The default is the model's target.
        ignore: The classes to exclude from the scores.
        label_frame: "upright" or "stored", as for `read_labelled`.
        fixations: A table with the columns image, x and y, to report AUC and NSS.
        probability: Write probabilities instead of log odds. NSS is the only score that this changes.
        overwrite: If false, replace only the same model's map of the same photograph.
        progress: Show a progress bar.

    Returns:
        The dictionary that `egs images map --json` prints. An undefined score is NaN.
    """
    if labels is None and any(option is not None for option in (label, ignore, label_frame)):
        raise InputError("--label, --ignore and --label-frame apply to scoring, so they need --labels.")
    input_paths = []
    if not isinstance(model, ImageModel):
        input_paths.append(Path(model))
        model = load(model)
    paths = _list_photographs(photographs)
    labelled = None
    if labels is not None:
        target_classes = model.labels if label is None else label
        ignored_classes = () if ignore is None else ignore
        labelled = read_labels_for(paths, labels, target_classes, ignored_classes, label_frame)
        input_paths += labelled.list_input_files()
    fixations_by_path = {}
    if fixations is not None:
        fixations_by_path = read_fixations(Path(fixations), paths)
        input_paths.append(Path(fixations))
    guard = OutputGuard([*input_paths, *paths], overwrite)
    outputs_by_path = {} if output is None else _register_outputs(guard, Path(output), model, paths)

    results = []
    histogram = AucHistogram()
    for path in track_progress(paths, "Mapping", progress):
        pixels = read_photograph(path)
        log_odds = model.map(pixels)
        saliency = expit(log_odds) if probability else log_odds
        result = PhotographResult(photograph=str(path))
        if labelled and path in labelled.annotations:
            regions = labelled.read_regions(path, log_odds.shape)
            result |= _score_regions(log_odds, regions, histogram)
        if path in fixations_by_path:
            result |= _score_fixations(log_odds, saliency, fixations_by_path[path])
        if path in outputs_by_path:
            result |= _write_outputs(outputs_by_path[path], saliency, model.picture(pixels, log_odds))
        results.append(result)
    return summarize_results(results, histogram.compute_auc())


def _list_photographs(photographs: Paths) -> list[Path]:
    """List the files and read every header, so that an invalid file fails before any output is written."""
    sources = [photographs] if isinstance(photographs, str | os.PathLike) else photographs
    path_by_stem: dict[str, Path] = {}
    for source in sources:
        for path in _expand_source(Path(source)):
            with open_image(path):
                stem = path.stem.casefold()
            if stem in path_by_stem:
                raise InputError(
                    f"{path_by_stem[stem]} and {path} have the same stem, so one map would overwrite the "
                    "other. Rename one, or map them into different directories."
                )
            path_by_stem[stem] = path
    if not path_by_stem:
        raise InputError("Give at least one photograph.")
    return list(path_by_stem.values())


def _expand_source(source: Path) -> list[Path]:
    """Return a file itself, or the images of a directory, limited to its `images/` if it has one."""
    if not source.is_dir():
        return [source]
    directory = source / "images" if (source / "images").is_dir() else source
    paths = list_files(directory)
    if not paths:
        raise InputError(f"{directory}: no file in this directory ends in {', '.join(IMAGE_SUFFIXES)}.")
    return paths


def _register_outputs(
    guard: OutputGuard, output_directory: Path, model: ImageModel, paths: list[Path]
) -> dict[Path, _PhotographOutputs]:
    model_digest = digest_values(model.rates.tolist(), model.prior.tolist())
    outputs_by_path = {}
    for path in paths:
        provenance = Provenance("saliency map", digest_values(model_digest, digest_file(path)))
        outputs_by_path[path] = _PhotographOutputs(
            map=guard.add_file(output_directory / f"{path.stem}.npy", provenance),
            picture=guard.add_file(output_directory / f"{path.stem}-saliency.png", provenance),
        )
    return outputs_by_path


def _write_outputs(outputs: _PhotographOutputs, saliency: ScalarMap, picture: Pixels) -> PhotographResult:
    with outputs.map.write() as map_path, outputs.picture.write() as picture_path:
        np.save(map_path, saliency)
        Image.fromarray(picture).save(picture_path, "PNG", compress_level=1)
    return PhotographResult(map=str(outputs.map.path), picture=str(outputs.picture.path))


def _score_regions(log_odds: ScalarMap, regions: ClassRegions, histogram: AucHistogram) -> PhotographResult:
    """Score one photograph, and add its pixels to `histogram`."""
    distractor_scores = log_odds[regions[0]]
    target_scores = log_odds[regions[1]]
    histogram.add_scores(target_scores, distractor_scores)
    return PhotographResult(
        auc=compute_auc(target_scores, distractor_scores), rank=compute_target_rank(log_odds, regions)
    )


def _score_fixations(log_odds: ScalarMap, saliency: ScalarMap, fixations: Fixations) -> PhotographResult:
    """Score the AUC on `log_odds`, which does not saturate, and the NSS on `saliency`, the written map."""
    fixated_pixels = find_fixated_pixels(fixations, saliency.shape)
    scored_count = fixated_pixels.shape[1]
    return PhotographResult(
        fixations=scored_count,
        fixations_left_out=len(fixations) - scored_count,
        fixation_auc=compute_auc(log_odds[*fixated_pixels], log_odds),
        nss=compute_nss(saliency, fixated_pixels),
    )
