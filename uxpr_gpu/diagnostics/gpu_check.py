"""Check and time the CUDA path on this machine's first card, and write JSON after each check."""

import argparse
import json
import os
import pickle
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from uxpr_gpu.diagnostics import pack
from uxpr_gpu.diagnostics.libraries import installed, versions
from uxpr_gpu.diagnostics.processes import process_group
from uxpr_gpu.diagnostics.verdicts import Disagreement, Skipped
from uxpr_gpu.errors import UxprError
from uxpr_gpu.system.files import writing

_FOR_A_RUN = ("aeon", "cryptography", "distributed", "isal", "nibabel", "pydantic", "xgboost")
_DISTINCT_BAGS = 3
_SPARE_S = 5  # for ending the last check and clearing up


class Check(NamedTuple):
    """A function that runs in a process of its own, and gets the options as first argument."""

    name: str
    function: str  # as module.name, within this package
    arguments: tuple = ()
    limit_s: float = 60
    needs: Sequence[str] = ()  # modules, or programs if they have a hyphen
    after: Sequence["Check"] = ()  # preparations, which all start at the beginning
    is_timed: bool = False


def _checks(options: argparse.Namespace) -> Iterator[Check]:
    """The most telling first, in case time runs out."""
    count = range(min(_DISTINCT_BAGS, options.bags))
    bag = Check("simulating", "gpu_kernels.simulate", (), 120)
    files = [Check("simulating", "gpu_runs.write_bag", (i,), 120, _FOR_A_RUN) for i in count]
    model = Check("preparing the model", "gpu_runs.prepare_model", (), 180, _FOR_A_RUN)

    yield Check("small volumes", "gpu_kernels.check_small_volumes", limit_s=150)
    for method in ("default", "paper"):
        yield Check(f"{method} bag", "gpu_kernels.check_bag", (method,), 90, after=[bag])
    yield Check("real scan", "gpu_runs.check_scan", (), 180, _FOR_A_RUN, [model])
    yield Check("timings", "gpu_kernels.time_stages", after=[bag], is_timed=True)
    for name, function in (("network", "check_answers"), ("training", "check_training")):
        yield Check(name, f"gpu_network.{function}", (), 90, _FOR_A_RUN, [model], is_timed=True)
    limit_s = options.screen_s + 90
    for name, suffix in (("throughput", ".nii"), ("gzipped throughput", ".nii.gz")):
        yield Check(name, "gpu_runs.time_archive", (suffix,), limit_s, _FOR_A_RUN, [model, *files])
    for tool in ("memcheck", "racecheck"):
        yield Check(f"sanitizer {tool}", "gpu_kernels.sanitize", (tool,), 60, ["compute-sanitizer"])
    for library in ("cucim", "cupyx"):
        yield Check(
            f"{library} labels", "gpu_kernels.compare_stock", (library,), 60, [library], [bag]
        )
    yield Check("xgboost", "gpu_libraries.check_member", ("xgboost",), needs=["xgboost"])
    for member in ("random_forest", "nearest_neighbour"):
        yield Check(f"cuml {member}", "gpu_libraries.check_member", (member,), needs=["cuml"])
    yield Check("tuning", "gpu_kernels.sweep_tuning", after=[bag])


class _Runner:
    """It never touches the card itself, so a check that hangs there cannot take it along."""

    def __init__(self, options: argparse.Namespace, stack: ExitStack) -> None:
        self.options, self._stack = options, stack
        self._deadline = time.monotonic() + 60 * options.minutes - _SPARE_S
        self._started: dict[tuple, tuple[subprocess.Popen, Path, float, ExitStack]] = {}

    def why_skipped(self, check: Check) -> str:
        if any(word in check.name for word in self.options.skip):
            return "--skip"
        if check.name == "real scan" and not self.options.scan:
            return "no --scan was given"
        missing = [n for n in check.needs if not (shutil.which(n) if "-" in n else installed(n))]
        advice = " (see --pack)" * (check.needs is _FOR_A_RUN)
        return f"not installed: {', '.join(missing)}{advice}" if missing else ""

    def start(self, check: Check) -> None:
        if (key := (check.function, check.arguments)) not in self._started:
            path, own = self.options.work / f"check{len(self._started)}", ExitStack()
            end = min(time.monotonic() + check.limit_s * self.options.patience, self._deadline)
            path.write_bytes(pickle.dumps((check.function, (self.options, *check.arguments), end)))
            command = [sys.executable, "-c", f"import {__spec__.name} as m; m.carry_out()", path]
            output = own.enter_context(path.with_suffix(".log").open("wb"))
            process = own.enter_context(process_group(command, stdout=output, stderr=output))
            self._started[key] = process, path, end, own
            self._stack.push(own)

    def wait_for_all(self) -> None:
        """Wait for every started process, so that no preparation runs beside a timing."""
        for process, _, end, _ in self._started.values():
            with suppress(subprocess.TimeoutExpired):
                process.wait(max(0, end - time.monotonic()))

    def result(self, check: Check) -> dict[str, Any]:
        for preparation in check.after:
            if (found := self.result(preparation))["status"] != "passed":
                return found | {"why": f"while {preparation.name}: {found['why']}"}
        if check.is_timed:
            self.wait_for_all()
        self.start(check)
        process, path, end, own = self._started[check.function, check.arguments]
        try:
            with own:
                process.wait(max(0, end - time.monotonic()))
        except subprocess.TimeoutExpired:
            path.with_suffix(".late").touch()
        output = path.with_suffix(".log").read_text(errors="replace")[-2000:]
        if path.with_suffix(".json").exists():
            found = json.loads(path.with_suffix(".json").read_text())
            return found | ({"output": output} if found["status"] == "failed" else {})
        if path.with_suffix(".late").exists():
            limit = "--minutes" if end == self._deadline else "its own limit (see --patience)"
            return {"status": "timed out", "why": f"it reached {limit}. {output}".strip()}
        return {"status": "failed", "why": f"it ended with code {process.returncode}. {output}"}


def carry_out() -> None:
    """The body of a check's process."""
    path = Path(sys.argv[1])
    function, arguments, end = pickle.loads(path.read_bytes())
    # It ends by itself even if its parent has been killed.
    watchdog = threading.Timer(end + _SPARE_S - time.monotonic(), os.killpg, (0, signal.SIGKILL))
    watchdog.daemon = True
    watchdog.start()
    module, name = function.split(".")
    try:
        run = getattr(import_module(f"{__package__}.{module}"), name)
        found = {"status": "passed", **(run(*arguments) or {})}
    except Skipped as reason:
        found = {"status": "skipped", "why": str(reason)}
    except Disagreement as error:
        found = error.figures | {"status": "failed", "why": str(error)}
    except UxprError as error:
        found = {"status": "failed", "why": str(error)}
    except Exception:
        found = {"status": "failed", "why": traceback.format_exc()}
    with writing(path.with_suffix(".json"), sync=False) as aside:
        aside.write_text(json.dumps(found))


def _options(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/gpu_check", description=__doc__)

    def path(text: str) -> Path:
        return Path(text).absolute()

    add = parser.add_argument
    add("--json", type=path, default="gpu_check.json", help="default: gpu_check.json")
    add("--scan", type=path, help="a real scan to screen and verify")
    add("-m", "--model", type=path, help="default: the pack's, or general")
    add("--large-mm", type=float, default=1, help="voxels of the bags (1 makes them 512 cubed)")
    add("--bags", type=int, default=2000, help="in an archive (2000)")
    add("--screen-s", type=float, default=45, help="the most time to screen an archive for (45)")
    add("--repeats", type=int, default=5, help="of each timing (5)")
    add("--patches", type=int, default=1000, help="the most for the network at once (1000)")
    add("--steps", type=int, default=1000, help="of training the network (1000)")
    add("--minutes", type=float, default=8, help="for everything (8)")
    add("--patience", type=float, default=1, help="multiplies each check's own time limit")
    add("--skip", nargs="*", default=[], metavar="WORD", help="checks with this in their name")
    add = parser.add_argument_group("for a machine without a network").add_argument
    add(
        "--pack", type=path, metavar="DIR", help="gather wheels and a model here, and check nothing"
    )
    add("--python", default="3.12", metavar="X.Y", help="of the machine to pack for (3.12)")
    add("--use", type=path, metavar="DIR", help="take what this machine lacks from such a pack")
    options = parser.parse_args(argv)
    for given in filter(None, (options.scan, options.model)):
        if not given.exists():
            parser.error(f"{given} does not exist")
    return options


def _check_all(options: argparse.Namespace, stack: ExitStack) -> int:
    runner = _Runner(options, stack)
    if options.use:
        options.model = options.model or options.use / pack.MODEL
        sys.path.insert(0, str(pack.unpack_wheels(options.use, options.work / "site")))
        os.environ["PYTHONPATH"] = os.pathsep.join((sys.path[0], os.environ.get("PYTHONPATH", "")))
    os.environ["PATH"] += f"{os.pathsep}{os.environ.get('CUDA_PATH', '/usr/local/cuda')}/bin"
    os.environ["CUDA_VISIBLE_DEVICES"] = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    for check in _checks(options):
        for preparation in () if runner.why_skipped(check) else check.after:
            runner.start(preparation)
    card = runner.result(Check("card", "gpu_runs.describe_card"))
    if card["status"] != "passed":
        print(f"gpu_check: nothing was checked. {card['why']}", file=sys.stderr)
        return 2
    print(f"Using {card['gpu']}.")

    checks: dict[str, dict[str, Any]] = {}
    report = {"gpu": card["gpu"], "host": platform.platform(), "versions": versions()}
    for check in _checks(options):
        began, why = time.monotonic(), runner.why_skipped(check)
        found = {"status": "skipped", "why": why} if why else runner.result(check)
        checks[check.name] = found | {"seconds": (seconds := round(time.monotonic() - began, 1))}
        with writing(options.json) as aside:
            aside.write_text(json.dumps(report | {"checks": checks}, indent=1))
        remark = found.get("why") or found.get("summary", "")
        print(f"{found['status']:10}{check.name:24}{seconds:6} s  {remark}")
    print(f"Wrote {options.json}.")
    return int(any(found["status"] not in ("passed", "skipped") for found in checks.values()))


def main(argv: Sequence[str] | None = None) -> int:
    options = _options(argv)
    try:
        with ExitStack() as stack:
            options.work = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="uxpr-")))
            if not options.pack:
                return _check_all(options, stack)
            size = pack.make_pack(options.pack, options.python, options.model, options.work)
    except (UxprError, OSError) as error:
        print(f"gpu_check: {error}", file=sys.stderr)
        return 2
    print(
        f"Packed {size / 1e6:.1f} MB. Beside the card: scripts/gpu_check --use {options.pack.name}"
    )
    return 0


if __name__ == "__main__":
    for number in (signal.SIGTERM, signal.SIGHUP):  # They must end the checks too.
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    raise SystemExit(main())
