import pytest

from egs_ppl.experiments.reading import read_trials


@pytest.fixture
def read_logs(tmp_path):
    def write_and_read(logs, design=""):
        for name, log in (logs if isinstance(logs, dict) else {"log": logs}).items():
            log.to_csv(tmp_path / f"{name}.csv", index=False)
        (tmp_path / "design.toml").write_text(design)
        return read_trials(tmp_path, tmp_path / "design.toml")

    return write_and_read
