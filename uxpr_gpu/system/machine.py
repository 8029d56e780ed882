"""What this computer offers, within the limits of any container or batch job."""

import ctypes
import math
import os
import resource
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path

_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
#: Of SLURM, PBS, LSF and Grid Engine, which need not enforce what they allot.
_JOB_CORES = ("SLURM_CPUS_ON_NODE", "NCPUS", "LSB_DJOB_NUMPROC", "NSLOTS")
_JOB_NAMES = ("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID")


def usable_cores() -> int:
    """The cores that this process may keep busy."""
    has_affinity = hasattr(os, "sched_getaffinity")
    cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return max(1, math.ceil(min(cores, _cpu_quota(), *map(_from_environment, _JOB_CORES))))


def in_threads(count: int, work: Callable[[int], None]) -> None:
    """Call `work` with the number of each of `count` threads. The calling thread is number 0."""
    with ThreadPoolExecutor(count) as pool:
        others = pool.map(work, range(1, count))
        work(0)
        list(others)


def free_memory_bytes() -> int:
    """The memory that new work can count on."""
    import psutil

    limits = [limit for limit, _ in _memory_limits()]
    return int(0.9 * min([psutil.virtual_memory().available, *limits]))


def allocation() -> str:
    """Processes that agree on this share their cores and memory: a machine, job or container."""
    import psutil

    limit, owner = min(_memory_limits(), default=(math.inf, ""))
    job = next(filter(None, map(os.environ.get, _JOB_NAMES)), "")
    return f"{socket.gethostname()} {job or owner * (limit < psutil.virtual_memory().total)}"


def _memory_limits() -> Iterator[tuple[float, str]]:
    """Each in bytes, with what it belongs to."""
    for group in _cgroups("memory"):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):
            with suppress(OSError, ValueError):
                yield int((group / name).read_text()), str(group.stat().st_ino)
    if (resident := resource.getrlimit(resource.RLIMIT_RSS)[1]) > 0:
        yield resident, f"session {os.getsid(0)}"
    by_core_mb = _from_environment("SLURM_MEM_PER_CPU") * usable_cores()
    yield 2**20 * min(_from_environment("SLURM_MEM_PER_NODE"), by_core_mb), ""


@cache
def _cpu_quota() -> float:
    quotas = [math.inf]
    for group in _cgroups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # It is of the other version, or says "max".
                quota, period = map(int, " ".join((group / n).read_text() for n in names).split())
                quotas += [quota / period] * (quota > 0)
    return min(quotas)


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's control group and all above it, any of which may set a limit."""
    with suppress(OSError):
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, own = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                for group in (Path(own), *Path(own).parents):
                    yield _CGROUPS / controllers / group.relative_to("/")


def _from_environment(name: str) -> float:
    """Infinite if it is not set, or is 0."""
    text = os.environ.get(name, "")
    return (int(text) if text.isdecimal() else 0) or math.inf


def resident_bytes() -> int:
    """Return the memory that this process holds."""
    import psutil

    return psutil.Process().memory_info().rss


def return_freed_memory() -> None:
    with suppress(AttributeError):  # Only glibc has it.
        ctypes.CDLL(None).malloc_trim(0)
