"""A draft design file reads the simulated logs that it was drafted from."""

import json
import re
import tomllib

import numpy as np
import pandas as pd
import pytest

from egs_ppl.experiments.reading.draft import draft_design
from tests.experiments.reading.reference_table import read_with_design


@pytest.mark.parametrize("rt_names", [("RT", "rt"), ("responseTime", "response_time"), ("rt", "latency")])
def test_draft_design_several_rt_columns_leaves_the_choice(rt_names):
    draft = draft_design(pd.DataFrame({"n": 4, rt_names[0]: [500, 600], rt_names[1]: [9000, None]}))
    assert tomllib.loads(draft)["columns"]["rt"] == "?"
    assert all(f'#   rt = "{name}"' in draft for name in rt_names)


def test_draft_design_special_characters_gives_valid_toml(tmp_path):
    special_name = 'rt "\\\n[files]\x7f'
    pd.DataFrame({special_name: [500, 600], "target\ncolour": ['"', "\r#"]}).to_parquet(
        tmp_path / 'a"\n.parquet'
    )
    assert tomllib.loads(draft_design(tmp_path))["columns"]["rt"] == special_name


def test_draft_design_detects_a_title_or_a_missing_header(tmp_path):
    (tmp_path / "a.csv").write_text("Pilot, May\n\nItems;Side;Latency\n4;l;0,5\n8;r;0,6\n")
    assert tomllib.loads(draft_design(tmp_path / "a.csv"))["columns"] == {
        "set_size": "Items",
        "rt": "Latency",
    }
    (tmp_path / "a.dat").write_text("1 4 500\n2 8 600\n")
    assert len(tomllib.loads(draft_design(tmp_path / "a.dat"))["files"]["header"]) == 3


TRIAL_COUNT = 40
RNG = np.random.default_rng(0)
SET_SIZES = RNG.choice([4, 8, 12], TRIAL_COUNT)
RTS = RNG.choice(np.arange(400, 1200), TRIAL_COUNT, replace=False)
IS_RED = RNG.random(TRIAL_COUNT) < 0.5
IS_CORRECT = np.arange(TRIAL_COUNT) % 8 != 3
COLORS = {"oddCol": np.where(IS_RED, "red", "green"), "restCol": np.where(IS_RED, "green", "red")}


def read_with_draft(source, **choices):
    """Apply the edits that a draft asks for: a value for each "?", and no features if it found none."""
    draft = draft_design(source)
    for name, choice in choices.items():
        assert f'#   {name} = "{choice}"' in draft
        draft = draft.replace(f'\n{name} = "?"', f'\n{name} = "{choice}"')
    if "target_color" not in tomllib.loads(draft)["columns"]:
        draft = draft.replace('# features = "none"', 'features = "none"')
    return read_with_design(source, draft)


def assert_simulated_values(trials):
    assert trials["set_size"].tolist() == SET_SIZES.tolist()
    assert trials["rt"].tolist() == RTS.tolist()
    assert trials["correct"].tolist() == IS_CORRECT.tolist()


def test_draft_design_bids_root_reads_the_trials(tmp_path):
    (tmp_path / "participants.tsv").write_text("participant_id\tage\nsub-01\t30\n")
    (tmp_path / "sub-01" / "beh").mkdir(parents=True)
    log = pd.DataFrame(
        {"set_size": SET_SIZES, "response_time": RTS / 1000, "accuracy": IS_CORRECT.astype(int)}
    )
    log.to_csv(tmp_path / "sub-01" / "beh" / "sub-01_task-odd_beh.tsv", sep="\t", index=False)
    trials = read_with_draft(tmp_path)
    assert_simulated_values(trials)
    assert set(trials["participant"]) == {"01"}


def write_loop_summary(path):
    summary = pd.DataFrame({"nItems": SET_SIZES, **COLORS, "n": 1, "order": range(TRIAL_COUNT)})
    for name, values in {"resp.corr": IS_CORRECT.astype(float), "resp.rt": RTS / 1000}.items():
        summary = summary.assign(**{f"{name}_mean": values, f"{name}_raw": values, f"{name}_std": 0})
    table = summary.sort_values("nItems").to_csv(index=False, lineterminator="\n")
    path.write_text(table + "\nextraInfo\nparticipant,03\n")


def test_draft_design_psychopy_directory_excludes_companion_files(tmp_path):
    log = pd.DataFrame(
        {"nItems": SET_SIZES, **COLORS, "resp.corr": IS_CORRECT.astype(int), "resp.rt": RTS / 1000}
    )
    pd.concat([pd.DataFrame({"ready.rt": [2.3]}), log]).to_csv(tmp_path / "03_odd.csv", index=False)
    write_loop_summary(tmp_path / "03_oddtrials.csv")
    pd.concat([log] * 2)[["nItems", "oddCol"]].to_csv(tmp_path / "conditions.csv", index=False)
    trials = read_with_draft(tmp_path)
    assert_simulated_values(trials)
    assert trials["target_color"].tolist() == COLORS["oddCol"].tolist()


def test_draft_design_loop_summary_sorts_by_order(tmp_path):
    write_loop_summary(tmp_path / "03_oddtrials.csv")
    assert_simulated_values(read_with_draft(tmp_path))


def test_draft_design_psytoolkit_file_maps_status_codes(tmp_path):
    rows = zip(IS_RED.astype(int), SET_SIZES, 2 - IS_CORRECT, RTS, strict=True)
    lines = [f"test {present} {size} {status} {rt} " for present, size, status, rt in rows]
    (tmp_path / "p1.txt").write_text("\n".join([*lines, "test 1 4 3 5000 "]))
    trials = read_with_draft(tmp_path, target_present="column_2", set_size="column_3")
    assert_simulated_values(trials[:-1])
    assert trials["target_present"].tolist() == [*IS_RED, True]
    assert np.isnan(trials["rt"].iloc[-1])


def test_draft_design_jspsych_log_filters_other_rows(tmp_path):
    rows = [{"trial_type": "instructions", "rt": 4000}]
    for size, rt, is_correct in zip(SET_SIZES.tolist(), RTS.tolist(), IS_CORRECT.tolist(), strict=True):
        rows.append({"trial_type": "fixation", "items": size, "rt": None})
        rows.append({"trial_type": "search", "items": size, "rt": rt, "correct": is_correct})
    (tmp_path / "a.json").write_text(json.dumps(rows))
    assert_simulated_values(read_with_draft(tmp_path))


def test_draft_design_describes_all_rows_of_all_files(tmp_path):
    for number in range(40):
        sizes = [4] * 600 + [30 + number]
        pd.DataFrame({"items": sizes, "latency": 500}).to_csv(tmp_path / f"{number}.csv", index=False)
    assert '#   "items": 4 to 69, median 4\n' in draft_design(tmp_path)


@pytest.mark.parametrize("name", ["response", "Search.RESP", "key_resp.keys", "correct_resp.keys", "answer"])
def test_draft_design_never_maps_a_pressed_key_to_response(name):
    keys = np.where(IS_RED == IS_CORRECT, "left", "right")
    log = pd.DataFrame({"items": SET_SIZES, "latency": RTS, "acc": IS_CORRECT, name: keys})
    assert not re.search(f'response = "{name}"', draft_design(log))
    log["corrAns"] = np.where(IS_RED, "left", "right")
    assert tomllib.loads(draft_design(log))["columns"]["response"] == "corrAns"


def test_draft_design_singleton_color_is_not_distractor_color():
    singleton_colors = np.where(IS_CORRECT, COLORS["restCol"], COLORS["oddCol"])
    log = pd.DataFrame(
        {"n": SET_SIZES, "rt": RTS, "tarColor": COLORS["oddCol"], "disColor": singleton_colors}
    )
    assert "distractor_color" not in tomllib.loads(draft_design(log))["columns"]


def test_draft_design_list_valued_rt_takes_the_first_element():
    clicks = [f"[{rt / 1000}, 2.5]" if rt % 2 else f"[{rt / 1000}]" for rt in RTS]
    log = pd.DataFrame({"nShapes": SET_SIZES, "mouse.time": clicks, "hit": IS_CORRECT.astype(int)})
    assert_simulated_values(read_with_draft(log))


def test_draft_design_suggests_extraction_from_image_names():
    images = [f"images/exp2a_trial{index}_items{size}.png" for index, size in enumerate(SET_SIZES)]
    log = pd.DataFrame({"image": images, "rt": RTS})
    (entry,) = re.findall(r"^# image_items = (.*)", draft_design(log), re.MULTILINE)
    trials = read_with_design(log, f'features = "none"\ncolumns.set_size = {entry}')
    assert trials["set_size"].tolist() == SET_SIZES.tolist()


def test_draft_design_named_sessions_suggests_session_order():
    log = pd.DataFrame({"session": np.repeat(["post", "pre"], 20), "items": SET_SIZES, "rt": RTS})
    draft = draft_design(log).replace('# session_order = ["post", "pre"]', 'session_order = ["pre", "post"]')
    trials = read_with_design(log, draft.replace('# features = "none"', 'features = "none"'))
    assert trials["session"].unique().tolist() == ["pre", "post"]
