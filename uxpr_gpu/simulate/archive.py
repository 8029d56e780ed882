"""Write simulated bags as a folder of scans, label volumes and objects.csv."""

import csv
import io
import json
import multiprocessing
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from uxpr_gpu.errors import SetupError
from uxpr_gpu.labels.objects import COLUMNS
from uxpr_gpu.scans.write import write_nifti
from uxpr_gpu.simulate.bag import Bag, simulate_bag
from uxpr_gpu.simulate.pool import Copy, Cutout, pack_pool, require_objects
from uxpr_gpu.simulate.settings import Contents, Grid, Scanner
from uxpr_gpu.system.files import writing
from uxpr_gpu.system.machine import free_memory_bytes, usable_cores
from uxpr_gpu.system.process import spawning

_TABLE = "objects.csv"
_RECORD = "simulation.json"
_BYTES_PER_VOXEL, _BYTES_PER_WORKER = 12, 500e6

Rows = list[tuple[str | int, ...]]


@dataclass(frozen=True)
class _Series:
    """All that a worker needs to write any bag of a series."""

    folder: Path
    seed: int
    voxel_mm: float
    scanner: Scanner
    random_scanners: bool
    contents: Contents
    pool: Sequence[Cutout] | None

    def make(self, index: int) -> Bag:
        if self.pool is None:
            scanner: Scanner | Literal["random"] = (
                "random" if self.random_scanners else self.scanner
            )
            return simulate_bag(self.seed, index, self.voxel_mm, scanner, self.contents)
        rng = np.random.default_rng([self.seed, index])
        return pack_pool(self.pool, rng, self.voxel_mm, slice_mm=self.scanner.slice_mm)

    def write(self, index: int) -> Rows:
        bag, (scan, labels) = self.make(index), _volumes(index)
        write_nifti(self.folder / scan, bag.scan.hu, bag.scan.affine)
        write_nifti(self.folder / labels, bag.labels, bag.scan.affine, labels=True)
        rows: Rows = []
        for thing in bag.objects:
            cells = (thing.value, thing.name, "yes" if thing.electrical else "no", "simulated")
            source = (thing.source, thing.source_value) if isinstance(thing, Copy) else ()
            rows.append((scan, labels, *cells, *source))
        return rows or [(scan, "", "", "", "", "simulated")]


def write_bags(
    folder: Path,
    bags: int,
    seed: int,
    voxel_mm: float,
    *,
    scanner: Scanner | None = None,
    random_scanners: bool = False,
    contents: Contents = "named",
    pool: Sequence[Cutout] | None = None,
    workers: int | None = None,
    progress: Callable[[], object] | None = None,
) -> Path:
    """Write bags 0 to `bags - 1` of the series `seed`, and return the path of objects.csv.

    With a `pool` they are packed from it. `progress` is called once for each finished bag.
    An earlier simulation in the folder is replaced; no other file is ever touched.
    """
    scanner = scanner or Scanner()
    grid = Grid.of_field(0.9 if random_scanners else voxel_mm, scanner.slice_mm)
    for name, value, least in (("bags", bags, 1), ("seed", seed, 0), ("workers", workers, 1)):
        if value is not None and value < least:
            raise SetupError(f"{name} is {value}. Choose {least} or more.")
    is_plain = scanner == Scanner(slice_mm=scanner.slice_mm) and not random_scanners
    if pool is not None and not (is_plain and contents == "named"):
        raise SetupError(
            "A pool's objects are scanned already. Leave out the scanner's options and --contents."
        )
    if random_scanners and scanner != Scanner():
        raise SetupError("Random scanners set all of the scanner's options. Leave those out.")
    if pool is not None:
        require_objects(pool)
    volumes = [name for index in range(bags) for name in _volumes(index)]
    _clear(folder, volumes)
    settings = {"seed": seed, "voxel_mm": voxel_mm, **asdict(scanner), "from_pool": bool(pool)}
    settings |= {"random_scanners": random_scanners, "contents": contents}
    _write_record(folder, settings, dict.fromkeys(volumes))

    table = io.StringIO()
    rows = csv.writer(table, lineterminator="\n")
    rows.writerow((*COLUMNS, "origin", *(("source", "source_object") if pool else ())))
    series = _Series(folder, seed, voxel_mm, scanner, random_scanners, contents, pool)
    for bag_rows in _write_all(series, bags, min(bags, workers or _affordable_workers(grid))):
        rows.writerows(bag_rows)
        if progress:
            progress()
    text = table.getvalue().encode()
    sizes = {name: (folder / name).stat().st_size for name in volumes}
    _write_record(folder, settings, {_TABLE: len(text), **sizes})
    with writing(folder / _TABLE) as aside:
        aside.write_bytes(text)
    return folder / _TABLE


def _volumes(index: int) -> tuple[str, str]:
    return f"scans/bag_{index:04d}.nii.gz", f"labels/bag_{index:04d}.nii.gz"


def _write_record(folder: Path, settings: dict, sizes: Mapping[str, int | None]) -> None:
    """Note which files are the simulation's. One that is still to be written has no size."""
    with writing(folder / _RECORD) as aside:
        aside.write_text(json.dumps({**settings, "simulated_files": sizes}, indent=1) + "\n")


def _clear(folder: Path, volumes: list[str]) -> None:
    """Remove an earlier simulation, unless another file is in the way of the new one."""
    ours = _earlier_files(folder)
    for name in (_RECORD, _TABLE, *volumes):
        if name not in ours and (folder / name).exists():
            raise SetupError(
                f"{folder / name}: is not from an earlier simulation, or has been changed since. "
                "Move it or choose another folder."
            )
    for name in sorted(ours - {_RECORD}, key=lambda name: name != _TABLE):
        (folder / name).unlink()


def _earlier_files(folder: Path) -> set[str]:
    """The record, and the files in it that are still there at their recorded size."""
    try:
        sizes = dict(json.loads((folder / _RECORD).read_text())["simulated_files"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return set()
    names = [_TABLE, *(name for index in range(len(sizes) // 2) for name in _volumes(index))]
    present = [name for name in names if name in sizes and (folder / name).is_file()]
    return {_RECORD, *(n for n in present if sizes[n] in (None, (folder / n).stat().st_size))}


def _affordable_workers(grid: Grid) -> int:
    each = _BYTES_PER_VOXEL * np.prod(grid.shape) + _BYTES_PER_WORKER
    return max(1, min(usable_cores(), int(free_memory_bytes() / each)))


_series: _Series  # in a worker, so that a pool travels there once and not with every bag


def _start_worker(series: _Series) -> None:
    global _series
    _series = series


def _write_in_worker(index: int) -> Rows:
    return _series.write(index)


def _write_all(series: _Series, bags: int, workers: int) -> Iterator[Rows]:
    if workers == 1:
        yield from map(series.write, range(bags))
        return
    # A fork of a process that has threads or a CUDA context can hang.
    context = multiprocessing.get_context("spawn")
    executor = ProcessPoolExecutor(workers, context, _start_worker, (series,))
    try:
        with spawning():
            written = executor.map(_write_in_worker, range(bags))
        yield from written
    except BrokenProcessPool as error:
        raise SetupError("A worker died, perhaps out of memory. Use fewer workers.") from error
    finally:
        executor.shutdown(cancel_futures=True)
