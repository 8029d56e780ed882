"""The workers of a cluster as the command sees them: who is ready, and who has room for what.

Each task is sent to one named worker, and only when that has a free thread. So when a worker is
lost it is known exactly which tasks it held, and Dask retries nothing behind our back.
"""

import asyncio
import bisect
import itertools
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

from distributed import Client

from uxpr_gpu import __version__
from uxpr_gpu.backends.choose import Device
from uxpr_gpu.batch import worker as remote
from uxpr_gpu.batch.cluster import WORKER_BYTES, heed_cancellation
from uxpr_gpu.batch.handoff import Handle
from uxpr_gpu.batch.messages import Cause, TaskFailure, WorkerInfo
from uxpr_gpu.errors import BackendFault, SetupError

_LOOK_EVERY_S, _SAY_AFTER_S = 0.25, 20
_SET_UP_S = 1200  # The first time, Numba compiles for minutes.
_FAILED_STARTS = 3  # in a row, per worker
_MOST_SPARE_BYTES = 2**29  # what a scan of 512 x 512 x 512 leaves

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Limits:
    timeout_s: float = 900  # for one stage of one scan
    wait_s: float = 60  # for a worker, when there is none
    memory_bytes: int | None = None  # on each machine
    threads: int | None = None  # of each CPU worker


class Place(Enum):
    """Which workers can take a task. Without cards, all can take any."""

    CARD = auto()
    HOST = auto()  # those without a card, or else those with one
    READER = auto()  # the same, but only on machines that have a card


@dataclass(eq=False)
class Claim:
    """A task's request for a worker. Lower ranks go first."""

    rank: float
    place: Place
    group: str | None = None  # the sharing group that holds its inputs
    alone: bool = False  # on its worker
    need_bytes: float | None = 0  # None for an equal share of the machine's memory
    worker: "asyncio.Future[Worker | None]" = field(default_factory=asyncio.Future)


@dataclass(eq=False)
class Worker:
    address: str
    slots: int
    token: str = field(default_factory=lambda: uuid4().hex)
    lost: asyncio.Future[TaskFailure] = field(default_factory=asyncio.Future)
    machine: WorkerInfo | None = None
    card: str | None = None
    ready: bool = False
    claims: list[Claim] = field(default_factory=list)

    @property
    def sharing_group(self) -> str | None:
        return self.machine.sharing_group if self.machine else None


class Pool:
    def __init__(
        self, client: Client, folder: Path, digest: str, device: Device, limits: Limits
    ) -> None:
        self.client, self.folder, self.digest = client, folder, digest
        self.device, self.limits = device, limits
        self.workers: dict[str, Worker] = {}
        self.opened = asyncio.Event()  # once a worker is ready
        self.lost_workers, self._card_is_optional = 0, device == "auto"
        self.tasks_sent = self.tasks_running = 0
        self._fault: BaseException | None = None  # that ends the run
        self._waiting: list[Claim] = []
        self._memory: dict[str, int] = {}  # by allocation, as it was before any scan was read
        self._start_failures: list[str] = []  # since a worker was last ready
        self._keys = zip(itertools.repeat(f"uxpr-{uuid4().hex}"), itertools.count())
        self._background: set[asyncio.Task[Any]] = set()

    @property
    def living(self) -> list[Worker]:
        return [worker for worker in self.workers.values() if not worker.lost.done()]

    def able(self, place: Place, group: str | None = None) -> list[Worker]:
        """Return the living workers that could take a task.

        Once there has been a card, voxel work waits for one: the CPU would take all night.
        """
        # One that has not described itself yet may turn out to be of the group.
        workers = [w for w in self.living if not group or w.sharing_group in (group, None)]
        if self.device != "gpu":
            return workers
        on_cards = [worker for worker in workers if worker.card]
        if place is Place.READER:
            groups = {worker.sharing_group for worker in on_cards}
            return [worker for each in groups for worker in self.able(Place.HOST, each)]
        on_cpu = [worker for worker in workers if not worker.card]
        return on_cards if place is Place.CARD else on_cpu or on_cards

    def slots(self, place: Place) -> int:
        return sum(worker.slots for worker in self.able(place))

    async def watch(self) -> None:
        """Follow workers as they come and go. It ends only by raising, if the run cannot go on."""
        clock = asyncio.get_running_loop().time
        last_usable, has_said = clock(), False
        try:
            while True:
                await self._look()
                if self._fault:
                    raise self._fault
                self._grant()  # What held claims back may have been a worker that has gone.
                kind = "worker with a usable GPU" if self.device == "gpu" else "worker"
                may_start = len(self._start_failures) < self._most_start_failures
                if any(worker.ready or may_start for worker in self.able(Place.CARD)):
                    last_usable, has_said = clock(), False
                elif self._none_can_start or clock() - last_usable > self.limits.wait_s:
                    last = (
                        f" The last could not start: {self._start_failures[-1].rstrip('.')}."
                        if self._start_failures
                        else ""
                    )
                    raise SetupError(f"No {kind} is left.{last}")
                elif not has_said and (has_said := clock() - last_usable > _SAY_AFTER_S):
                    log.warning(f"Waiting up to {self.limits.wait_s:g} s for a {kind}.")
                await asyncio.sleep(_LOOK_EVERY_S)
        finally:
            for task in self._background:
                task.cancel()

    @property
    def _most_start_failures(self) -> int:
        return _FAILED_STARTS * max(1, len(self.workers))

    @property
    def _none_can_start(self) -> bool:
        return len(self._start_failures) >= self._most_start_failures and not any(
            w.ready for w in self.living
        )

    async def _look(self) -> None:
        try:
            async with asyncio.timeout(self.limits.wait_s):
                present = await self.client.nthreads()
        except Exception as error:
            raise SetupError(f"The scheduler has gone ({type(error).__name__}).") from None
        heed_cancellation()
        for address in self.workers.keys() - present.keys():
            died = TaskFailure(Cause.DEATH, "its worker died, perhaps for lack of memory")
            self._lose(self.workers.pop(address), died)
        for address in present.keys() - self.workers.keys():
            self.workers[address] = worker = Worker(address, present[address])
            self._in_background(self._register(worker))

    def _in_background(self, coroutine: Any) -> asyncio.Task[Any]:
        def ended(task: asyncio.Task[Any]) -> None:
            self._background.discard(task)
            if not task.cancelled():
                self._fault = self._fault or task.exception()

        self._background.add(task := asyncio.create_task(coroutine))
        task.add_done_callback(ended)
        return task

    async def _register(self, worker: Worker) -> None:
        answer = await self._send(worker, partial(remote.worker_info, self.device), _SET_UP_S)
        if isinstance(answer, WorkerInfo):
            answer = await self._set_up(worker, answer)
        if isinstance(answer, TaskFailure):
            if answer.cause is Cause.BACKEND:
                self._fault = BackendFault(f"On a worker:\n{answer.traceback}")
            log.warning(f"Worker {worker.address} could not start: {answer.message}")
            # One that is alive and says why will say so again, so it counts in full.
            self._start_failures += [answer.message] * (1 if worker.lost.done() else _FAILED_STARTS)
            self._lose(worker, answer)
            return
        log.info(f"Worker {worker.address} is ready: {answer}.")
        worker.ready = True
        self._start_failures.clear()
        self.opened.set()
        self._grant()

    async def _set_up(self, worker: Worker, machine: WorkerInfo) -> Any:
        if machine.version != __version__:
            return TaskFailure(
                Cause.WORKER, f"it has uxpr {machine.version}. Install {__version__}."
            )
        worker.machine = machine
        self._memory.setdefault(machine.allocation, self.limits.memory_bytes or machine.free_bytes)
        taken = {other.card for other in self.living}
        card = next((i for i, name in enumerate(machine.cards) if name not in taken), None)
        if card is not None:
            worker.card, self.device = machine.cards[card], "gpu"
        set_up = partial(remote.set_up, worker.token, self.folder, self.digest)
        answer = await self._send(worker, partial(set_up, card), _SET_UP_S)
        if not isinstance(answer, TaskFailure):
            self._card_is_optional &= card is None
        elif answer.cause is Cause.CARD and self._card_is_optional:
            log.warning(f"Worker {worker.address} will use the CPU: {answer.message}")
            worker.card = None
            self.device = "gpu" if any(other.card for other in self.living) else "auto"
            answer = await self._send(worker, partial(set_up, None), _SET_UP_S)
        return answer

    def _lose(self, worker: Worker, failure: TaskFailure) -> None:
        if not worker.lost.done():
            worker.lost.set_result(failure)
            self.lost_workers += 1

    def _replace(self, worker: Worker, failure: TaskFailure) -> None:
        """A running task cannot be interrupted, so its worker has to go."""
        if not worker.lost.done():
            self._lose(worker, failure)
            self._in_background(self._restart(worker))

    async def _restart(self, worker: Worker) -> None:
        with suppress(Exception):  # Without a nanny it cannot be restarted, and stays unused.
            await self.client.restart_workers([worker.address], timeout=10, raise_for_error=False)
            if self.workers.get(worker.address) is worker:  # Its successor may have its address.
                del self.workers[worker.address]

    @asynccontextmanager
    async def claimed(self, claim: Claim) -> AsyncIterator[Worker | None]:
        """Wait for a worker that fits a claim, and hold it.

        It yields None only if the claim's sharing group has no worker left that could serve.
        """
        bisect.insort(self._waiting, claim, key=lambda waiting: waiting.rank)
        self._grant()
        worker = await claim.worker
        try:
            yield worker
        finally:
            if worker:
                worker.claims.remove(claim)
            # Not at once: the same scan's next stage should be in the queue by then.
            asyncio.get_running_loop().call_soon(self._grant)

    def _grant(self) -> None:
        """Serve claims in order. One that must wait reserves its workers, or it could starve."""
        if any(worker.machine is None for worker in self.living) and self.device == "auto":
            return  # It may turn out to have a card.
        stuck, reserved = set(), set[Worker]()
        for claim in list(self._waiting):
            if claim.worker.cancelled() or (claim.place, claim.group) in stuck:
                continue
            able = self.able(claim.place, claim.group)
            fit = [
                worker for worker in able if worker not in reserved and self._fits(claim, worker)
            ]
            if not fit and (able or not claim.group):
                stuck.add((claim.place, claim.group))
                reserved.update(able)
                continue
            worker = min(fit, key=lambda worker: len(worker.claims) / worker.slots, default=None)
            if worker:
                claim.need_bytes = self._need(claim, worker)
                worker.claims.append(claim)
            self._waiting.remove(claim)
            claim.worker.set_result(worker)

    def _beside(self, worker: Worker) -> list[Worker]:
        """The workers of the same machine, job or container, itself among them."""
        own = worker.machine and worker.machine.allocation
        beside = [w for w in self.workers.values() if w.machine and w.machine.allocation == own]
        return beside or [worker]

    def _unclaimed(self, worker: Worker) -> int:
        """Return the memory of a worker's machine, less what its workers take by themselves."""
        assert worker.machine
        memory_bytes = self._memory[worker.machine.allocation]
        return max(1, memory_bytes - WORKER_BYTES * len(self._beside(worker)))

    def _spare(self, worker: Worker) -> int:
        """Return how much freed memory a worker may keep, so as not to fault it in again."""
        return min(_MOST_SPARE_BYTES, self._unclaimed(worker) // (4 * len(self._beside(worker))))

    def _budget(self, worker: Worker) -> int:
        return self._unclaimed(worker) - self._spare(worker) * len(self._beside(worker))

    def _need(self, claim: Claim, worker: Worker) -> float:
        if claim.need_bytes is not None:
            return min(claim.need_bytes, self._budget(worker))
        return self._budget(worker) // sum(other.slots for other in self._beside(worker))

    def _fits(self, claim: Claim, worker: Worker) -> bool:
        if not worker.ready or len(worker.claims) >= worker.slots:
            return False
        if worker.claims and (claim.alone or worker.claims[0].alone):
            return False
        held = sum(c.need_bytes or 0 for other in self._beside(worker) for c in other.claims)
        if claim.place is Place.READER and self.device == "gpu":
            # Scans that wait for a card hold their voxels, so reading must not run far ahead.
            group = worker.sharing_group
            queue = [c for c in self._waiting if c.place is Place.CARD and c.group == group]
            if len(queue) >= sum(card.slots for card in self.able(Place.CARD, group)):
                return False
            held += sum(waiting.need_bytes or 0 for waiting in queue)
        need = self._need(claim, worker)
        return not need or held + need <= self._budget(worker)

    async def perform(
        self, worker: Worker, task: Callable[..., Any], *arguments: Any, scans: int = 1
    ) -> Any:
        """Run a method of `WorkerState` on a claimed worker. Returns its answer, or a failure."""
        assert worker.machine
        share = worker.machine.cores // sum(other.slots for other in self._beside(worker))
        threads = self.limits.threads or max(1, share)
        call = partial(
            remote.perform,
            worker.token,
            self.folder,
            self._spare(worker),
            task,
            threads,
            *arguments,
        )
        self.tasks_sent += 1
        self.tasks_running += 1
        try:
            answer = await self._send(worker, call, scans * self.limits.timeout_s)
        finally:
            self.tasks_running -= 1
        if isinstance(answer, TaskFailure) and answer.cause is Cause.WORKER:
            self._replace(worker, answer)
        return answer

    async def _send(self, worker: Worker, call: Callable[[], Any], timeout_s: float) -> Any:
        future = self.client.submit(
            call, key=next(self._keys), workers=[worker.address], pure=False
        )
        # Never cancel this while the run goes on. Dask fetches several answers in one request, and
        # would pass the cancellation on to whoever waits for the others. Releasing it ends it.
        answer = self._in_background(_answer(future))
        try:
            either: list[asyncio.Future[Any]] = [answer, worker.lost]
            await asyncio.wait(either, timeout=timeout_s, return_when=asyncio.FIRST_COMPLETED)
            if answer.done():
                return answer.result()
            late = TaskFailure(Cause.WORKER, f"it took over {timeout_s:g} s (see --timeout-s)")
            self._replace(worker, late)
            return worker.lost.result()
        finally:
            future.release()

    def discard(self, workers: list[Worker], handles: list[Handle]) -> None:
        """Have workers free the outputs that they hold for a scan that will not take them."""
        if addresses := list({worker.address for worker in workers if not worker.lost.done()}):
            self._in_background(self._tell(addresses, remote.discard, self.folder, handles))

    async def close(self) -> None:
        """Let the workers of a shared cluster drop the model."""
        await self._tell(None, remote.tear_down, self.folder)

    async def _tell(self, addresses: list[str] | None, *call: Any) -> None:
        with suppress(Exception):
            await asyncio.wait_for(self.client.run(*call, workers=addresses, on_error="ignore"), 2)


async def _answer(future: Any) -> Any:
    try:
        return await future
    except Exception as error:  # Dask could not deliver the task or its answer.
        return TaskFailure(Cause.WORKER, f"its worker failed ({type(error).__name__}: {error})")
