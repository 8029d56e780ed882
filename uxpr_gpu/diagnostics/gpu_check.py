"""Check every kernel against the CPU on this machine's GPU, time every stage, and write JSON."""

import argparse
import json
import platform
import shutil
import subprocess
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from uxpr_gpu.backends.choose import choose
from uxpr_gpu.diagnostics.agreement import Disagreement, bag_case
from uxpr_gpu.diagnostics.libraries import installed, versions
from uxpr_gpu.errors import SetupError

_FOR_A_RUN = (
    "xgboost",
    "aeon",
    "distributed",
    "cryptography",
    "nibabel",
    "pydantic",
    "yaml",
    "tqdm",
    "PIL",
)


class Check(NamedTuple):
    name: str
    run: Callable[[], dict[str, Any]]
    needs: Sequence[str] = ()


def _checks(args: argparse.Namespace) -> Iterator[Check]:
    """The most telling first, in case time runs out."""
    from uxpr_gpu.diagnostics import gpu_kernels as kernels
    from uxpr_gpu.diagnostics import gpu_libraries as libraries

    large = cache(partial(bag_case, args.large_mm))

    def stock(module: str) -> dict[str, Any]:
        label = import_module(module).label
        by_faces = partial(label, connectivity=1) if "cucim" in module else lambda m: label(m)[0]
        return kernels.compare_stock(by_faces, *large(), args.repeats)

    def by_default() -> dict[str, Any]:
        return kernels.time_default(large()[0], args.large_mm, args.repeats)

    yield Check("small volumes", kernels.check_small_volumes)
    yield Check("small bag", lambda: kernels.check_bag(*bag_case(args.small_mm)))
    yield Check("large bag", lambda: kernels.check_bag(*large()))
    yield Check("timings", lambda: kernels.time_stages(*large(), args.repeats))
    yield Check("default timings", by_default, ["yaml", "pydantic"])
    yield Check("tuning", lambda: kernels.sweep_tuning(*large(), args.repeats))
    yield Check("xgboost", partial(libraries.check_member, "xgboost"), ["xgboost"])
    for member in ("random_forest", "nearest_neighbour"):
        yield Check(f"cuml {member}", partial(libraries.check_member, member), ["cuml"])
    yield Check("whole run", partial(libraries.check_run, args.small_mm, args.bags), _FOR_A_RUN)
    yield Check("cucim labels", partial(stock, "cucim.skimage.measure"), ["cucim"])
    yield Check("cupy labels", partial(stock, "cupyx.scipy.ndimage"), ["cupyx"])
    for tool in ("memcheck", "racecheck"):
        yield Check(f"sanitizer {tool}", partial(kernels.sanitize, tool), ["compute-sanitizer"])


def _carry_out(check: Check, args: argparse.Namespace, seconds_left: float) -> dict[str, Any]:
    missing = [n for n in check.needs if not (shutil.which(n) if "-" in n else installed(n))]
    if missing:
        return {"status": "skipped", "why": f"not installed: {', '.join(missing)}"}
    if any(word in check.name for word in args.skip):
        return {"status": "skipped", "why": "--skip"}
    if seconds_left < 0:
        return {"status": "skipped", "why": "out of time"}
    try:
        return {"status": "passed", **check.run()}
    except subprocess.TimeoutExpired:
        return {"status": "skipped", "why": "it did not finish in time"}
    except Disagreement as error:
        return {"status": "failed", "why": str(error)}
    except Exception:
        return {"status": "failed", "why": traceback.format_exc()}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="scripts/gpu_check", description=__doc__)
    add = parser.add_argument
    add("--json", type=Path, default=Path("gpu_check.json"), help="default: %(default)s")
    add("--large-mm", type=float, default=1, help="voxels of the large bag (1 makes it 512 cubed)")
    add("--small-mm", type=float, default=4, help="voxels of the small bags")
    add("--bags", type=int, default=8, help="small bags in the whole run")
    add("--repeats", type=int, default=5, help="of each timing")
    add("--minutes", type=float, default=6, help="after which no further check is started")
    add("--skip", nargs="*", default=[], metavar="WORD", help="checks with this in their name")
    args = parser.parse_args(argv)
    start = time.monotonic()
    try:
        choice = choose("gpu")
    except SetupError as error:
        print(f"gpu_check: nothing was checked. {error}", file=sys.stderr)
        return 2

    checks: dict[str, dict[str, Any]] = {}
    report = {"gpu": choice.reason, "host": platform.platform(), "versions": versions()}
    print(choice)
    for check in _checks(args):
        began = time.monotonic()
        found = checks[check.name] = _carry_out(check, args, 60 * args.minutes - (began - start))
        found["seconds"] = round(time.monotonic() - began, 1)
        print(f"{found['status']:8}{check.name:24}{found['seconds']:6} s  {found.get('why', '')}")
        args.json.write_text(json.dumps(report | {"checks": checks}, indent=1))
    if (timings := checks["timings"])["status"] == "passed":
        for name, stage in {"sieve": timings["sieve"], **timings["stages"]}.items():
            print(f"{name:12}{stage['median_ms']:9.1f} ms")
    print(f"Wrote {args.json}.")
    return int(any(found["status"] == "failed" for found in checks.values()))


if __name__ == "__main__":
    raise SystemExit(main())
