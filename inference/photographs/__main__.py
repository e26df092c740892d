"""Compare the model with baselines at finding cars and pedestrians in CamVid's street scenes.

It prints the tables of docs/photograph-results.md and draws their figures. `--choose` compares settings
instead, on the training split alone. CamVid is the Cambridge-driving Labeled Video Database, labelled by its
authors.
"""

from pathlib import Path

import numpy as np

from egs_ppl.images.feature_learning import learn_front_end
from egs_ppl.reports.style import apply_plot_style
from egs_ppl.utils.files import write_atomically
from inference.common import build_study_parser
from inference.photographs import comparisons, learning_curves
from inference.photographs.camvid import CLASS_NUMBERS, EncodedFrames, assign_folds, read_split
from inference.photographs.figures import plot_learning_curves, plot_simulated_scenes
from inference.photographs.settings import compare_settings


@apply_plot_style()
def evaluate_test_split(output_directory: Path, seed: int) -> None:
    """Train on the training split, print the tables for the test split, and save the figures."""
    generator = np.random.default_rng(seed)
    train_split = read_split("train")
    test_split = read_split("test")
    front_end = learn_front_end(list(train_split.annotations), seed=seed)
    train = EncodedFrames.from_split(train_split, front_end)
    test = EncodedFrames.from_split(test_split, front_end)

    comparisons.compare_maps(train, test, assign_folds(train_split), generator)
    comparisons.compare_classes(train, test)
    comparisons.compare_drives(train, test, test_split)
    test_samples = {name: test.sample_activity(name, generator) for name in CLASS_NUMBERS}
    aucs_by_class = learning_curves.compute_learning_curves(train, test_samples, generator)
    aucs_by_lambda = learning_curves.compute_switch_curves(train, test_samples, generator)
    learning_curves.compare_training_sizes(train_split, test_split, generator)

    figures = {
        "learning": plot_learning_curves(aucs_by_class, aucs_by_lambda),
        "scenes": plot_simulated_scenes(seed),
    }
    for name, figure in figures.items():
        with write_atomically(output_directory / f"photographs-{name}.png") as temporary_path:
            figure.savefig(temporary_path, dpi=110)


def main() -> None:
    parser = build_study_parser("photographs", __doc__)
    parser.add_argument("--choose", action="store_true", help="compare settings on the training split")
    options = parser.parse_args()
    if options.choose:
        compare_settings(read_split("train"), options.seed)
    else:
        evaluate_test_split(options.output, options.seed)


if __name__ == "__main__":
    main()
