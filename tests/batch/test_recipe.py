"""The recipe of docs/clusters.md, with stand-ins for SLURM's commands that run jobs here."""

import os
import re
import subprocess
import sys

from tests.toys import ROOT

SLURM = {
    "sbatch": 'SLURM_JOB_ID=$$ setsid bash -c "$(cat "$1")" >/dev/null 2>&1 & echo "Submitted $!"',
    "scancel": 'kill -- "-$1"',
}


def test_the_tls_files_and_dask_jobqueue(night, tmp_path):
    blocks = dict(
        re.findall(r"```(bash|python)\n(.*?)```", (ROOT / "docs/clusters.md").read_text(), re.S)
    )
    (tmp_path / "recipe.py").write_text(blocks["python"].replace("=4,", "=1,"))
    for name, text in SLURM.items():
        (tmp_path / name).write_text(f"#!/bin/bash\n{text}\n")
        (tmp_path / name).chmod(0o700)
    night.add("a", "b", "c")
    env = night.environment(
        PATH=f"{tmp_path}:{os.environ['PATH']}",
        DASK_JOBQUEUE__SLURM__INTERFACE="lo",
        DASK_TEMPORARY_DIRECTORY=tmp_path,
        CUDA_VISIBLE_DEVICES="",
    )
    arguments = sys.executable, "recipe.py", night.archive, night.model, night.run
    command = ["bash", "-ec", f'{blocks["bash"]}"$@"', "-", *arguments]
    done = subprocess.run(
        command, env=env, cwd=tmp_path, capture_output=True, text=True, timeout=240
    )
    assert "3 scans = 3 flagged" in done.stdout, done.stderr
    assert "Worker tls://127.0.0.1" in (night.run / "run.log").read_text()
