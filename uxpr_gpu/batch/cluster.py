"""Start a Dask cluster on this machine, or join one."""

import asyncio
import gc
import json
import logging
import multiprocessing
import os
import tempfile
from collections.abc import AsyncIterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import dask
from distributed import Client, Nanny, Scheduler, Security
from distributed.core import Status

from uxpr_gpu.backends.choose import Choice, Device, choose
from uxpr_gpu.batch.tls import IsolatingSecurity
from uxpr_gpu.errors import SetupError
from uxpr_gpu.system.machine import usable_cores
from uxpr_gpu.system.process import spawning

#: What a worker takes before it holds any scan.
WORKER_BYTES = 2**29

#: One runs kernels, one uploads the next scan, and one hands on segments or asks XGBoost.
_CARD_THREADS = 3
_LOOPBACK = "127.0.0.1"
_LOCAL_SETTINGS = {
    # Workers hold no data that could be spilled, and a paused one would only miss its deadline.
    "distributed.worker.memory.target": False,
    "distributed.worker.memory.spill": False,
    "distributed.worker.memory.pause": False,
    "distributed.worker.profile.enabled": False,
    # No dashboard shows these, and they would cost the coordinator and the card's process.
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "60s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.client.scheduler-info-interval": "60s",
    "distributed.worker.memory.monitor-interval": "250ms",
    "distributed.diagnostics.nvml": False,  # It also raises on CUDA_VISIBLE_DEVICES=-1.
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # One heap keeps freed arrays, or each scan would fault them in anew, which in a virtual machine
    # can take as long as screening it. `worker.perform` hands back what is too much.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**30,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_MAX_": 0,
    "distributed.nanny.pre-spawn-environ.MALLOC_ARENA_MAX": 1,
}


class WorkerSpec(NamedTuple):
    """A worker to be started."""

    threads: int  # tasks at once
    card: str  # its CUDA_VISIBLE_DEVICES


def choose_apart(device: Device) -> Choice:
    """Run `choose` in another process, so that this one holds no memory on the first card."""
    if device == "cpu" or not find_spec("cupy"):
        return choose(device)
    with spawning(), ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(choose, device).result()


def worker_specs(
    cards: int, workers: int | None, n_scans: int, memory_bytes: int
) -> list[WorkerSpec]:
    """One worker per card and `workers` on the CPU: by default, one for each other core.

    Without cards, each worker sieves with an equal share of the cores.
    """
    most = max(1, min(n_scans, memory_bytes // (2 * WORKER_BYTES)))
    workers = workers or min(max(1, usable_cores() - cards), most)
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",") if visible else [str(card) for card in range(cards)]
    on_cards = [WorkerSpec(_CARD_THREADS, name) for name in names[:cards]]
    return on_cards + [WorkerSpec(1, "")] * workers


@asynccontextmanager
async def started(plan: list[WorkerSpec], memory_bytes: int) -> AsyncIterator[Client]:
    """A cluster on loopback only. Its throwaway keys keep the machine's other users out."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    security = IsolatingSecurity.temporary()
    shared = {"host": _LOOPBACK, "protocol": "tls", "security": security, "dashboard": False}
    shared["dashboard_address"] = f"{_LOOPBACK}:0"
    async with AsyncExitStack() as stack:
        stack.enter_context(spawning())
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="uxpr-"))
        stack.enter_context(dask.config.set({**_LOCAL_SETTINGS, "temporary-directory": scratch}))
        scheduler = await stack.enter_async_context(Scheduler(port=0, **shared))
        nannies = [
            Nanny(
                scheduler.address,
                nthreads=spec.threads,
                memory_limit=memory_bytes,
                env={"CUDA_VISIBLE_DEVICES": spec.card, "NUMBA_NUM_THREADS": "1"},
                silence_logs=logging.CRITICAL,
                **shared,
            )
            for spec in plan
        ]
        stack.push_async_callback(_kill_workers, nannies)
        await asyncio.gather(*nannies)
        await scheduler.listen("inproc://")  # This process need not encrypt what it tells itself.
        address = scheduler.listeners[-1].contact_address
        gc.freeze()  # Or each full collection would walk the model and its libraries.
        stack.callback(gc.unfreeze)
        yield await stack.enter_async_context(_client(address, security))


async def _kill_workers(nannies: list[Nanny]) -> None:
    """Kill the workers: they hold nothing worth waiting for, and may be deep in a task."""
    for nanny in nannies:
        nanny.status = Status.closing_gracefully  # Or it would start another.
    for nanny in nannies:
        if nanny.process and (process := nanny.process.process):  # It is forgotten once it ends.
            with suppress(Exception):  # It has ended already, or has not yet begun.
                await process.kill()
                await process.join(5)
    await asyncio.gather(*(nanny.close(timeout=1) for nanny in nannies), return_exceptions=True)


@asynccontextmanager
async def joined(address: str) -> AsyncIterator[Client]:
    """Join a cluster by its address or scheduler file, with Dask's configured TLS settings."""
    try:
        is_file = os.path.exists(address) or (
            ":" not in address and ("/" in address or address.endswith(".json"))
        )
        contact = json.loads(Path(address).read_bytes())["address"] if is_file else address
        client = await _client(contact, IsolatingSecurity())
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise SetupError(
            f"{address}: cannot join this scheduler ({error}). "
            "Check the address or file, and the TLS settings."
        ) from None
    async with client:
        yield client


def heed_cancellation() -> None:
    """Dask swallows a cancellation at some of its waits, and a task is sent only one."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError


def _client(address: str, security: Security) -> Client:
    return Client(address, security=security, asynchronous=True, set_as_default=False)
