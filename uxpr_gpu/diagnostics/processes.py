"""Child processes that cannot outstay a check."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from uxpr_gpu.diagnostics.verdicts import require


@contextmanager
def process_group(command: Sequence[Any], **options: Any) -> Iterator[subprocess.Popen]:
    """Start a process, and at the end kill it and all that it has started."""
    process = subprocess.Popen(command, process_group=0, stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):  # One that is stuck in the driver may never end.
            process.wait(2)


def run_python(*arguments: Any, gpu: bool, under: Sequence[str] = ()) -> str:
    """Return the output of a command that must succeed."""
    environment = os.environ | ({} if gpu else {"CUDA_VISIBLE_DEVICES": ""})
    command = [*under, sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    require(done.returncode == 0, (done.stderr + done.stdout)[-3000:])
    return done.stdout
