"""Directories as BIDS, JATOS and PsychoPy write them. All values are simulated."""

import io
import json

import pandas as pd
import pytest

from egs_ppl.experiments.reading import read_trials
from egs_ppl.utils.errors import InputError, SkippedFileWarning
from tests.experiments.reading.reference_table import (
    COLUMNS,
    FIXTURES,
    RECORDS,
    assert_expected_trials,
    read_with_design,
)

FRAME = pd.DataFrame(COLUMNS)
CSV = FRAME.to_csv(index=False)


def write_files(directory, files):
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def format_anonymous_tsv(rt):
    return FRAME.drop(columns="participant").assign(rt=[rt, None, rt + 1]).to_csv(sep="\t", index=False)


def test_read_trials_bids_root_gives_participants_and_sessions(tmp_path):
    files = {
        "dataset_description.json": "{}",
        "participants.tsv": "participant_id\nsub-01\nsub-02\n",
        "sub-01/sub-01_sessions.tsv": "session_id\nses-1\n",
        "sub-01/ses-1/beh/sub-01_ses-1_task-odd_beh.tsv": format_anonymous_tsv(500),
        "sub-01/ses-2/beh/sub-01_ses-2_task-odd_beh.tsv": format_anonymous_tsv(600),
        "sub-02/ses-1/beh/sub-02_ses-1_task-odd_beh.tsv": format_anonymous_tsv(700),
    }
    write_files(tmp_path, files)
    first_rts = read_trials(tmp_path).groupby(["participant", "session"])["rt"].first()
    assert first_rts.to_dict() == {("01", "1"): 500, ("01", "2"): 600, ("02", "1"): 700}

    write_files(tmp_path, {"sub-02/ses-1/beh/sub-02_ses-1_task-stroop_beh.tsv": format_anonymous_tsv(800)})
    with pytest.raises(InputError, match="tasks 'odd', 'stroop'") as caught:
        read_trials(tmp_path)
    suggestion = str(caught.value).partition("as in ")[2].rstrip(".")
    assert len(read_with_design(tmp_path, f"files.{suggestion}")) == 9


def test_read_trials_jatos_export_gives_one_participant_per_result(tmp_path):
    for number in (11, 12):
        records = FRAME.drop(columns="participant").assign(rt=500 + number).to_json(orient="records")
        write_files(tmp_path, {f"study_result_{number}/comp-result_{number}0/data.txt": records})
    write_files(tmp_path, {"metadata.json": '{"data": [{"studyId": 1}]}'})
    assert read_trials(tmp_path).groupby("participant")["rt"].first().to_dict() == {"11": 511, "12": 512}


def test_find_files_in_subdirectories_needs_a_pattern(tmp_path):
    write_files(tmp_path, {"a/b.csv": CSV})
    with pytest.raises(InputError, match=r'subdirectories.*pattern = "\*/\*\.csv"'):
        read_trials(tmp_path)
    with pytest.raises(InputError, match=r"no file in this directory matches '\*\.dat'"):
        read_with_design(tmp_path, 'files.pattern = "*.dat"')


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "companions",
    [
        {"p01trials_2.csv": "set_size,n,rt_mean,rt_raw,order\n4,1,0.5,0.5,0\n\nextraInfo\nsession,1\n"},
        {"p01.json": json.dumps(RECORDS)},
        {"p01.json": '{"rt": {"Units": "ms"}}', "p01.mat": b"\0"},
    ],
    ids=["loop summary", "second copy", "sidecars"],
)
def test_read_trials_ignores_companion_files(tmp_path, companions):
    write_files(tmp_path, {"p01.csv": CSV, **companions})
    assert_expected_trials(read_trials(tmp_path))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("settings.json", '{"rt": 2000, "set_size": [4, 8]}', "no list of trials"),
        ("stimuli.json", '[{"file": "a.png"}, {"file": "b.png"}]', "no RTs"),
        ("model.rds", (FIXTURES / "vector.rds").read_bytes(), "no data frame"),
        (
            "out.csv",
            FRAME.assign(predicted_rt=1, predicted_rt_lower=0, predicted_rt_upper=2).to_csv(index=False),
            "predictions",
        ),
        ("planned.csv", FRAME.assign(participant="sim1", simulated=True).to_csv(index=False), "simulated"),
    ],
    ids=["settings", "stimuli", "R object", "predictions", "simulation"],
)
def test_read_trials_skips_other_files_with_a_warning(tmp_path, name, content, message):
    write_files(tmp_path, {"p01.csv": CSV, name: content})
    with pytest.warns(SkippedFileWarning, match=f"{name}.*{message}"):
        assert_expected_trials(read_trials(tmp_path))


def test_read_trials_damaged_data_file_raises(tmp_path):
    write_files(tmp_path, {"p01.json": json.dumps(RECORDS), "p02.json": json.dumps(RECORDS)[:-9]})
    with pytest.raises(InputError, match=r"p02\.json.*not valid JSON"):
        read_trials(tmp_path)


def test_read_trials_combines_two_formats(tmp_path):
    other = FRAME.assign(participant="Ben", rt=[600, 700, 650]).to_json(orient="records")
    write_files(tmp_path, {"p01.csv": CSV, "p02.json": other})
    assert set(read_trials(tmp_path)["participant"]) == {"Zoë", "Ben"}


@pytest.mark.parametrize(
    ("name", "message"), [("a.psydat", "pickle"), ("a.edat2", "E-Prime"), ("a.zip", "Extract")]
)
def test_read_file_unsupported_format_raises(tmp_path, name, message):
    write_files(tmp_path, {name: b"\0"})
    with pytest.raises(InputError, match=message):
        read_trials(tmp_path / name)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["groups.csv", "groups.tsv"])
def test_read_trials_excludes_a_joined_table(tmp_path, name):
    write_files(tmp_path, {"p01.csv": CSV.partition("\n")[2], name: "participant;group\nZoë;young\n"})
    design = f"files.header = {list(COLUMNS)}\njoin = {{ file = '{tmp_path / name}', on = 'participant' }}"
    assert read_with_design(tmp_path, design)["group"].tolist() == ["young"] * 3


def test_find_files_without_a_file_raises(tmp_path):
    for source, message in [
        (tmp_path / "absent.csv", "absent.csv: cannot be read"),
        (tmp_path, "no file in this directory"),
        ([], "Give the trials as"),
        (None, "Give the trials as"),
    ]:
        with pytest.raises(InputError, match=message):
            read_trials(source)


def test_read_trials_psychopy_directory_skips_aborted_runs(tmp_path):
    log = "welcome.rt,n,key_resp.rt,\n3.2,,,\n" + "".join(f",4,[0.5{trial}],\n" for trial in range(6))
    files = {
        "01_search.csv": log,
        "01_search.log": "0.01 \tEXP \tCreated window",
        "01_search.psydat": "\0",
        "~$01_search.xlsx": "\0",
        "02_search.csv": "",
        "03_search.csv": "welcome.rt,\n",
        "04_search.csv": "welcome.rt,\n2.5,\n",
        "05_search.csv": "".join(log.splitlines(keepends=True)[:3]),
        "design.toml": """
            features = "none"
            files = { name = "{participant}_*.csv" }
            drop = { n = "" }
            columns = { set_size = "n", rt = "key_resp.rt" }
        """,
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    pd.read_csv(io.StringIO(log)).to_excel(tmp_path / "01_search.xlsx")
    with pytest.warns(SkippedFileWarning) as caught:
        trials = read_trials(tmp_path, tmp_path / "design.toml")
    assert trials["participant"].value_counts().to_dict() == {"01": 6, "05": 1}
    assert trials["rt"].tolist() == [500, 510, 520, 530, 540, 550, 500]
    assert [str(warning.message).split("_search")[0][-2:] for warning in caught] == ["02", "03", "04"]

    # A short file whose RTs have another name was not aborted.
    (tmp_path / "06_search.csv").write_text("n,resp.rt\n4,0.5\n")
    with pytest.raises(InputError, match=r"06_search\.csv: no column 'key_resp\.rt'"):
        read_trials(tmp_path, tmp_path / "design.toml")
