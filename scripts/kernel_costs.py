"""What the kernels cost, as far as that can be counted without a GPU. It needs the `test` extra.

It prints the compiler's registers and spills, and then runs a bag on the host harness and counts
launches, waits for the device, atomics, the bytes that cross to it and back or that kernels access,
and device memory.
"""

import argparse
import io
import re

from checkout import from_tests

from uxpr_gpu.backends.choose import make_backend
from uxpr_gpu.backends.kernel_sources import OPTIONS, kernel_names, source
from uxpr_gpu.config import load_config
from uxpr_gpu.diagnostics.agreement import runs_per_voxel
from uxpr_gpu.pipeline import find_segments
from uxpr_gpu.simulate import simulate_bag
from uxpr_gpu.unpack.levels import to_levels
from uxpr_gpu.unpack.working_grid import WorkingScan


def print_registers() -> None:
    from cupy.cuda import compiler

    for name in kernel_names():
        log, program = io.StringIO(), compiler._NVRTCProgram(source(name), name, method="cubin")
        program.compile((*OPTIONS, "-arch=sm_90", "--ptxas-options=-v"), log_stream=log)
        found = re.findall(
            r"\d+ (?:registers|bytes smem|bytes spill stores|bytes stack)", log.getvalue()
        )
        print(f"{name:16} {', '.join(found)}")


def print_traffic(voxel_mm: float) -> None:
    scan = simulate_bag(2000, 0, voxel_mm).scan
    for name in ("paper", "default"):
        settings = load_config(name).settings
        levels = to_levels(scan.hu, settings.unpack)
        runs = runs_per_voxel(levels.clip(settings.unpack.lowest_level))
        with from_tests("host_gpu").in_place_of_cupy() as cupy:
            pool = cupy.get_default_memory_pool()
            cupy.tally.clear()
            pool.free_all_blocks()
            find_segments(
                make_backend("gpu"), WorkingScan(levels, levels.shape, scan.affine), settings
            )
            print(f"{name}: {levels.shape}, {runs:.2f} runs per voxel: {dict(cupy.tally)}")
            print(f"  {pool.total_bytes() / 1e6:.0f} MB of device memory")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--voxel-mm", type=float, default=4, help="the harness is slow below 4")
    voxel_mm = parser.parse_args().voxel_mm
    print_registers()
    print_traffic(voxel_mm)
