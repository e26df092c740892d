"""`egs images train` and `egs images map`, called in-process."""

import inspect
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from scipy.stats import zscore
from sklearn.metrics import roc_auc_score

from egs_ppl import images
from egs_ppl.cli.images import train_model
from egs_ppl.cli.main import run
from egs_ppl.images.scenes import CAR, PERSON, simulate_scene
from tests.images.helpers import STORED_MODEL_PATH

STEMS = ("a", "b", "c")
SMALL_MODEL_ARGUMENTS = "--features pca --filters 5 --pixels 4000"


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("template")
    (directory / "set/images").mkdir(parents=True)
    (directory / "set/labels").mkdir()
    generator = np.random.default_rng(3)
    for stem in STEMS:
        pixels, labels = simulate_scene(generator)
        Image.fromarray(pixels[::4, ::4]).save(directory / f"set/images/{stem}.png")
        Image.fromarray(labels[::4, ::4]).save(directory / f"set/labels/{stem}.png")
    shutil.copyfile(STORED_MODEL_PATH, directory / "car.npz")
    shutil.copyfile(directory / "set/images/a.png", directory / "a-saliency.png")
    (directory / "bad.jpg").write_text("not an image")
    return directory


@pytest.fixture
def run_command(template_directory, tmp_path, monkeypatch, capsys):
    """Return a function that runs `egs images` in a copy of `template_directory`."""
    shutil.copytree(template_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run_arguments(arguments):
        monkeypatch.setattr(sys, "argv", ["egs", "images", *arguments.split()])
        with pytest.raises(SystemExit) as exit_info:
            run()
        stdout, stderr = capsys.readouterr()
        return subprocess.CompletedProcess(arguments, exit_info.value.code, stdout, stderr)

    return run_arguments


def parse_json_output(process):
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


def assert_input_error(process, message):
    assert process.returncode == 2
    assert process.stdout == ""
    assert process.stderr.count("\n") == 1
    assert message in process.stderr


def read_all_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_train_passes_options_to_library(run_command):
    options = f"{SMALL_MODEL_ARGUMENTS} --lambda 0.1 --location-prior --seed 4 --ignore 2"
    process = run_command(f"train set --label 1 -o out/model {options} --json")
    result = parse_json_output(process)
    assert result["photographs"] == 3
    assert result["channels"] == 2 * (3 + 3 * 5)
    assert "3/3" in process.stderr

    labelled = images.read_labelled("set", 1, ignore=2)
    expected = images.train(
        labelled, features="pca", filters=5, pixels=4000, change_probability=0.1, location_prior=True, seed=4
    )
    model = images.load("out/model")
    np.testing.assert_array_equal(model.rates, expected.rates)
    np.testing.assert_array_equal(model.prior, expected.prior)


def test_train_defaults_match_library():
    command_parameters = inspect.signature(train_model).parameters
    library_parameters = inspect.signature(images.train).parameters
    for name in ("location_prior", "change_probability", "features", "filters", "pixels", "seed"):
        assert command_parameters[name].default == library_parameters[name].default


@pytest.mark.parametrize("scale_option", ["", "--probability"])
def test_map_scores_match_written_maps(run_command, scale_option):
    Path("fixations.csv").write_text("image,x,y\na.png,30,70\na.png,100,60\na.png,500,1\n")
    arguments = f"map car.npz set -o out --labels set --ignore 2 --fixations fixations.csv {scale_option}"
    result = parse_json_output(run_command(f"{arguments} --json"))
    maps = np.array([np.load(f"out/{stem}.npy") for stem in STEMS])
    assert maps.shape == (3, 90, 120)
    assert maps.dtype == np.float32
    assert (maps.min() >= 0) == (scale_option == "--probability")

    labels = np.array([Image.open(f"set/labels/{stem}.png") for stem in STEMS])
    is_scored = labels != PERSON
    assert result["auc"] == pytest.approx(roc_auc_score(labels[is_scored], maps[is_scored]), abs=1e-4)
    expected_aucs = [roc_auc_score(labels[i, mask], maps[i, mask]) for i, mask in enumerate(is_scored)]
    assert [row["auc"] for row in result["results"]] == pytest.approx(expected_aucs, abs=1e-4)
    assert f"AUC {result['auc']:.3f} over all pixels" in run_command(arguments).stdout

    fixated_pixels = ([70, 60], [30, 100])
    assert result["fixations"] == 2
    assert result["fixations_left_out"] == 1
    assert result["nss"] == pytest.approx(zscore(maps[0], axis=None)[fixated_pixels].mean(), abs=1e-4)
    is_fixation = np.repeat([1, 0], [2, maps[0].size])
    expected_auc = roc_auc_score(is_fixation, np.append(maps[0][fixated_pixels], maps[0]))
    assert result["fixation_auc"] == pytest.approx(expected_auc, abs=1e-3)

    brightness = np.sum(Image.open("out/a-saliency.png"), -1) / np.sum(Image.open("set/images/a.png"), -1)
    assert brightness[labels[0] == CAR].mean() > 2 * brightness[labels[0] == 0].mean()


def test_map_without_labels_or_target_still_writes_maps(run_command):
    Image.new("L", (120, 90)).save("set/labels/b.png")
    arguments = "map car.npz set/images/b.png a-saliency.png --labels set/labels"
    result = parse_json_output(run_command(f"{arguments} --json"))
    expected = {"photographs": 2, "labelled": 1, "with_target": 0, "auc": None}
    assert {key: result[key] for key in expected} == expected
    assert run_command(arguments).stdout.endswith("1 labelled, 0 with the target.\n")
    assert len(list(Path("egs-maps").glob("[!.]*"))) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train missing --label 1", "missing: there is no such"),
        ("train set --label 7", "the class '7' never occurs"),
        ("train set --label 1 --ignore 1", "both the target and ignored"),
        ("train set --label 1 --lambda 2", "between 0 and 1"),
        ("train set --label 1 --features sift", "Choose from: ica, pca"),
        ("train set --label 1 --pixels 100000000", "pixels must be"),
        ("train set --label 1 -o set/labels/a.png", "overwrite"),
        ("train set --label 1 -o set/labels/a.png --force", "overwrite an input"),
        ("train set --label 1 -o car.npz", "car.npz: this file exists"),
        ("map car.npz set -o .", "a-saliency.png: this file exists"),
        ("map bad.jpg set", "bad.jpg: this is not an image model"),
        ("map car.npz set bad.jpg", "bad.jpg: this is not an image ("),
        ("map car.npz set/images/a.png set/labels/a.png", "have the same stem"),
        ("map car.npz set/images/a.png a-saliency.png -o .", "overwrite"),
        ("map car.npz set -o bad.jpg", "cannot be written"),
        ("map car.npz set --ignore 2", "need --labels"),
        ("map car.npz set --labels set --ignore void", "not 'void'"),
        ("map car.npz set --labels set/images", "no labels here"),
        ("map car.npz set --fixations missing.csv", "missing.csv: cannot be read"),
    ],
)
def test_invalid_input_prints_one_message_and_writes_nothing(run_command, tmp_path, arguments, message):
    initial_files = read_all_files(tmp_path)
    assert_input_error(run_command(arguments), message)
    assert read_all_files(tmp_path) == initial_files


def test_outputs_are_replaced_only_from_same_inputs(run_command):
    train_arguments = f"train set {SMALL_MODEL_ARGUMENTS}"
    assert run_command(f"{train_arguments} --label 1").returncode == 0
    assert run_command(f"{train_arguments} --label 1").returncode == 0
    assert run_command(f"{train_arguments} --label 2").returncode == 2
    assert run_command("map car.npz set/images/a.png").returncode == 0
    assert run_command("map car.npz set").returncode == 0
    assert_input_error(run_command("map car.npz set/labels/a.png"), "written from other inputs")
    assert_input_error(run_command("map image-model.npz set"), "written from other inputs")
    assert run_command("map image-model.npz set --force").returncode == 0


def test_label_frame_applies_to_training_and_scoring(run_command):
    train_arguments = f"train set --label 1 {SMALL_MODEL_ARGUMENTS}"
    map_arguments = "map car.npz set --labels set"
    assert run_command(f"{train_arguments} -o upright.npz").returncode == 0
    expected = parse_json_output(run_command(f"{map_arguments} -o upright-maps --json"))

    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    Image.open("set/images/a.png").rotate(180).save("set/images/a.png", exif=exif)
    Image.open("set/labels/a.png").rotate(180).save("set/labels/a.png")
    assert_input_error(run_command(train_arguments), "--label-frame stored")
    assert_input_error(run_command(map_arguments), "--label-frame stored")

    assert run_command(f"{train_arguments} --label-frame stored").returncode == 0
    np.testing.assert_array_equal(images.load("image-model.npz").rates, images.load("upright.npz").rates)
    result = parse_json_output(run_command(f"{map_arguments} --label-frame stored --json"))
    assert result["auc"] == expected["auc"]


def test_map_interrupted_between_outputs_writes_neither(run_command, tmp_path, monkeypatch):
    def raise_interrupt(*arguments, **options):
        raise KeyboardInterrupt

    initial_files = read_all_files(tmp_path)
    # The picture is saved after the map's array.
    monkeypatch.setattr(Image.Image, "save", raise_interrupt)
    assert run_command("map car.npz set").returncode == 130
    assert read_all_files(tmp_path) == initial_files


def test_missing_extra_allows_help_and_prints_install_command():
    script = (
        "import sys; sys.modules.update(sklearn=None, defusedxml=None, jax=None); import egs_ppl.__main__"
    )

    def run_without_extra(*arguments):
        command = [sys.executable, "-c", script, "images", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    assert run_without_extra("train", "--help").returncode == 0
    assert_input_error(run_without_extra("train", ".", "--label", "1"), 'pip install "egs-ppl[images]"')
