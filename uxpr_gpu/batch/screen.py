"""An archive in, a run folder out."""

import asyncio
import hashlib
import logging
import os
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import dask

from uxpr_gpu.backends.choose import Device
from uxpr_gpu.batch import cluster
from uxpr_gpu.batch.messages import ScanTask
from uxpr_gpu.batch.planning.opening import refuse_inputs_inside, take_up_run
from uxpr_gpu.batch.planning.plan import Planner, rescoring_tasks
from uxpr_gpu.batch.pool import Limits, Place, Pool
from uxpr_gpu.batch.progress import RunProgress, forecast
from uxpr_gpu.batch.scheduler import ScanScheduler
from uxpr_gpu.batch.signals import run_until_signal
from uxpr_gpu.errors import SetupError, Stopped
from uxpr_gpu.model.model import Model
from uxpr_gpu.results.lock import locked
from uxpr_gpu.results.manifest import check_free, is_run, read_manifest
from uxpr_gpu.results.marks.store import Marks
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import Run
from uxpr_gpu.review.report import publish
from uxpr_gpu.scans import Archive, Reading
from uxpr_gpu.scans.finding.find import Finder, require_inputs, require_scans
from uxpr_gpu.system.machine import free_memory_bytes

_PUBLISH_EVERY_S, _WATCH_EVERY_S = 60, 1
#: So many times, a run looks for scans that changed while it screened them.
_FOLLOW_UPS = 3

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    inputs: Sequence[Path]
    model: Model
    folder: Path
    reading: Reading = field(default_factory=Reading)
    device: Device = "auto"
    workers: int | None = None  # on the CPU
    scheduler: str | None = None  # an address, or Dask's scheduler file
    sample: int | None = None
    settle_s: float = 0  # Above 0 it watches, and takes a scan that has not changed for so long.
    limits: Limits = field(default_factory=Limits)
    earlier: Run | None = None  # whose stored segments stand in for the scans
    most_cards: int | None = None
    only: frozenset[str] | None = None  # the names of the scans to take from the inputs


def screen_archive(job: Job) -> Run:
    """Screen what the run folder still lacks. If this raises, the same job resumes the run."""
    job = replace(job, folder=job.folder.absolute())
    check_free(job.folder)
    choice = None if job.scheduler else cluster.choose_apart(job.device)
    finder = Finder(job.inputs, job.reading, exclude=[job.folder] * is_run(job.folder))
    archive = None if job.earlier else _first_look(job, finder)
    with locked(job.folder), _logging_to(job.folder / "run.log"):
        run = take_up_run(job.folder, job.inputs, job.reading, job.model)
        if job.earlier:
            Marks(run.folder).copy_from(job.earlier.folder)
        screening = _Screening(job, run, finder)
        try:
            tasks = screening.plan(archive)
            log.info(f"{len(tasks)} to screen, {screening.done} done before.")
            if choice:
                log.info(choice)
            if tasks or job.settle_s:
                publish(run)
                work = partial(screening.work, tasks, choice.cards if choice else 0)
                if number := run_until_signal(work):
                    screening.note_unsettled()
                    state = f"Stopped at {run.totals}.", *run.remarks
                    raise Stopped(number, f"{' '.join(state)} The same command resumes the run.")
        except BaseException as error:
            with suppress(OSError, SetupError):  # The disk may be the reason for stopping.
                run.sweep()
                publish(run)
            if isinstance(error, SetupError | OSError):
                raise SetupError(
                    f"{error} The run has stopped at {run.totals}. "
                    "Once that is mended, the same command resumes it."
                ) from None
            raise
        run.sweep()
        run.save()
        publish(run)
    return run


def _first_look(job: Job, finder: Finder) -> Archive:
    """A run's own inputs may be away or empty. Any others must be there."""
    manifest = read_manifest(job.folder)
    own = manifest.inputs if manifest else []
    require_inputs([path for path in job.inputs if os.path.abspath(path) not in own])
    archive = finder.find(may_be_away=own)
    if not (job.settle_s or {*map(os.path.abspath, job.inputs)} <= {*own}):
        require_scans(job.inputs, archive)
    refuse_inputs_inside(job.folder, job.inputs, archive)
    ignored = ", ".join(f"{count} {why}" for why, count in archive.ignored_counts.items())
    log.info(f"Found {len(archive.sources)} scans." + (f" Ignored: {ignored}." if ignored else ""))
    return archive


class _Screening:
    def __init__(self, job: Job, run: Run, finder: Finder) -> None:
        self.job, self.run, self.finder = job, run, finder
        self.planner = Planner(run, job.model, job.reading, job.settle_s)
        self._archive: Archive | None = None  # as last found

    @property
    def done(self) -> int:
        return sum(outcome.has_result for outcome in self.run.outcomes.values())

    def plan(
        self, archive: Archive | None, busy: frozenset[str] = frozenset(), admit_new: bool = True
    ) -> list[ScanTask]:
        if self.job.earlier:
            return rescoring_tasks(self.run, self.job.earlier, self.job.model)
        archive = archive or self.finder.find(self.run.manifest.inputs)
        if (only := self.job.only) is not None:
            archive = replace(archive, sources=[s for s in archive.sources if s.name in only])
        self._archive = archive
        gone = sum(outcome.gone for outcome in list(self.run.outcomes.values()))
        tasks = self.planner.update(archive, busy, admit_new)
        if (more := sum(o.gone for o in list(self.run.outcomes.values())) - gone) > 0:
            log.warning(f"{more} scans are no longer in the inputs. The run keeps their rows.")
        return tasks

    def note_unsettled(self) -> None:
        if self._archive:
            self.planner.note_unsettled(self._archive)

    async def work(self, tasks: list[ScanTask], cards: int) -> None:
        job, run = self.job, self.run
        device, memory = job.device, job.limits.memory_bytes or free_memory_bytes()
        if job.scheduler:
            connection = cluster.joined(job.scheduler)
        else:
            device, cards = "gpu" if cards else "cpu", min(cards, job.most_cards or cards)
            n_scans = 2**31 if job.settle_s else len(tasks)
            specs = cluster.worker_specs(cards, job.workers, n_scans, memory)
            connection = cluster.started(specs, memory)
        chosen = (
            random.Random(0).sample(tasks, min(job.sample, len(tasks))) if job.sample else tasks
        )

        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            async with connection as client:
                cluster.heed_cancellation()
                digest = hashlib.sha256(job.model.refitted_file or job.model.file).hexdigest()
                pool = Pool(client, run.folder, digest, device, job.limits)
                try:
                    async with asyncio.TaskGroup() as group:
                        watch = group.create_task(pool.watch())
                        await pool.opened.wait()
                        await self._screen(pool, chosen)
                        watch.cancel()
                finally:
                    self.planner.is_cancelled = True
                    if job.scheduler:
                        await pool.close()
        if len(chosen) < len(tasks):
            sample = [run.outcomes[task.name] for task in chosen if task.name in run.outcomes]
            n_cards = sum(worker.card is not None for worker in pool.living)
            slots = pool.slots(Place.READER)
            log.info(forecast(sample, len(tasks) - len(chosen), slots, n_cards, run.folder))

    async def _screen(self, pool: Pool, tasks: list[ScanTask]) -> None:
        run, started = self.run, time.monotonic()

        def record(outcome: Outcome) -> None:
            self.planner.record(outcome)
            if outcome.error:
                log.warning(f"Not screened: {outcome.error}")
            progress.advance()

        def submit(more: list[ScanTask]) -> None:
            progress.expect(len(more))
            scheduler.submit(more)

        with RunProgress(run.folder, len(tasks), watching=bool(self.job.settle_s)) as progress:
            scheduler = ScanScheduler(
                pool,
                self.job.reading,
                record,
                is_watching=bool(self.job.settle_s),
                has_network=self.job.model.repacker.needs_miniature,
            )
            async with asyncio.TaskGroup() as group:
                helpers = [group.create_task(job) for job in (scheduler.serve(), self._publish())]
                scheduler.submit(tasks)
                if self.job.settle_s:
                    await self._watch(scheduler, submit)
                await scheduler.idle.wait()
                run.screening_s = time.monotonic() - started
                for _ in range(0 if self.job.earlier else _FOLLOW_UPS):
                    if not (more := await asyncio.to_thread(self.plan, None, admit_new=False)):
                        break
                    submit(more)
                    await scheduler.idle.wait()
                for helper in helpers:
                    helper.cancel()

    async def _watch(
        self, scheduler: ScanScheduler, submit: Callable[[list[ScanTask]], None]
    ) -> None:
        """It polls, since network mounts send no events."""
        log.info("Watching for scans. Stop it with Ctrl-C or SIGTERM.")
        fault = ""
        while True:
            started = time.monotonic()
            try:
                submit(await asyncio.to_thread(self.plan, None, frozenset(scheduler.busy)))
                fault = ""
            except SetupError as error:  # A list may be half written.
                if fault != (fault := str(error)):
                    log.warning(fault)
            await asyncio.sleep(max(_WATCH_EVERY_S, time.monotonic() - started))

    async def _publish(self) -> None:
        """Keep the CSV files and the report current, in at most a fifth of the time."""
        period_s, published = _WATCH_EVERY_S if self.job.settle_s else _PUBLISH_EVERY_S, -1
        while True:
            started = time.monotonic()
            if published != (published := self.run.changes):
                publish(self.run)
            await asyncio.sleep(max(period_s, 4 * (time.monotonic() - started)))


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace", delay=True)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    handler.handleError = lambda record: None  # type: ignore[method-assign]
    package = logging.getLogger("uxpr_gpu")
    level = package.level
    package.setLevel(level or logging.INFO)
    package.addHandler(handler)
    try:
        yield
    finally:
        package.removeHandler(handler)
        package.setLevel(level)
        with suppress(OSError):
            handler.close()
