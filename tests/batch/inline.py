"""`uxpr screen` with one worker inside this process, so that a test can act between its tasks."""

import os
from contextlib import asynccontextmanager
from itertools import count
from types import SimpleNamespace

import uxpr_gpu
from tests.toys import rows_of, write_scan
from uxpr_gpu.batch import cluster, pool, route, worker
from uxpr_gpu.scans import contents


class Inline:
    def __init__(self, folder, model, monkeypatch):
        self.archive, self.run, self.model = folder / "archive", folder / "run", model
        self.archive.mkdir()
        self.reads, self.before_task, self._clock = [], lambda: None, count(10**9)

        async def nthreads():
            return {"inline": 1}

        @asynccontextmanager
        async def started(*_):
            yield SimpleNamespace(nthreads=nthreads)

        async def send(_pool, _worker, call, _timeout_s):
            self.before_task()
            return call()

        def read_source(source, reading):
            self.reads.append(source.name)
            return uxpr_gpu.scans.read_source(source, reading)

        monkeypatch.setattr(cluster, "started", started)
        monkeypatch.setattr(pool.Pool, "_send", send)
        monkeypatch.setattr(route, "read_source", read_source)
        monkeypatch.setattr(worker, "_states", {})
        monkeypatch.setattr(contents, "_QUIET_S", 0)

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
