"""A scan's way through the workers: its stages in turn, and its result.

Without a card, one task runs them all. With one, the card's worker runs only the stages that are
marked for it, and HIVE-COTE takes several scans in a batch. All stages of a scan but that one run
on one machine, whose workers hand their outputs on through shared memory.

When a worker is lost, any task that it held could be the cause. Each of those scans starts again,
with that task alone on a worker, and only one that fails there too is given up. A scan that merely
had outputs waiting there starts again without blame.
"""

import asyncio
import logging
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import count, groupby
from typing import Any, NamedTuple

from uxpr_gpu.batch.messages import Cause, ScanState, ScanTask, TaskFailure, TooBig
from uxpr_gpu.batch.pool import Claim, Place, Pool, Worker
from uxpr_gpu.batch.route import BATCHED, route
from uxpr_gpu.batch.worker import WorkerState
from uxpr_gpu.errors import BackendFault, ScanError, SetupError
from uxpr_gpu.pipeline import Stage
from uxpr_gpu.predict.ensemble import Opinions
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.scans import Reading
from uxpr_gpu.system.files import printable

#: A task costs the command as much for one scan as for several.
BATCH_BAGS = 8
_BATCH_WAIT_S, _WATCHING_WAIT_S = 20, 1
#: Outputs may go missing this often before the pool has noticed any lost worker.
_UNEXPLAINED_LOSSES = 3
#: If a stage on the card fails for this many scans in a row, the fault is not theirs.
_BACKEND_FAULTS = 3
#: Later stages have lower ranks, and go first, so that scans leave memory and reach the disk.
#: A scan that is read again goes before those that have not begun.
_RANK_OF_A_RETRY = -0.5
_LOOK_EVERY_S, _QUIET_LOOKS = 0.5, 60  # longer than a batch waits

log = logging.getLogger(__name__)


@dataclass
class _Attempt:
    """One try at a scan, from its file on."""

    bag: ScanState
    failed_before: dict[str, TaskFailure]  # by the first stage of the task
    workers: list[Worker] = field(default_factory=list)  # that it has been on

    @property
    def stages_left(self) -> tuple[Stage, ...]:
        return route(self.bag.task)[self.bag.stages_done :]

    def claim(self, place: Place, need_bytes: float | None) -> Claim:
        """Ask for a worker for its next stage."""
        failure = self.failed_before.get(self.stages_left[0].name)
        if failure and failure.cause in (Cause.MEMORY, Cause.DEATH):
            need_bytes = math.inf
        group = self.workers[0].sharing_group if self.workers else None
        return Claim(-self.bag.stages_done, place, group, bool(failure), need_bytes)


class _Retry(Exception):
    def __init__(self, failure: TaskFailure) -> None:
        self.failure = failure


class _Waiting(NamedTuple):
    bag: ScanState
    answer: "asyncio.Future[Opinions | None]"  # None if its batch failed
    since: float


class ScanScheduler:
    def __init__(
        self,
        pool: Pool,
        reading: Reading,
        record: Callable[[Outcome], None],
        is_watching: bool,
        has_network: bool,
    ) -> None:
        self._has_network, self._quiet_looks, self._tasks_seen = has_network, 0, 0
        self._batch_wait_s = _WATCHING_WAIT_S if is_watching else _BATCH_WAIT_S
        self.pool, self.reading, self.record = pool, reading, record
        self._batch: list[_Waiting] = []
        self._failed_on_card = defaultdict[str, set[str]](set)  # by stage, since one last passed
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
                try:
                    async with asyncio.timeout(_LOOK_EVERY_S):
                        await self._submitted.wait()
                except TimeoutError:
                    self._check_progress()

    def _check_progress(self) -> None:
        """Say why scans wait while no task runs, or stop the run if there is no reason."""
        pool = self.pool
        is_quiet = self.busy and not pool.tasks_running and pool.tasks_sent == self._tasks_seen
        self._quiet_looks = self._quiet_looks + 1 if is_quiet else 0
        self._tasks_seen = pool.tasks_sent
        if not self._quiet_looks or self._quiet_looks % _QUIET_LOOKS:
            return
        waiting = f"{len(self.busy)} scans, such as {min(self.busy)}, are waiting"
        starting = sum(not worker.ready for worker in pool.living)
        if not starting and pool.able(Place.CARD):
            raise SetupError(f"{waiting}, though the workers are idle. Please report this.")
        log.warning(f"{waiting} for a worker. {starting} are starting.")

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
        failed_before: dict[str, TaskFailure] = {}
        losses = count(1)
        while True:
            attempt = _Attempt(ScanState(task, self.reading), failed_before)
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
        answer = await self._read(attempt, None)
        while isinstance(answer, ScanState):
            attempt.bag = answer
            if attempt.stages_left[0] is BATCHED:
                await self._join_batch(attempt.bag)
            else:
                answer = await self._advance(attempt)
        return answer

    def _place(self, stage: Stage) -> Place | None:
        """Return where a stage runs, or None for a batch."""
        if self.pool.device != "gpu":
            return Place.HOST
        if stage is BATCHED:
            return None
        is_idle = stage.name == "network" and not self._has_network
        return Place.CARD if stage.place == "card" and not is_idle else Place.HOST

    def _next_task(self, attempt: _Attempt) -> int:
        """Count the next stages that run in one place."""
        return len(list(next(groupby(attempt.stages_left, self._place))[1]))

    async def _read(self, attempt: _Attempt, need_bytes: int | None) -> ScanState | Outcome:
        """Run a scan's first task, which finds out how much memory it needs."""
        claim = attempt.claim(Place.READER, need_bytes)
        estimated = claim.need_bytes is None
        if claim.alone or not estimated:
            claim.rank = _RANK_OF_A_RETRY
        async with self.pool.claimed(claim) as worker:
            assert worker
            granted_bytes, count = claim.need_bytes if estimated else None, self._next_task(attempt)
            answer = await self.pool.perform(
                worker, WorkerState.advance, attempt.bag, count, granted_bytes
            )
        if isinstance(answer, TooBig):
            return await self._read(attempt, answer.need_bytes)
        attempt.workers.append(worker)
        return _checked(answer, attempt)

    async def _advance(self, attempt: _Attempt) -> ScanState | Outcome:
        bag, stage, count = attempt.bag, attempt.stages_left[0], self._next_task(attempt)
        place = self._place(stage)
        assert place
        # Pinned memory is rounded up, and a host's stages work on the scan's own grid too.
        need_bytes = 3 * sum(sum(handle.sizes) for handle in bag.handles)
        need_bytes += bag.voxels * (place is Place.HOST)
        async with self.pool.claimed(attempt.claim(place, need_bytes)) as worker:
            if not worker:
                raise _Retry(TaskFailure(Cause.HANDOFF, "its machine has no worker left for it"))
            attempt.workers.append(worker)
            answer = await self.pool.perform(worker, WorkerState.advance, bag, count, None)
        if place is Place.CARD:
            self._watch_backend(stage.name, bag.task.name, answer)
        return _checked(answer, attempt)

    def _watch_backend(self, stage: str, scan: str, answer: Any) -> None:
        failed = self._failed_on_card[stage]
        if not isinstance(answer, TaskFailure):
            failed.clear()
        elif answer.traceback:
            failed.add(scan)
            if len(failed) >= _BACKEND_FAULTS:
                raise BackendFault(
                    f"{_BACKEND_FAULTS} scans in a row failed on the card. Please report this. "
                    f"Until it is mended, resume with --device cpu.\n{answer.traceback}"
                )

    async def _join_batch(self, bag: ScanState) -> None:
        waiting = _Waiting(bag, asyncio.Future(), asyncio.get_running_loop().time())
        self._batch.append(waiting)
        self._expected.discard(bag.task.name)
        self._send_batch()
        opinions = await waiting.answer
        if opinions is None:
            (opinions,) = _accepted(await self._predict([bag], alone=True))
        del bag.values["suspects"]
        bag.values["rest"] = opinions
        bag.stages_done += 1

    def _send_batch(self) -> None:
        waiting, now = self._batch, asyncio.get_running_loop().time()
        overdue = waiting and now - waiting[0].since > self._batch_wait_s
        if len(waiting) >= BATCH_BAGS or overdue or (waiting and not self._expected):
            self._batch = []
            self._group.create_task(self._predict_batch(waiting))

    async def _predict_batch(self, batch: list[_Waiting]) -> None:
        answer = await self._predict([waiting.bag for waiting in batch], alone=False)
        answers: Iterable[Any] = [None] * len(batch) if isinstance(answer, TaskFailure) else answer
        for waiting, opinions in zip(batch, answers, strict=True):
            waiting.answer.set_result(opinions)

    async def _predict(self, bags: list[ScanState], alone: bool) -> Any:
        claim = Claim(-bags[0].stages_done, Place.HOST, None, alone)
        async with self.pool.claimed(claim) as worker:
            assert worker
            rows = [bag.values["suspects"] for bag in bags]
            answer = await self.pool.perform(
                worker, WorkerState.predict_batch, rows, scans=len(bags)
            )
        if isinstance(answer, TaskFailure):
            return answer
        opinions, seconds, libraries = answer
        for bag in bags:
            bag.timings[BATCHED.name] = seconds / len(bags)
            bag.libraries |= libraries
        return opinions


def _checked(answer: Any, attempt: _Attempt) -> Any:
    """Ask for another attempt, if the scan may not have been at fault."""
    if isinstance(answer, TaskFailure):
        if answer.cause is Cause.HANDOFF:
            raise _Retry(answer)
        is_first = (stage := attempt.stages_left[0].name) not in attempt.failed_before
        if answer.cause in (Cause.MEMORY, Cause.DEATH, Cause.WORKER) and is_first:
            attempt.failed_before[stage] = answer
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
