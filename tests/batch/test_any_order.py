"""The scheduler and the pool together: whatever befalls the workers, every scan ends."""

import asyncio
import logging
import random
from pathlib import Path

import pytest

from tests.batch.simulated import Cluster, Process, SimulatedClock
from uxpr_gpu.batch import pool as pool_module
from uxpr_gpu.batch.messages import Cause, ScanTask
from uxpr_gpu.batch.pool import Limits, Pool
from uxpr_gpu.batch.route import route
from uxpr_gpu.batch.scheduler import ScanScheduler
from uxpr_gpu.errors import SetupError
from uxpr_gpu.scans import Reading

FAULTS = "dies", "hangs", Cause.WORKER, Cause.MEMORY, Cause.SCAN


def scans(count):
    return [ScanTask(None, Path(), {"scan": f"s{i}", "source": f"s{i}"}) for i in range(count)]


async def screen(cluster, tasks, device, limits, *meanwhile):
    """Return the outcomes, as `uxpr screen` gathers them."""
    outcomes, pool = [], Pool(cluster, Path(), "", device, limits)
    scheduler = ScanScheduler(pool, Reading(), outcomes.append, False, has_network=True)
    async with asyncio.timeout(1000), asyncio.TaskGroup() as group:
        helpers = [group.create_task(job) for job in (pool.watch(), *meanwhile)]
        await pool.opened.wait()
        helpers.append(group.create_task(scheduler.serve()))
        scheduler.submit(tasks)
        await scheduler.idle.wait()
        for helper in helpers:
            helper.cancel()
    return outcomes


async def random_night(rng):
    processes, has_cards = [], rng.random() < 0.75
    for machine in "ab"[: rng.randint(1, 2)]:
        if has_cards and (machine == "a" or rng.random() < 0.5):
            processes.append(Process(f"{machine} card", 3, machine, f"{machine} 0"))
        hosts = range(rng.randint(0 if processes else 1, 2))
        processes += [Process(f"{machine}{i}", rng.randint(1, 2), machine, None) for i in hosts]
    tasks, deaths = scans(rng.randint(1, 8)), rng.choice([0, 0, 1, 2, 4][: 3 + len(processes)])
    faults = {
        task.name: (rng.choice(route(task)).name, rng.choice(FAULTS))
        for task in tasks
        if rng.random() < 0.25
    }
    cluster = Cluster(rng, processes, faults)

    async def kill_at_random():
        for _ in range(deaths):
            await asyncio.sleep(rng.uniform(0, 4))
            if living := [process for process in cluster.processes.values() if process.is_alive]:
                cluster.kill(rng.choice(living))

    device = rng.choice(["gpu" if has_cards else "cpu", "auto"])
    outcomes = await screen(cluster, tasks, device, Limits(timeout_s=2), kill_at_random())
    assert sorted(outcome.scan for outcome in outcomes) == [task.name for task in tasks]
    failed = {outcome.scan for outcome in outcomes if outcome.error}
    assert failed >= faults.keys()
    # A sound scan is given up only if its worker dies again while it is tried alone.
    assert len(failed - faults.keys()) <= deaths


@pytest.mark.parametrize("first", range(0, 2000, 500))
def test_every_scan_ends_in_any_order_of_deaths_hangs_and_restarts(first, monkeypatch, caplog):
    monkeypatch.setattr(pool_module, "_SET_UP_S", 5)
    caplog.set_level(logging.ERROR, "uxpr_gpu.batch")
    for seed in range(first, first + 500):
        try:
            asyncio.run(random_night(random.Random(seed)), loop_factory=SimulatedClock)
        except Exception as error:
            error.add_note(f"with seed {seed}")
            raise


def one_worker(faults):
    return Cluster(random.Random(0), [Process("only", 1, "a", None)], faults)


def test_a_scan_that_is_forgotten_stops_the_run(monkeypatch):
    async def night():
        monkeypatch.setattr(ScanScheduler, "_screen_one", lambda *_: asyncio.Future())
        await screen(one_worker({}), scans(1), "cpu", Limits())

    with pytest.RaisesGroup(pytest.RaisesExc(SetupError, match="s0.*idle"), flatten_subgroups=True):
        asyncio.run(night(), loop_factory=SimulatedClock)


def test_scans_that_wait_for_a_worker_say_so(monkeypatch, caplog):
    async def night():
        monkeypatch.setattr(Cluster, "_succeed", lambda *_: asyncio.sleep(0))
        await screen(one_worker({"s0": ("read", "dies")}), scans(2), "cpu", Limits(wait_s=100))

    with pytest.RaisesGroup(pytest.RaisesExc(SetupError, match="No worker is left")):
        asyncio.run(night(), loop_factory=SimulatedClock)
    assert caplog.text.count("2 scans, such as s0, are waiting for a worker") == 3
