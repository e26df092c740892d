"""Measure the frame rate of mapping 480 x 360 photographs, and the time and memory of training.

Run `python -m benchmarks.images` on an idle machine. It prints the table of docs/photograph-results.md. The
scenes are simulated, because the cost does not depend on a photograph's content.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.simulator import measure_rate, run_in_subprocess
from egs_ppl import images
from egs_ppl.images.scenes import CAR

_FRAME_COUNT = 100
_LARGE_FRAME_COUNT = 600


def measure_training(scene_directory: Path, frame_count: int, model_path: Path) -> dict[str, str]:
    """Write `frame_count` scenes, train on them in a subprocess, and return the table's row."""
    images.write_scenes(scene_directory, frame_count)
    seconds, peak_megabytes = run_in_subprocess(
        "images", "train", str(scene_directory), "--label", str(CAR), "-o", str(model_path), "--force"
    )
    return {f"`egs images train`, {frame_count} photographs": f"{seconds:.0f} s, {peak_megabytes:.0f} MB"}


def measure_mapping(scene_directory: Path, model_path: Path, output_directory: Path) -> dict[str, str]:
    """Return the table's rows of frame rates."""
    command_seconds, _ = run_in_subprocess("images", "map", str(model_path), str(scene_directory))
    model = images.load(model_path)
    paths = sorted((scene_directory / "images").iterdir())

    def compute_maps() -> None:
        for path in paths:
            model.map(path)

    def write_maps() -> None:
        images.map_photographs(model, paths, output_directory)

    frame_rates = {
        "`model.map`, from a JPEG file": measure_rate(compute_maps, len(paths)),
        "with the map and the picture written": measure_rate(write_maps, len(paths)),
        f"`egs images map`, {len(paths)} photographs, start-up included": len(paths) / command_seconds,
    }
    return {task: f"{frame_rate:.0f} frames/s" for task, frame_rate in frame_rates.items()}


def main() -> None:
    with TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        model_path = directory / "car.npz"
        # Training runs first, because a child's peak memory is never reported below its parent's.
        training_rows = measure_training(directory / "large", _LARGE_FRAME_COUNT, model_path)
        training_rows |= measure_training(directory / "small", _FRAME_COUNT, model_path)
        mapping_rows = measure_mapping(directory / "small", model_path, directory / "maps")
    print("| task | measured |\n| --- | --- |")
    for task, value in (mapping_rows | training_rows).items():
        print(f"| {task} | {value} |")


if __name__ == "__main__":
    main()
