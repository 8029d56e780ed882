"""The whole way from Python, in a script with no `__main__` guard and inside a running loop."""

import subprocess
import sys

import pandas as pd
import pytest

import uxpr_gpu
from tests.toys import environment, toy_bag, write_labelled

SCRIPT = """
import asyncio, os, signal
import uxpr_gpu

print("top level")
model = uxpr_gpu.train("old/objects.csv", config="ci", device="cpu")
before = dict(os.environ), signal.getsignal(signal.SIGTERM)

async def cell():
    return uxpr_gpu.screen("new/scans", "run", model=model, workers=1, device="cpu", units="HU")

run = asyncio.run(cell())
assert before == (dict(os.environ), signal.getsignal(signal.SIGTERM))
print(run.summary.devices.tolist())
scores = uxpr_gpu.evaluate("new/objects.csv", run=run).detection.set_index("measure")
print("found", scores.value["devices_found"])
"""


def test_train_screen_and_evaluate(tmp_path):
    write_labelled(tmp_path / "old", range(12))
    write_labelled(tmp_path / "new", range(30, 33))
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True, text=True)
    assert done.stdout.splitlines() == ["top level", "[0, 1, 2]", "found 1.0"], done.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new", "old", "run", "script.py"]


def test_a_runs_tables_and_results(morning):
    run = uxpr_gpu.open_run(str(morning / "run"))
    for name in "summary", "devices":
        frame, stored = getattr(run, name), pd.read_csv(morning / f"run/{name}.csv")
        numbers = frame.select_dtypes("number").columns
        assert list(frame.columns) == list(stored.columns)
        pd.testing.assert_frame_equal(frame[numbers].astype(float), stored[numbers].astype(float))
    result = run.result("lane0/bag2.nii")
    assert result.flagged and result.device_labels.max() == len(result.devices) == 2
    with pytest.raises(uxpr_gpu.SetupError, match="not screened"):
        run.result("<b>cut.nii")


def test_reprs_are_a_few_lines(morning, model):
    run, scan = uxpr_gpu.open_run(morning / "run"), toy_bag(1, 2)[0]
    result = uxpr_gpu.screen_scan(scan, model)
    for thing in run, run.result("tilted"), model, scan, result, result.segments:
        assert len(repr(thing)) < 400 and " at 0x" not in repr(thing)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"unit": "hu"}, "mean 'units'"), ({"workers": 0}, "above 0")],
)
def test_a_mistaken_option_is_named(morning, model, tmp_path, options, message):
    with pytest.raises(uxpr_gpu.SetupError, match=message):
        uxpr_gpu.screen(morning / "archive", tmp_path / "run", model, **options)
