"""A Dask cluster on a simulated clock, whose workers die, hang and come back at random."""

import asyncio
import selectors
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from itertools import count

from uxpr_gpu import __version__
from uxpr_gpu.batch import worker as remote
from uxpr_gpu.batch.messages import Cause, TaskFailure, WorkerInfo
from uxpr_gpu.batch.route import BATCHED, route
from uxpr_gpu.pipeline import Timings
from uxpr_gpu.results.outcome import Outcome


class SimulatedClock(asyncio.SelectorEventLoop):
    """An event loop whose time jumps to the next timer."""

    def __init__(self):
        loop, self.now = self, 0.0

        class Jumping(selectors.SelectSelector):
            def select(self, timeout=None):
                loop.now += timeout
                return []

        super().__init__(Jumping())

    def time(self):
        return self.now


@dataclass(eq=False)
class Process:
    address: str
    threads: int
    machine: str
    card: str | None
    token: str | None = None
    is_alive: bool = True
    running: set = field(default_factory=set)


class Answer:
    """Dask's future. As there, answers that are ready together share one request."""

    def __init__(self, cluster, call, address):
        self.cluster, self.call, self.address = cluster, call, address
        self.value = asyncio.Future()

    def __await__(self):
        return self._result().__await__()

    async def _result(self):
        value = await asyncio.shield(self.value)
        if isinstance(value, CancelledError):
            raise value
        if self.cluster.request.done():
            self.cluster.request = asyncio.create_task(self.cluster.pause(0.3))
        await self.cluster.request
        return value

    def release(self):
        self.cluster.unanswered.pop(self, None)
        if not self.value.done():
            self.value.set_result(CancelledError())


class Cluster:
    """What the pool uses of Dask's client. `faults` gives some scans a stage and what it does."""

    def __init__(self, rng, processes, faults):
        self.rng, self.faults, self.unanswered, self.numbers = rng, faults, {}, count()
        self.processes = {process.address: process for process in processes}
        self.request = asyncio.create_task(asyncio.sleep(0))

    async def pause(self, most_s):
        await asyncio.sleep(self.rng.choice([0, self.rng.uniform(0, most_s)]))

    async def nthreads(self):
        await self.pause(0.05)
        return {address: p.threads for address, p in self.processes.items() if p.is_alive}

    def submit(self, call, key, workers, pure):
        answer = Answer(self, call, *workers)
        self.unanswered[answer] = None
        self._start(answer)
        return answer

    async def restart_workers(self, addresses, **_):
        await self.pause(0.5)
        if (process := self.processes[addresses[0]]).is_alive:
            await asyncio.shield(self.kill(process))

    async def run(self, *_, **__):
        pass

    def kill(self, process):
        """Return the task that starts its successor, which may get its address."""
        process.is_alive = False
        for task in process.running:
            task.cancel()
        return asyncio.create_task(self._succeed(process))

    async def _succeed(self, old):
        await asyncio.sleep(self.rng.uniform(0.05, 2))
        address = old.address if self.rng.random() < 0.3 else f"later{next(self.numbers)}"
        self.processes[address] = Process(address, old.threads, old.machine, old.card)
        for answer in self.unanswered:
            if answer.address == address and not answer.value.done():
                self._start(answer)

    def _start(self, answer):
        async def compute():
            value = await self._compute(process, answer.call.func, *answer.call.args)
            if not answer.value.done():
                answer.value.set_result(value)

        if (process := self.processes[answer.address]).is_alive:
            process.running.add(asyncio.create_task(compute()))

    async def _compute(self, process, function, *arguments):
        await self.pause(0.6)
        if function is remote.worker_info:
            cards = [process.card] if process.card else []
            return WorkerInfo(__version__, process.machine, process.machine, 8, 2**34, cards)
        if function is remote.set_up:
            process.token = arguments[0]
            return "simulated"
        token, _folder, _spare, task, _threads, *arguments = arguments
        if token != process.token:
            return TaskFailure(Cause.WORKER, "its worker was replaced")
        if task is remote.WorkerState.advance:
            return await self._advance(process, *arguments[:2])
        for name in arguments[0]:
            if failure := await self._misbehave(process, name, [BATCHED]):
                return failure
        return [{} for _ in arguments[0]], 0, {}

    async def _advance(self, process, bag, count):
        if not (sender := bag.values.get("sender", process)).is_alive:
            return TaskFailure(Cause.HANDOFF, "its sender has gone")
        assert sender.machine == process.machine
        name, left = bag.task.name, route(bag.task)[bag.stages_done :]
        if failure := await self._misbehave(process, name, left[:count]):
            return failure
        if count == len(left):
            return Outcome(name)
        values, done = {"sender": process, "suspects": name}, bag.stages_done + count
        return replace(bag, values=values, stages_done=done, timings=Timings())

    async def _misbehave(self, process, scan, stages):
        stage, fault = self.faults.get(scan, (None, None))
        if stage not in [each.name for each in stages]:
            return None
        if fault == "dies":
            self.kill(process)
        elif fault != "hangs":
            return TaskFailure(fault, "it failed")
        await asyncio.Future()
