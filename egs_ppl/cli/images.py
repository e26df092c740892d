"""The commands `egs images train` and `egs images map`."""

import math
import time
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated

import typer

from egs_ppl.cli import options
from egs_ppl.utils.errors import InputError
from egs_ppl.utils.outputs import OutputGuard
from egs_ppl.utils.provenance import Provenance, digest_file, digest_values

if TYPE_CHECKING:
    from egs_ppl.images.results import MappingResult

images = typer.Typer(help="Learn to find a kind of object in photographs.", no_args_is_help=True)

Ignore = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CLASS", help="Neither target nor distractor, such as unlabelled pixels. Repeatable."
    ),
]
LabelFrame = Annotated[
    str | None,
    typer.Option(
        help="For photographs with an EXIF orientation: upright if the labels fit what a viewer shows, "
        "or stored if they fit the raw pixels."
    ),
]


@images.command("train")
def train_model(
    directory: Annotated[
        Path,
        typer.Argument(
            metavar="DIR", help="Photographs with LabelMe XML or COCO JSON, or images/ beside labels/."
        ),
    ],
    label: Annotated[
        list[str], typer.Option(metavar="CLASS", help="The target's name or number. Repeatable.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")] = Path(
        "image-model.npz"
    ),
    labels: Annotated[
        Path | None, typer.Option(help="The file or directory of labels, if not in DIR or one of several.")
    ] = None,
    ignore: Ignore = None,
    label_frame: LabelFrame = None,
    location_prior: Annotated[
        bool, typer.Option("--location-prior", help="Also learn the target's probability at each location.")
    ] = False,
    change_probability: Annotated[
        float,
        typer.Option("--change-probability", "--lambda", help="The decay rate of earlier photographs."),
    ] = 0.001,
    features: Annotated[str, typer.Option(help="ica or pca.")] = "ica",
    filters: Annotated[int, typer.Option(help="The number of filters at each of three scales.")] = 32,
    pixels: Annotated[int, typer.Option(help="The area to which each photograph is resized.")] = 480 * 360,
    seed: options.Seed = 0,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Learn which features indicate a class, with each labelled photograph as a trial."""
    from egs_ppl.reports.formatting import format_count

    start_time = time.perf_counter()
    library = _import_library()
    labelled = library.read_labelled(
        directory, label, labels=labels, ignore=ignore or (), label_frame=label_frame
    )
    input_paths = labelled.list_input_files()
    digest = digest_values(sorted(map(digest_file, input_paths)), sorted(labelled.target_classes))
    model_output = OutputGuard(input_paths, force).add_file(output, Provenance("image model", digest))
    model = library.train(
        labelled,
        location_prior=location_prior,
        change_probability=change_probability,
        features=features,
        filters=filters,
        pixels=pixels,
        seed=seed,
        progress=True,
    )
    with model_output.write() as path:
        model.save(path)
    record = model.training
    seconds = time.perf_counter() - start_time
    if as_json:
        summary = {"output": str(output), "labels": model.labels, "channels": model.front_end.channel_count}
        options.print_json({**summary, **record, "seconds": seconds})
        return
    count_text = format_count(record["photographs"], "photograph")
    print(f"Learned {labelled.target_description} from {count_text}, and wrote {output} in {seconds:.0f} s.")
    print(
        f"The target is in {record['with_target']:,} of them, "
        f"and covers {record['target_share']:.1%} of the pixels."
    )


@images.command("map")
def map_photographs(
    model: Annotated[Path, typer.Argument(metavar="FILE", help="A model from egs images train.")],
    photographs: Annotated[
        list[Path], typer.Argument(metavar="IMAGE...", help="Photographs, or directories of them.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The directory to write to.")] = Path(
        "egs-maps"
    ),
    labels: Annotated[
        Path | None, typer.Option(help="A file or directory of labels, to report AUC and the target's rank.")
    ] = None,
    label: Annotated[
        list[str] | None,
        typer.Option(metavar="CLASS", help="The class to score. By default the model's own. Repeatable."),
    ] = None,
    ignore: Ignore = None,
    label_frame: LabelFrame = None,
    fixations: Annotated[
        Path | None, typer.Option(help="A table with the columns image, x and y, to report AUC and NSS.")
    ] = None,
    probability: Annotated[
        bool, typer.Option("--probability", help="Write probabilities instead of log odds.")
    ] = False,
    force: options.Force = False,
    as_json: options.Json = False,
) -> None:
    """Write each photograph's saliency map, as STEM.npy, and its saliency-weighted picture."""
    from egs_ppl.reports.formatting import format_count

    start_time = time.perf_counter()
    result = _import_library().map_photographs(
        model,
        photographs,
        output,
        labels=labels,
        label=label or None,
        ignore=ignore or None,
        label_frame=label_frame,
        fixations=fixations,
        probability=probability,
        overwrite=force,
        progress=True,
    )
    if as_json:
        seconds = time.perf_counter() - start_time
        options.print_json({"output": str(output), "seconds": seconds, **result})
        return
    print(f"Mapped {format_count(result['photographs'], 'photograph')} into {output}.")
    for line in _format_scores(result):
        print(line)


def _format_scores(result: MappingResult) -> list[str]:
    lines = []
    if "labelled" in result:
        lines.append(f"Labels: {result['labelled']:,} labelled, {result['with_target']:,} with the target.")
        if not math.isnan(result["mean_auc"]):
            lines.append(
                f"  AUC {result['auc']:.3f} over all pixels, {result['mean_auc']:.3f} within a photograph"
            )
            lines.append(f"  target's rank: median {result['median_rank']:g}, mean {result['mean_rank']:.1f}")
    if "fixations" in result:
        lines.append(
            f"Fixations: {result['fixations']:,} scored, "
            f"{result['fixations_left_out']:,} missing or outside their photograph."
        )
        if result["fixations"]:
            lines.append(f"  AUC {result['fixation_auc']:.3f}, NSS {result['nss']:.2f}")
    return lines


def _import_library() -> ModuleType:
    """Import `egs_ppl.images` on demand, so that `--help` works without the extra `images`."""
    try:
        return import_module("egs_ppl.images")
    except ImportError as error:
        raise InputError(str(error)) from error
