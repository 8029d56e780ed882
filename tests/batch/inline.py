"""Runs with one worker inside this process, so that they start at once and a test can step in."""

import asyncio
import os
from contextlib import asynccontextmanager
from itertools import count

import cloudpickle

import uxpr_gpu
from tests.toys import rows_of, write_scan
from uxpr_gpu.batch import cluster, route, worker
from uxpr_gpu.scans import contents


class Answer(asyncio.Future):
    def release(self):
        pass


class InlineClient:
    """Stands in for Dask's client. Tasks and answers are pickled, as they would be."""

    def __init__(self, before_task):
        self.before_task = before_task

    async def nthreads(self):
        return {"inline": 1}

    def submit(self, call, **_):
        self.before_task()
        (answer := Answer()).set_result(copied(copied(call)()))
        return answer


def copied(value):
    return cloudpickle.loads(cloudpickle.dumps(value))


def use_inline_worker(monkeypatch, before_task=lambda: None):
    @asynccontextmanager
    async def started(*_):
        yield InlineClient(before_task)

    monkeypatch.setattr(cluster, "started", started)
    monkeypatch.setattr(worker, "_states", {})
    monkeypatch.setattr(contents, "_QUIET_S", 0)


class Inline:
    """An archive and its run."""

    def __init__(self, folder, model, monkeypatch):
        self.archive, self.run, self.model = folder / "archive", folder / "run", model
        self.archive.mkdir()
        self.reads, self.before_task, self._clock = [], lambda: None, count(10**9)

        def read_source(source, reading):
            self.reads.append(source.name)
            return uxpr_gpu.scans.read_source(source, reading)

        use_inline_worker(monkeypatch, lambda: self.before_task())
        monkeypatch.setattr(route, "read_source", read_source)

    def put(self, name, seed, devices=1):
        write_scan(self.archive / name, seed, devices)
        self.touch(name)

    def touch(self, name):
        """No two changes get the same time, however soon they follow each other."""
        os.utime(self.archive / name, (next(self._clock),) * 2)

    def once(self, action, after_tasks=2):
        """The first two tasks set the worker up, and the third reads the first scan."""
        tasks = count()
        self.before_task = lambda: next(tasks) == after_tasks and action()

    def screen(self, *inputs, **options):
        """Return the scans that were read."""
        self.reads = []
        uxpr_gpu.screen(inputs or self.archive, self.run, self.model, device="cpu", **options)
        return sorted(self.reads)

    @property
    def rows(self):
        return {row["scan"]: row for row in rows_of(self.run / "summary.csv")}

    @property
    def counts(self):
        return {name: row["devices"] for name, row in self.rows.items()}
