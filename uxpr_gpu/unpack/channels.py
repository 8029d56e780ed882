"""From levels to segments: sieve, compare neighbouring scales, and label."""

from typing import NamedTuple

from uxpr_gpu.backends.base import Backend, Labels
from uxpr_gpu.backends.plan import Plan, make_plan
from uxpr_gpu.settings import Unpacking
from uxpr_gpu.unpack.working_grid import WorkingScan


def scale_voxels(settings: Unpacking, voxel_mm3: float) -> list[int]:
    """The scales, counted in the voxels of one scan."""
    return [round(scale * settings.reference_voxel_mm3 / voxel_mm3) for scale in settings.scales]


def plan_for(settings: Unpacking, voxel_mm3: float, n_voxels: int) -> Plan:
    scales = scale_voxels(settings, voxel_mm3)
    return make_plan(scales, settings.kind, n_voxels, settings.changes, settings.lowest_level)


class Unpacked(NamedTuple):
    """A scan and its segments, in a backend's memory."""

    scan: WorkingScan
    labels: Labels


def unpack(backend: Backend, scan: WorkingScan, settings: Unpacking) -> Unpacked:
    """Find each channel's segments: the connected sets where neighbouring outputs differ."""
    scan = scan._replace(levels=backend.upload(scan.levels))
    plan = plan_for(settings, scan.voxel_mm3, scan.levels.size)
    return Unpacked(scan, backend.label(backend.channels(scan.levels, plan)))
