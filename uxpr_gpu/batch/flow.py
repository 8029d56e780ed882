"""A scan's way through the workers: unpack, judge in a batch with others, finish.

When a worker is lost, any task that it held could be the cause. Each is tried once more, alone on
a worker, and only one that fails there too costs its scan.
"""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from uxpr_gpu.batch.pool import Claim, Pool
from uxpr_gpu.batch.station import Station, TooBig, Trouble, Unpacked
from uxpr_gpu.errors import ScanError, SetupError
from uxpr_gpu.files import printable
from uxpr_gpu.predict import Opinions
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.scans import Reading, Source

#: A call to HIVE-COTE costs as much as hundreds of segments.
BATCH_BAGS = 8
_BATCH_WAIT_S = 20
# Later stages go first, so that scans leave memory and reach the disk.
_FINISH, _JUDGE, _RETRY, _UNPACK = range(4)

log = logging.getLogger(__name__)


class Order(NamedTuple):
    """A scan to be screened."""

    source: Source | Path  # the scan, or an earlier result whose segments are judged anew
    result: Path
    about: dict[str, Any]  # for its result's attributes

    @property
    def name(self) -> str:
        return self.about["scan"]


class _Waiting(NamedTuple):
    bag: Unpacked
    answer: "asyncio.Future[Opinions | None]"  # None if its batch failed
    since: float


class Flow:
    def __init__(self, pool: Pool, reading: Reading, record: Callable[[Outcome], None]) -> None:
        self.pool, self.reading, self.record = pool, reading, record
        self._unjudged: list[_Waiting] = []
        self._to_unpack = 0

    async def screen(self, orders: list[Order]) -> None:
        """Record an outcome for every order, unless a fault of the whole run raises."""
        self._to_unpack = len(orders)
        self._left = iter(orders)
        async with asyncio.TaskGroup() as self._tasks:
            lanes: list[asyncio.Task[None]] = []
            while not (lanes and all(lane.done() for lane in lanes)):
                # A lane holds one scan at a time, which bounds the memory that waiting ones take.
                wanted = 2 * self.pool.slots(True) + BATCH_BAGS * max(1, self.pool.slots(False))
                lanes += [self._tasks.create_task(self._lane()) for _ in range(wanted - len(lanes))]
                self._send_batch()
                await asyncio.wait(lanes, timeout=1)

    async def _lane(self) -> None:
        for order in self._left:
            try:
                outcome = await self._screen_one(order)
            except ScanError as error:
                title, cause = order.about["source"], str(error)
                named = cause if title in cause else f"{title}: {cause}"
                outcome = Outcome(order.name, printable(named))
            self.record(outcome)

    async def _screen_one(self, order: Order) -> Outcome:
        name = order.name
        try:
            bag = await _insisting(name, partial(self._unpack, order.source))
        finally:
            self._to_unpack -= 1
        waiting = _Waiting(bag, asyncio.Future(), time.monotonic())
        self._unjudged.append(waiting)
        self._send_batch()
        opinions = await waiting.answer
        if opinions is None:
            (opinions,) = _accepted(await self._judge([bag], alone=True))
        return await _insisting(name, partial(self._finish, order, bag, opinions))

    async def _unpack(self, source: Source | Path, alone: bool, need_bytes: float | None) -> Any:
        claim = Claim(_UNPACK if need_bytes is None else _RETRY, True, alone, need_bytes)
        if alone:
            claim.rank = _RETRY
        async with self.pool.claimed(claim) as worker:
            granted = claim.need_bytes if need_bytes is None else None
            answer = await self.pool.perform(worker, Station.unpack, source, self.reading, granted)
        if isinstance(answer, TooBig):
            return await self._unpack(source, alone, answer.need_bytes)
        return answer

    def _send_batch(self) -> None:
        waiting = self._unjudged
        overdue = waiting and time.monotonic() - waiting[0].since > _BATCH_WAIT_S
        if len(waiting) >= BATCH_BAGS or overdue or (waiting and not self._to_unpack):
            self._unjudged = []
            self._tasks.create_task(self._judge_batch(waiting))

    async def _judge_batch(self, batch: list[_Waiting]) -> None:
        answer = await self._judge([waiting.bag for waiting in batch], alone=False)
        answers: Iterable[Any] = [None] * len(batch) if isinstance(answer, Trouble) else answer
        for waiting, opinions in zip(batch, answers, strict=True):
            waiting.answer.set_result(opinions)

    async def _judge(self, bags: list[Unpacked], alone: bool) -> Any:
        async with self.pool.claimed(Claim(_JUDGE, False, alone)) as worker:
            start, tables = time.perf_counter(), [(bag.features, bag.first) for bag in bags]
            answer = await self.pool.perform(worker, Station.judge, tables, scans=len(bags))
        for bag in bags:
            bag.timings["judge"] = (time.perf_counter() - start) / len(bags)
        return answer

    async def _finish(
        self, order: Order, bag: Unpacked, opinions: Opinions, alone: bool, need_bytes: float | None
    ) -> Any:
        need = need_bytes or 4 * math.prod(bag.segments.regions.shape)
        async with self.pool.claimed(Claim(_FINISH, True, alone, need)) as worker:
            arguments = bag, opinions, order.result, order.about
            return await self.pool.perform(worker, Station.finish, *arguments)


async def _insisting(scan: str, attempt: Callable[[bool, float | None], Awaitable[Any]]) -> Any:
    """Call `attempt(alone, need_bytes)`, and again if the scan may not have been at fault."""
    answer = await attempt(False, None)
    if isinstance(answer, Trouble) and answer.of in ("worker", "memory"):
        log.info(f"{scan}: {answer.message}. Trying it alone.")
        answer = await attempt(True, math.inf if "memory" in answer.message else None)
    return _accepted(answer)


def _accepted(answer: Any) -> Any:
    if not isinstance(answer, Trouble):
        return answer
    if answer.of == "run":
        raise SetupError(f"{answer.message}.")
    if answer.of == "scan":
        raise ScanError(answer.message)
    raise ScanError(f"{answer.message}, also when tried alone. Look at it with `uxpr check`.")
