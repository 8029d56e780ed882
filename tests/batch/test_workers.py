"""Workers that join and leave a shared cluster at awkward moments. The scheduler is a mock."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from types import SimpleNamespace
from unittest.mock import AsyncMock

import pytest

from uxpr_gpu import __version__
from uxpr_gpu.batch import cluster, screen
from uxpr_gpu.batch.messages import Cause, TaskFailure, WorkerInfo
from uxpr_gpu.batch.pool import Claim, Limits, Place, Pool, Worker


class Cluster(Pool):
    """Worker "bad" says nothing until it is released, and is then refused."""

    def __init__(self, folder):
        super().__init__(self, folder, "", "auto", Limits(wait_s=0.5))
        self.present, self.released = {"good": 1}, asyncio.Event()

    async def nthreads(self):
        return self.present

    async def _send(self, worker, call, timeout_s):
        if worker.address == "bad":
            await self.released.wait()
            return TaskFailure(Cause.WORKER, "it cannot see the run")
        return "CPU" if worker.machine else WorkerInfo(__version__, "host", "group", 2, 2**34, [])


def test_a_bad_worker_that_comes_and_goes_neither_stalls_nor_stops_the_run(tmp_path):
    async def scenario():
        pool = Cluster(tmp_path)

        async def work():
            async with pool.claimed(Claim(0, Place.READER)) as worker:
                return worker.address

        async def until(condition):
            while not condition():
                await asyncio.sleep(0.01)

        watch = asyncio.create_task(pool.watch())
        await pool.opened.wait()
        pool.present = {"good": 1, "bad": 1}
        await until(lambda: "bad" in pool.workers)
        waiting = asyncio.create_task(work())
        await asyncio.sleep(0)
        pool.released.set()
        assert await asyncio.wait_for(waiting, 30) == "good"
        pool.present = {"good": 1}
        await asyncio.wait([watch], timeout=1.5)
        assert not watch.done()

    asyncio.run(scenario())


@pytest.mark.parametrize(("device", "ready"), [("auto", True), ("gpu", False)])
def test_a_joined_worker_whose_card_is_unusable_serves_on_the_cpu_if_it_may(
    tmp_path, device, ready
):
    class Unusable(Pool):
        async def _send(self, worker, call, timeout_s):
            if not worker.machine:
                return WorkerInfo(__version__, "host", "group", 2, 2**34, ["card"])
            return "CPU" if call.args[-1] is None else TaskFailure(Cause.CARD, "no NVRTC")

    async def scenario():
        pool = Unusable(None, tmp_path, "", device, Limits())
        pool.workers["one"] = worker = Worker("one", 1)
        await pool._register(worker)
        assert (worker.ready, pool.able(Place.READER)) == (ready, [worker] * ready)

    asyncio.run(scenario())


def test_workers_that_end_or_start_meanwhile_do_not_spoil_the_end_of_a_run():
    nannies = [AsyncMock(), AsyncMock(), AsyncMock(process=None)]
    ending, starting = (nanny.process.process for nanny in nannies[:2])
    ending.kill.side_effect = lambda: setattr(nannies[0].process, "process", None)
    starting.join.side_effect = AssertionError("can only join a started process")
    asyncio.run(cluster._kill_workers(nannies))
    ending.join.assert_awaited_once()
    assert [nanny.close.await_count for nanny in nannies] == [1, 1, 1]


def machines(**cards_by_worker):
    """A pool of ready workers. Each is on the machine that its name starts with."""
    pool = Pool(None, None, "", "gpu", Limits())
    for name, card in cards_by_worker.items():
        info = WorkerInfo(__version__, name[0], name[0], 4, 2**34, [])
        pool.workers[name] = Worker(name, 2 if card else 1, machine=info, card=card, ready=True)
        pool._memory[name[0]] = 2**34
    return pool


async def ask(pool, stack, *claims):
    """Return who serves each claim at once: None if nobody ever can, or else "waits"."""
    entering = [asyncio.create_task(stack.enter_async_context(pool.claimed(c))) for c in claims]
    await asyncio.sleep(0.01)
    return [e.result() and e.result().address if e.done() else "waits" for e in entering]


def test_a_scan_stays_on_a_machine_with_a_card():
    async def scenario():
        pool = machines(a_card="0", a_cpu=None, b_card="1", c_cpu=None)
        async with AsyncExitStack() as stack:
            reads = await ask(pool, stack, *(Claim(1, Place.READER) for _ in range(4)))
            assert sorted(reads) == ["a_cpu", "b_card", "b_card", "waits"]
            later = Claim(0, Place.HOST), Claim(0, Place.CARD, "a"), Claim(0, Place.HOST, "a")
            assert await ask(pool, stack, *later) == ["c_cpu", "a_card", "waits"]
            del pool.workers["a_card"]
            assert await ask(pool, stack, Claim(0, Place.CARD, "a")) == [None]

    asyncio.run(scenario())


def test_reading_does_not_run_far_ahead_of_the_card():
    async def scenario():
        pool = machines(a_card="0", a_cpu=None, a_other=None)
        async with AsyncExitStack() as stack:
            for queued, reader in ((3, "a_cpu"), (1, "waits")):
                await ask(pool, stack, *(Claim(0, Place.CARD, "a") for _ in range(queued)))
                assert await ask(pool, stack, Claim(1, Place.READER)) == [reader]

    asyncio.run(scenario())


@pytest.mark.parametrize("moment", ["answering", "watching", "connecting"])
def test_no_call_to_dask_can_swallow_the_end_of_a_run(tmp_path, monkeypatch, moment):
    async def scenario():
        called = asyncio.Event()

        async def call():
            if not called.is_set():
                called.set()
                if moment != "answering":  # Else the answer and the cancellation coincide.
                    with suppress(asyncio.CancelledError):
                        await asyncio.Future()
            return {}

        @asynccontextmanager
        async def joined(_address):
            await call()
            yield client

        client = SimpleNamespace(nthreads=call)
        if moment == "connecting":
            monkeypatch.setattr(cluster, "joined", joined)
            job = screen.Job([], None, tmp_path, scheduler="mock")
            work = screen._Screening.work(SimpleNamespace(job=job, run=None), [], 0)
        else:
            work = Pool(client, tmp_path, "", "cpu", Limits()).watch()
        task = asyncio.create_task(work)
        await called.wait()
        task.cancel()
        await asyncio.wait([task], timeout=10)
        assert task.cancelled()

    asyncio.run(scenario())
