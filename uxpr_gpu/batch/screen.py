"""`uxpr screen`: an archive in, a run folder out."""

import asyncio
import hashlib
import logging
import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import dask

from uxpr_gpu.backends.choose import Device
from uxpr_gpu.batch import cluster
from uxpr_gpu.batch.messages import ScanTask
from uxpr_gpu.batch.plan import earlier_entries, find_inputs, open_run, sample_of
from uxpr_gpu.batch.pool import Limits, Place, Pool
from uxpr_gpu.batch.progress import RunProgress, forecast
from uxpr_gpu.batch.scheduler import ScanScheduler
from uxpr_gpu.errors import SetupError, Stopped
from uxpr_gpu.model.model import Model
from uxpr_gpu.results.outcome import Outcome
from uxpr_gpu.results.run import Run, check_free, locked
from uxpr_gpu.results.summary import totals
from uxpr_gpu.review.page import write_report
from uxpr_gpu.scans import Reading
from uxpr_gpu.system.machine import free_memory_bytes

_SUMMARISE_EVERY_S = 60

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    inputs: Sequence[Path]
    model: Model
    folder: Path
    reading: Reading = field(default_factory=Reading)
    device: Device = "auto"
    workers: int | None = None  # on the CPU
    scheduler: str | None = None
    sample: int | None = None
    limits: Limits = field(default_factory=Limits)
    earlier: Run | None = None  # whose stored segments stand in for the scans
    most_cards: int | None = None
    only: frozenset[str] | None = None  # the names of the scans to take from the inputs


def screen_archive(job: Job) -> Run:
    """Screen what the run folder still lacks. If this raises, the same job resumes the run."""
    folder = job.folder.absolute()
    check_free(folder)
    choice = None if job.scheduler else cluster.choose_apart(job.device)
    if job.earlier:
        sources = earlier_entries(job.earlier)
    else:
        sources = find_inputs(job.inputs, job.reading, folder)
    sources = [source for source in sources if job.only is None or source.name in job.only]
    with locked(folder):
        run, tasks = open_run(folder, job.inputs, sources, job.reading, job.model)
        with _logging_to(folder / "run.log"):
            done = sum(outcome.has_result for outcome in run.outcomes.values())
            log.info(f"{len(tasks)} to screen, {done} done before.")
            if choice:
                log.info(choice)
            try:
                if tasks:
                    asyncio.run(_until_stopped(job, run, tasks, choice.cards if choice else 0))
            except (SetupError, OSError) as error:
                raise SetupError(
                    f"{error} The run has stopped at {totals(run.outcomes.values())}. "
                    "Once that is mended, the same command resumes it."
                ) from None
            finally:
                with suppress(OSError):  # The disk may be the reason for stopping.
                    run.sweep()
                    run.summarise()
            run.summarise()
            write_report(run)
    return run


async def _until_stopped(job: Job, run: Run, tasks: list[ScanTask], cards: int) -> None:
    work = asyncio.create_task(_work(job, run, tasks, cards))
    signals: list[int] = []

    def stop(number: int) -> None:
        if not signals:  # A second one would interrupt the clearing up.
            signals.append(number)
            work.cancel()

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
            asyncio.get_running_loop().add_signal_handler(number, stop, number)
    await asyncio.wait([work])
    error = None if work.cancelled() else work.exception()
    if signals:
        state = totals(run.outcomes.values())
        raise Stopped(signals[0], f"Stopped at {state}. The same command resumes the run.")
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if error:
        raise error
    work.result()


async def _work(job: Job, run: Run, tasks: list[ScanTask], cards: int) -> None:
    device, memory = job.device, job.limits.memory_bytes or free_memory_bytes()
    if job.scheduler:
        connection = cluster.joined(job.scheduler)
    else:
        device, cards = "gpu" if cards else "cpu", min(cards, job.most_cards or cards)
        connection = cluster.started(
            cluster.worker_specs(cards, job.workers, len(tasks), memory), memory
        )
    chosen = sample_of(tasks, job.sample) if job.sample else tasks

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        async with connection as client:
            cluster.heed_cancellation()
            digest = hashlib.sha256(job.model.refitted_file or job.model.file).hexdigest()
            pool = Pool(client, run.folder, digest, device, job.limits)
            try:
                async with asyncio.TaskGroup() as group:
                    watch = group.create_task(pool.watch())
                    await pool.opened.wait()
                    await _screen(pool, job.reading, run, chosen)
                    watch.cancel()
            finally:
                if job.scheduler:
                    await pool.close()
    if len(chosen) < len(tasks):
        sample = [run.outcomes[task.name] for task in chosen]
        n_cards = sum(worker.card is not None for worker in pool.living)
        slots = pool.slots(Place.READER)
        log.info(forecast(sample, len(tasks) - len(chosen), slots, n_cards, run.folder))


async def _screen(pool: Pool, reading: Reading, run: Run, tasks: list[ScanTask]) -> None:
    started = summarised = time.monotonic()

    def record(outcome: Outcome) -> None:
        nonlocal summarised
        run.record(outcome)
        if outcome.error:
            log.warning(f"Not screened: {outcome.error}")
        progress.advance()
        if time.monotonic() - summarised > _SUMMARISE_EVERY_S:
            run.summarise()
            summarised = time.monotonic()

    with RunProgress(run.folder, len(tasks)) as progress:
        await ScanScheduler(pool, reading, record).screen(tasks)
    run.screening_s = time.monotonic() - started


@contextmanager
def _logging_to(path: Path) -> Iterator[None]:
    handler = logging.FileHandler(path, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    handler.handleError = lambda record: None  # type: ignore[method-assign]
    package = logging.getLogger("uxpr_gpu")
    package.addHandler(handler)
    try:
        yield
    finally:
        package.removeHandler(handler)
        with suppress(OSError):
            handler.close()
