"""From levels to segments: sieve, compare neighbouring scales, and label."""

from uxpr_gpu.backends.base import Backend, Labels, Volume
from uxpr_gpu.backends.plan import Plan, make_plan
from uxpr_gpu.settings import Unpacking


def scale_voxels(settings: Unpacking, voxel_mm3: float) -> list[int]:
    """The scales, counted in the voxels of one scan."""
    return [round(scale * settings.reference_voxel_mm3 / voxel_mm3) for scale in settings.scales]


def plan_for(settings: Unpacking, voxel_mm3: float, n_voxels: int) -> Plan:
    scales = scale_voxels(settings, voxel_mm3)
    return make_plan(scales, settings.kind, n_voxels, settings.changes, settings.lowest_level)


def unpack(backend: Backend, levels: Volume, voxel_mm3: float, settings: Unpacking) -> Labels:
    """Return each channel's segments: the connected sets where neighbouring outputs differ."""
    plan = plan_for(settings, voxel_mm3, levels.size)
    return backend.label(backend.channels(levels, plan))
