"""A scan's way through the workers: its stages in turn, a batch for HIVE-COTE, and its result.

Beside a card, that card's worker runs only the stages that need it. All stages of a scan but the
batch run on one machine, whose workers hand their outputs on through shared memory.

When a worker is lost, any task that it held could be the cause. Each of those scans starts again,
with that task alone on a worker, and only one that fails there too is given up. A scan that merely
had outputs waiting there starts again without blame.
"""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from uxpr_gpu.batch.messages import Bag, Cause, ScanTask, TaskFailure, TooBig
from uxpr_gpu.batch.pool import Claim, Place, Pool, Worker
from uxpr_gpu.batch.worker import Stage, WorkerState
from uxpr_gpu.errors import BackendFault, ScanError, SetupError
from uxpr_gpu.predict.ensemble import Opinions
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.scans import Reading
from uxpr_gpu.system.files import printable

#: A call to HIVE-COTE costs as much as hundreds of segments.
BATCH_BAGS = 8
_BATCH_WAIT_S, _WATCHING_WAIT_S = 20, 1
#: Outputs may go missing this often before the pool has noticed any lost worker.
_UNEXPLAINED_LOSSES = 3
#: If the card's stage fails for this many scans in a row, the fault is not theirs.
_BACKEND_FAULTS = 3
# Later tasks go first, so that scans leave memory and reach the disk.
_FINISH, _JUDGE, _GATE, _DESCRIBE, _MEASURE, _RETRY, _READ = range(7)

log = logging.getLogger(__name__)


class _Step(NamedTuple):
    """A task that follows reading, when there is a card."""

    stage: Stage
    rank: int
    place: Place
    bytes_per_voxel: int


_ON_A_CARD = _Step(WorkerState.measure, _MEASURE, Place.CARD, 3)  # Pinned memory is rounded up.
_AFTER_THE_CARD = (
    _Step(WorkerState.describe, _DESCRIBE, Place.HOST, 1),
    _Step(WorkerState.gate, _GATE, Place.CARD, 0),
)


@dataclass
class _Attempt:
    """One try at a scan, from its file on."""

    bag: Bag
    failed_before: dict[int, TaskFailure]  # by the rank of the task
    workers: list[Worker] = field(default_factory=list)  # that it has been on

    def claim(self, rank: int, place: Place, need_bytes: float | None) -> Claim:
        failure = self.failed_before.get(rank)
        if failure and failure.cause in (Cause.MEMORY, Cause.DEATH):
            need_bytes = math.inf
        group = self.workers[0].sharing_group if self.workers else None
        return Claim(rank, place, group, bool(failure), need_bytes)


class _Retry(Exception):
    def __init__(self, failure: TaskFailure) -> None:
        self.failure = failure


class _Waiting(NamedTuple):
    bag: Bag
    answer: "asyncio.Future[Opinions | None]"  # None if its batch failed
    since: float


class ScanScheduler:
    def __init__(
        self, pool: Pool, reading: Reading, record: Callable[[Outcome], None], is_watching: bool
    ) -> None:
        self._batch_wait_s = _WATCHING_WAIT_S if is_watching else _BATCH_WAIT_S
        self.pool, self.reading, self.record = pool, reading, record
        self._unjudged: list[_Waiting] = []
        self._failed_on_card: set[str] = set()  # since a scan last passed that stage
        self._expected: set[str] = set()  # the scans that may yet join a batch
        self._left: deque[ScanTask] = deque()
        self.busy: set[str] = set()  # the scans that have no outcome yet
        self.idle = asyncio.Event()  # while there are none
        self._submitted = asyncio.Event()

    def submit(self, tasks: list[ScanTask]) -> None:
        self._left += tasks
        for names in (self._expected, self.busy):
            names.update(task.name for task in tasks)
        (self.idle.clear if self.busy else self.idle.set)()
        self._submitted.set()

    async def serve(self) -> None:
        """Record an outcome for every task. It ends only if a fault of the whole run raises."""
        async with asyncio.TaskGroup() as self._group:
            lanes: list[asyncio.Task[None]] = []
            while True:
                # A lane holds one scan at a time, which bounds the memory that waiting ones take.
                lanes, slots = [lane for lane in lanes if not lane.done()], self.pool.slots
                wanted = 2 * slots(Place.READER) + BATCH_BAGS * max(1, slots(Place.HOST))
                more = min(wanted - len(lanes), len(self._left))
                lanes += [self._group.create_task(self._lane()) for _ in range(more)]
                self._send_batch()
                self._submitted.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(0.5):
                        await self._submitted.wait()

    async def _lane(self) -> None:
        while self._left:
            task = self._left.popleft()
            try:
                outcome = await self._with_retry(task)
            except ScanError as error:
                title, cause = task.about["source"], str(error)
                named = cause if title in cause else f"{title}: {cause}"
                outcome = Outcome(task.name, printable(named))
            self._expected.discard(task.name)
            self.record(outcome)
            self.busy.discard(task.name)
            if not self.busy:
                self.idle.set()

    async def _with_retry(self, task: ScanTask) -> Outcome:
        failed_before: dict[int, TaskFailure] = {}
        losses = count(1)
        while True:
            attempt = _Attempt(Bag(task, self.reading), failed_before)
            self._expected.add(task.name)
            try:
                return await self._screen_one(attempt)
            except (_Retry, ScanError) as error:
                self.pool.discard(attempt.workers, attempt.bag.handles)
                if isinstance(error, ScanError):
                    raise
                if error.failure.cause is not Cause.HANDOFF:
                    log.info(f"{task.name}: {error.failure.message}. Trying it alone.")
                elif next(losses) > _UNEXPLAINED_LOSSES + self.pool.lost_workers:
                    raise SetupError(
                        f"A machine's workers cannot share memory ({error.failure.message}). "
                        "Let them open each other's files in /proc."
                    ) from None

    async def _screen_one(self, attempt: _Attempt) -> Outcome:
        for step in await self._read(attempt, None):
            claim = attempt.claim(step.rank, step.place, step.bytes_per_voxel * attempt.bag.voxels)
            attempt.bag = await self._run(attempt, claim, WorkerState.advance, [step.stage], None)
        await self._join_batch(attempt.bag)
        claim = attempt.claim(_FINISH, Place.HOST, 4 * attempt.bag.voxels)
        return await self._run(attempt, claim, WorkerState.finish)

    async def _read(self, attempt: _Attempt, need_bytes: int | None) -> list[_Step]:
        """Run the first task, and return the steps left. Without a card, it takes them all."""
        stored = isinstance(attempt.bag.task.source, Path)
        stages: list[Stage] = [WorkerState.recall if stored else WorkerState.read]
        steps = [*([] if stored else [_ON_A_CARD]), *_AFTER_THE_CARD]
        claim = attempt.claim(_READ, Place.READER, need_bytes)
        estimated = claim.need_bytes is None
        if claim.alone or not estimated:
            claim.rank = _RETRY
        async with self.pool.claimed(claim) as worker:
            assert worker
            while steps and (self.pool.device != "gpu" or steps[0].place is Place.HOST):
                stages.append(steps.pop(0).stage)
            arguments = attempt.bag, stages, claim.need_bytes if estimated else None
            answer = await self.pool.perform(worker, WorkerState.advance, *arguments)
        if isinstance(answer, TooBig):
            return await self._read(attempt, answer.need_bytes)
        attempt.bag = _checked(answer, attempt.failed_before, _READ)
        attempt.workers.append(worker)
        return steps

    async def _run(
        self, attempt: _Attempt, claim: Claim, task: Callable[..., Any], *arguments: Any
    ) -> Any:
        async with self.pool.claimed(claim) as worker:
            if not worker:
                raise _Retry(TaskFailure(Cause.HANDOFF, "its machine has no worker left for it"))
            attempt.workers.append(worker)
            answer = await self.pool.perform(worker, task, attempt.bag, *arguments)
        if claim.rank == _MEASURE:
            self._watch_backend(attempt.bag.task.name, answer)
        return _checked(answer, attempt.failed_before, claim.rank)

    def _watch_backend(self, scan: str, answer: Any) -> None:
        if not isinstance(answer, TaskFailure):
            self._failed_on_card.clear()
        elif answer.traceback:
            self._failed_on_card.add(scan)
            if len(self._failed_on_card) >= _BACKEND_FAULTS:
                raise BackendFault(
                    f"{_BACKEND_FAULTS} scans in a row failed on the card. Please report this. "
                    f"Until it is mended, resume with --device cpu.\n{answer.traceback}"
                )

    async def _join_batch(self, bag: Bag) -> None:
        waiting = _Waiting(bag, asyncio.Future(), time.monotonic())
        self._unjudged.append(waiting)
        self._expected.discard(bag.task.name)
        self._send_batch()
        opinions = await waiting.answer
        if opinions is None:
            (opinions,) = _accepted(await self._judge([bag], alone=True))
        bag.suspects, bag.opinions = None, opinions

    def _send_batch(self) -> None:
        waiting = self._unjudged
        overdue = waiting and time.monotonic() - waiting[0].since > self._batch_wait_s
        if len(waiting) >= BATCH_BAGS or overdue or (waiting and not self._expected):
            self._unjudged = []
            self._group.create_task(self._judge_batch(waiting))

    async def _judge_batch(self, batch: list[_Waiting]) -> None:
        answer = await self._judge([waiting.bag for waiting in batch], alone=False)
        answers: Iterable[Any] = [None] * len(batch) if isinstance(answer, TaskFailure) else answer
        for waiting, opinions in zip(batch, answers, strict=True):
            waiting.answer.set_result(opinions)

    async def _judge(self, bags: list[Bag], alone: bool) -> Any:
        async with self.pool.claimed(Claim(_JUDGE, Place.HOST, None, alone)) as worker:
            assert worker
            start, rows = time.perf_counter(), [bag.suspects for bag in bags]
            answer = await self.pool.perform(worker, WorkerState.judge, rows, scans=len(bags))
        if isinstance(answer, TaskFailure):
            return answer
        opinions, libraries = answer
        for bag in bags:
            bag.timings["judge"] = (time.perf_counter() - start) / len(bags)
            bag.libraries |= libraries
        return opinions


def _checked(answer: Any, failed_before: dict[int, TaskFailure], rank: int) -> Any:
    """Ask for another attempt, if the scan may not have been at fault."""
    if isinstance(answer, TaskFailure):
        if answer.cause is Cause.HANDOFF:
            raise _Retry(answer)
        if answer.cause in (Cause.MEMORY, Cause.DEATH, Cause.WORKER) and rank not in failed_before:
            failed_before[rank] = answer
            raise _Retry(answer)
    return _accepted(answer)


def _accepted(answer: Any) -> Any:
    if not isinstance(answer, TaskFailure):
        return answer
    if answer.traceback:
        log.warning(answer.traceback.rstrip())
    if answer.cause is Cause.RUN:
        raise SetupError(f"{answer.message}.")
    if answer.cause is Cause.SCAN:
        raise ScanError(answer.message)
    raise ScanError(f"{answer.message}, also when tried alone. Look at it with `uxpr check`.")
