"""`egs check`: its summary, its notes and the design file that it drafts."""

import json
import subprocess
import sys
import warnings

import pandas as pd
import pytest

from egs_ppl.cli.main import run
from egs_ppl.experiments.checking import check

TABLE = """\
Participant,trial,set_size,target_color,distractor_color,rt,correct,latency
a,1,4,red,green,0.5,1,1
a,2,8,red,green,0.7,1,1
a,5,4,red,green,0.9,0,1
b,1,4,red,green,0.6,1,1
b,2,8,red,green,,0,1
b,3,8,red,green,0.1,1,1
"""
LOG = """\
subj,welcome.rt,key.rt,key.corr,numDist,targPres,targetName
s1,4.2,,,,,
s1,,0.61,1,3,1,redBar
s1,,0.82,1,8,0,greenBar
s1,,0.75,0,7,1,greenBar
s1,,0.55,1,4,0,redBar
"""


@pytest.fixture
def run_check(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("warnings.formatwarning", warnings.formatwarning)

    def run_check(*arguments):
        monkeypatch.setattr(sys, "argv", ["egs", "check", *arguments])
        with pytest.raises(SystemExit) as exit_info:
            run()
        return exit_info.value.code, *capsys.readouterr()

    return run_check


def test_check_json_summarizes_the_data(run_check, tmp_path):
    (tmp_path / "a.csv").write_text(TABLE)
    code, out, _ = run_check("a.csv", "--json")
    summary = json.loads(out)
    assert (code, summary["participants"], summary["trials"], summary["mean_rt"]) == (0, 2, 6, 600)
    assert summary["exclusions"] == {"error": 1, "no RT": 1, "RT out of range": 1}
    assert (summary["files"][0]["rt_unit"], summary["columns"]["participant"]) == ("s", "'Participant'")
    assert summary["effects"]["slope"]["rows"] == [{"target": "present", "value": 50}]
    assert "Trials missing there: 2" in summary["notes"][0]
    assert "not 'latency'" in summary["notes"][1]


def test_check_escapes_markup_and_control_characters(run_check, tmp_path):
    rows = {"set_size": 4, "target_shape": ["[/red]", "\x1b[2J:smile:"], "distractor_shape": "x", "rt": 500}
    pd.DataFrame(rows | {"[bold]": 1}).to_csv(tmp_path / "a.csv", index=False)
    code, out, _ = run_check("a.csv")
    assert code == 0
    assert all(text in out for text in ("[/red]", r"\x1b[2j:smile:", "[bold]"))


@pytest.mark.parametrize(
    ("columns", "note"),
    [
        ({}, "no trial counter"),
        ({"trial": [1, 2, 1, 2]}, "Restarts of the trial counter within a block: 1"),
        ({"trial": [1, 2, 2, 3]}, "repeat the previous row's: 1"),
        ({"block": [2, 2, 1, 1], "trial": [1, 2, 1, 2]}, "Block numbers that decrease"),
        ({"correct": [0, 0, 0, 1]}, "Over 40% of the trials are errors"),
        ({"target_present": [1, 1, 0, 0], "response": list("abbb")}, "not the key that was pressed"),
    ],
)
def test_check_notes_suspicious_data(columns, note):
    log = pd.DataFrame({"set_size": 4, "features": "none", "rt": [500, 700, 600, 800]} | columns)
    assert note in " ".join(check(log).summary["notes"])


def test_check_raw_log_writes_a_usable_draft(run_check, tmp_path):
    (tmp_path / "log.csv").write_text(LOG)
    (tmp_path / "design.toml").write_text("mine")
    for _ in range(2):
        code, out, message = run_check("log.csv", "--json")
        assert (code, out, message.count("\n")) == (2, "", 1)
        assert "egs check log.csv --design design-2.toml" in message
    assert (tmp_path / "design.toml").read_text() == "mine"

    code, _, message = run_check("log.csv", "--design", "design-2.toml")
    assert (code, 'columns.rt still holds "?"' in message) == (2, True)
    draft = tmp_path / "design-2.toml"
    edits = {
        '\nrt = "?"': '\nrt = "key.rt"',
        "# target_color = {": "target_color = {",
        '# distractor_color = "green"': 'distractor_color = "blue"',
    }
    for before, after in edits.items():
        draft.write_text(draft.read_text().replace(before, after))
    trials = check("log.csv", draft).trials
    assert trials[["participant", "set_size", "target_color", "rt", "correct"]].to_numpy().tolist()[1:3] == [
        ["s1", 8, "green", 820, True],
        ["s1", 8, "green", 750, False],
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["design-2.toml", "design.toml", "log.csv"]


def test_check_csv_imports_neither_jax_nor_other_format_libraries(tmp_path):
    (tmp_path / "a.csv").write_text(TABLE)
    command = [sys.executable, "-X", "importtime", "-m", "egs_ppl", "check", str(tmp_path / "a.csv")]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "pandas" in modules
    assert modules.isdisjoint({"jax", "rdata", "pyreadstat", "scipy.io", "python_calamine"})
