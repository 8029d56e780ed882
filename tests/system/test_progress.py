import threading

from uxpr_gpu.system import progress


def test_work_that_shows_no_progress_says_that_it_goes_on(monkeypatch):
    said, lines = threading.Event(), []
    monkeypatch.setattr(progress, "_MOST_SILENT_S", 0.01)
    monkeypatch.setattr(progress.tqdm, "write", lambda line, _: (lines.append(line), said.set()))
    with progress.heartbeat("Training"):
        assert said.wait(60)
    assert lines[0].startswith("Training goes on [")
