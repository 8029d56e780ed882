import time
from pathlib import Path

import psutil
import pytest

from tests.batch.preload import faults
from tests.toys import environment, here, rows_of, start_uxpr, uxpr, write_scan

PRELOAD = Path(__file__).parent / "preload"


class Night:
    """An archive, a run folder, and the `uxpr screen` command between them."""

    def __init__(self, folder, model_path):
        self.archive, self.run, self.log = folder / "archive", folder / "run", folder / "faults"
        self.model = model_path
        self.log.touch()

    def add(self, *names, devices=1):
        for name in names:
            write_scan(self.archive / f"{name}.nii", sum(name.encode()), devices)

    def environment(self, *paths, **variables):
        usual = {"DASK_DISTRIBUTED__WORKER__PRELOAD": "['faults']", "HOST_GPU_UNCHECKED": "1"}
        return environment(PRELOAD, *paths, FAULT_LOG=self.log, **usual | variables)

    def command(self, *options):
        device = () if "--device" in options or "--scheduler" in options else ("--device", "cpu")
        return "screen", self.archive, "-m", self.model, "-o", self.run, *device, *options

    def screen(self, *options, paths=(), **variables):
        return uxpr(*self.command(*options), env=self.environment(*paths, **variables))

    def start(self, *options, **variables):
        env = self.environment(**variables)
        return start_uxpr(*self.command(*options), env=env, start_new_session=True)

    @property
    def rows(self):
        return {row["scan"].removesuffix(".nii"): row for row in rows_of(self.run / "summary.csv")}

    @property
    def errors(self):
        return {name: row["error"] for name, row in self.rows.items() if row["status"] == "failed"}

    def events(self, kind):
        """(process, what it was done to), for each time that a worker did something."""
        lines = [[*line.split(" ", 2), ""] for line in self.log.read_text().splitlines()]
        return [(line[0], line[2].removesuffix(".nii")) for line in lines if line[1] == kind]

    def processes(self):
        """Every living process that this night's commands started."""
        found = psutil.process_iter(["environ", "status"])
        ours = (p for p in found if (p.info["environ"] or {}).get("FAULT_LOG") == str(self.log))
        return [p for p in ours if p.info["status"] != psutil.STATUS_ZOMBIE]

    @staticmethod
    def wait_for(condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)


@pytest.fixture
def night(tmp_path, model_path):
    """No test may leave a process or a half-written file behind."""
    night = Night(tmp_path, model_path)
    yield night
    _, left = psutil.wait_procs(night.processes(), timeout=10)
    for process in left:
        process.kill()
    assert not left
    assert not list(tmp_path.rglob("*.partial"))


@pytest.fixture
def inline_night(night, monkeypatch, capsys):
    """A night whose `screen` runs in this process, for tests in which no process matters."""

    def screen(*options, **variables):
        capsys.readouterr()
        with monkeypatch.context() as patch:
            patch.setattr(faults, "SETTINGS", {"FAULT_LOG": night.log, **variables})
            faults.plant(patch.setattr)
            return here(*night.command(*options)), "".join(capsys.readouterr())

    night.screen = screen
    return night
