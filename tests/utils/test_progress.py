"""Progress bars and cancellation."""

import pytest

from egs_ppl.utils.progress import CancellableMonitor, monitor_progress, track_progress


def test_cancellable_monitor_raises_only_after_cancel():
    monitor = CancellableMonitor()
    monitor.advance()
    monitor.cancel()
    with pytest.raises(KeyboardInterrupt):
        monitor.advance()


def test_monitor_progress_accumulates_stages(capsys):
    with monitor_progress(True, "Starting") as monitor:
        for stage, unit_count in (("First", 2), ("Second", 3)):
            monitor.start_stage(stage, unit_count)
            for _ in range(unit_count):
                monitor.advance()
    output, error = capsys.readouterr()
    assert output == ""
    assert "Second" in error
    assert "5/5" in error


def test_track_progress_hidden_yields_items_without_a_bar(capsys):
    assert list(track_progress("abc", "Letters", shown=False)) == ["a", "b", "c"]
    assert capsys.readouterr().err.strip() == ""
