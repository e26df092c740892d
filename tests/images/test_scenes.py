import runpy
import sys
from pathlib import Path

import pytest

EXAMPLE_PATH = Path(__file__).parents[2] / "examples" / "photographs.py"


@pytest.mark.slow
def test_example_on_simulated_scenes_has_high_auc(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [EXAMPLE_PATH.name, str(tmp_path)])
    example_globals = runpy.run_path(str(EXAMPLE_PATH))
    assert example_globals["result"]["auc"] > 0.98
    assert len(list(tmp_path.glob("*-maps/*-saliency.png"))) == 12
