"""Time `uxpr review` in Chromium, on a large run of links to the results of a small one."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

from uxpr_gpu.results.journal import rewrite_journal
from uxpr_gpu.results.manifest import write_manifest
from uxpr_gpu.results.outcome import stamp
from uxpr_gpu.results.run import Run

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
_SHOWN = "() => bag?.voxels && ($('closeup').hidden || $('closeup').complete)"


def enlarge(small: Run, folder: Path, count: int) -> None:
    (folder / "scans").mkdir()
    originals, names = [o for o in small.outcomes.values() if o.has_result], []
    for number, outcome in zip(range(count), cycle(originals)):
        names.append(name := f"bag_{number:06}.nii.gz")
        copy = folder / f"scans/{names[number % len(originals)]}.h5"
        if number < len(originals):
            shutil.copyfile(small.result_file(outcome.scan), copy)
        else:
            os.link(copy, folder / f"scans/{name}.h5")
    outcomes = (
        replace(o, scan=n, source=f"/{n}", digest=n, stamp=stamp(folder / f"scans/{n}.h5"))
        for n, o in zip(names, cycle(originals))
    )
    rewrite_journal(folder, outcomes)
    write_manifest(folder, replace(small.manifest, scans=names, sources=[]))


def measure(address: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_QUIET)
        page, started = browser.new_page(viewport={"width": 1366, "height": 680}), time.monotonic()
        page.goto(address)
        page.wait_for_function(_SHOWN)
        print(f"The page and its first bag: {time.monotonic() - started:.2f} s")
        page.select_option("#sort", "name")
        for title, pause_s in ("after a second's look", 1), ("at once", 0):
            taken = []
            for _ in range(20):
                page.wait_for_function(_SHOWN)
                time.sleep(pause_s)
                started = time.monotonic()
                page.keyboard.press("f")
                page.wait_for_function(_SHOWN)
                taken.append(time.monotonic() - started)
            print(f"The next bag, {title}: {np.median(taken):.2f} s, at most {max(taken):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="of six bags or more")
    parser.add_argument("--bags", type=int, default=20_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        enlarge(Run.open(args.run), Path(scratch), args.bags)
        command, started = [sys.executable, "-m", "uxpr_gpu", "review", scratch], time.monotonic()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout
                address = server.stdout.readline().split()[-1]
                print(f"The command: {time.monotonic() - started:.2f} s")
                measure(address)
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
