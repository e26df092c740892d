"""Files that R wrote. fixtures/formats/write_fixtures.R has their values."""

import gzip
from compression import zstd

import pytest

from egs_ppl.experiments.reading import read_trials
from egs_ppl.experiments.reading.formats import limits
from egs_ppl.utils.errors import InputError
from tests.experiments.reading.reference_table import FIXTURES, assert_expected_trials, read_with_design

SERIALIZED = gzip.decompress((FIXTURES / "frame.rds").read_bytes())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name", ["frame.rds", "ascii.rds", "version2.rds", "workspace.RData", "labelled.rds"]
)
def test_read_r_data_gives_the_expected_trials(name):
    assert_expected_trials(read_trials(FIXTURES / name))


def test_read_r_data_decompresses_zstd(tmp_path):
    (tmp_path / "a.rds").write_bytes(zstd.compress(SERIALIZED))
    assert_expected_trials(read_trials(tmp_path))


def test_read_r_data_converts_column_types():
    trials = read_trials(FIXTURES / "tibble.rds")
    assert trials["level"].cat.categories.tolist() == ["low", "high"]
    assert trials["level"].cat.codes.tolist() == [1, 0, -1]
    assert trials["count"].fillna(-1).tolist() == [1, -1, 3]
    assert trials["flag"].fillna(-1).tolist() == [1, -1, 0]
    assert trials["day"].tolist() == ["2020-01-02"] * 3
    assert trials["clicks"].fillna("").tolist() == ["[0.5, 0.75]", "", "[1.25]"]
    assert trials["point"].tolist() == ["[1, 4]", "[2, 5]", "[3, 6]"]
    assert trials["label"].tolist() == ["1", "2", "3"]


def test_read_r_data_reads_a_named_matrix():
    trials = read_with_design(FIXTURES / "matrix.rds", 'features = "none"')
    assert trials[["set_size", "rt"]].to_numpy().tolist() == [[4, 500], [8, 600]]


def test_read_r_data_several_frames_need_table():
    path = FIXTURES / "list.RData"
    with pytest.raises(InputError, match=r"any of the tables 'study\.practice', 'study\.main'.*table = "):
        read_trials(path)
    assert_expected_trials(read_with_design(path, 'files.table = "study.main"'))
    with pytest.raises(InputError, match="no table 'main'"):
        read_with_design(path, 'files.table = "main"')


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"rt\n500\n", "not an R data file"),
        (gzip.compress(SERIALIZED)[:100], "damaged"),
        (SERIALIZED[:200], "damaged"),
        ((FIXTURES / "vector.rds").read_bytes(), "holds no data frame"),
        ((FIXTURES / "long_sequence.rds").read_bytes(), "limit of 2,000,000 rows"),
    ],
    ids=["text", "truncated gzip", "truncated object", "vector", "long sequence"],
)
def test_read_r_data_invalid_file_raises(tmp_path, content, message):
    (tmp_path / "a.rds").write_bytes(content)
    with pytest.raises(InputError, match=rf"a\.rds: .*{message}"):
        read_trials(tmp_path / "a.rds")


def test_read_r_data_decompressed_size_over_the_limit_raises(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", len(SERIALIZED) - 1)
    with pytest.raises(InputError, match="decompressed, the file is larger than the limit"):
        read_trials(FIXTURES / "frame.rds")


def test_read_r_data_wildcard_concatenates_frames():
    design = 'files.table = "study.*"\ncolumns.participant = "key"'
    trials = read_with_design(FIXTURES / "list.RData", design)
    assert trials["participant"].tolist() == ["practice", "main", "main", "main"]
    with pytest.raises(InputError, match="'ages', 'trials' have different columns"):
        read_with_design(FIXTURES / "workspace.RData", 'files.table = "*"')
