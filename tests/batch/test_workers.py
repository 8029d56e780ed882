"""Workers that join and leave a shared cluster at awkward moments. The scheduler is a mock."""

import asyncio
from contextlib import asynccontextmanager, suppress
from types import SimpleNamespace

import pytest

from uxpr_gpu import __version__
from uxpr_gpu.batch import cluster, screen
from uxpr_gpu.batch.pool import Claim, Limits, Pool
from uxpr_gpu.batch.station import Description, Trouble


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
            return Trouble("worker", "it cannot see the run")
        return "CPU" if worker.machine else Description(__version__, "host", 2, 2**34, [])


def test_a_bad_worker_that_comes_and_goes_neither_stalls_nor_stops_the_run(tmp_path):
    async def scenario():
        pool = Cluster(tmp_path)

        async def work():
            async with pool.claimed(Claim(0, True)) as worker:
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
            job = screen.Job([], SimpleNamespace(digest=""), tmp_path, scheduler="mock")
            work = screen._work(job, SimpleNamespace(folder=tmp_path), [], 0)
        else:
            work = Pool(client, tmp_path, "", "cpu", Limits()).watch()
        task = asyncio.create_task(work)
        await called.wait()
        task.cancel()
        await asyncio.wait([task], timeout=10)
        assert task.cancelled()

    asyncio.run(scenario())
