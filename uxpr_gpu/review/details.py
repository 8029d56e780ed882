"""What the page shows of one bag: its reports, its best near misses, and their pictures."""

import base64
import io
import math
from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np
from PIL import Image

from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import build_tree
from uxpr_gpu.pipeline import Result
from uxpr_gpu.repack.findings import Candidate, Device
from uxpr_gpu.results.hdf5 import read_candidates, read_devices, read_inspection, read_segments
from uxpr_gpu.review.device_views import draw_device
from uxpr_gpu.review.picture import draw_bag

_NEAR_MISSES, _LEAST_PROBABILITY = 3, 0.03


def draw_pictures(result: Result) -> list[bytes]:
    """Draw the bag and a close-up of each candidate, as the JPEGs that a result stores."""
    items = _shown(result.devices, result.candidates)
    return [draw_bag(result.segments, result), *_closeups(result.segments, items)]


def _shown(devices: Sequence[Device], candidates: Sequence[Candidate]) -> list[Device | Candidate]:
    near = [each for each in candidates[len(devices) :] if math.isnan(each.threshold)]
    return [*devices, *(c for c in near[:_NEAR_MISSES] if c.probability >= _LEAST_PROBABILITY)]


def _closeups(segments: Segments, items: Sequence[Device | Candidate]) -> list[bytes]:
    tree = build_tree(segments) if items else np.empty(0)
    return [draw_device(segments, tree, np.array(item.box_voxels)) for item in items]


def bag_details(result: h5py.File) -> dict[str, Any]:
    """Results of formats 1 and 2 hold no near misses, and their close-ups are drawn now."""
    items = _shown(read_devices(result), read_candidates(result) if "candidates" in result else [])
    if "closeups" in result:
        closeups = [jpeg.tobytes() for jpeg in result["closeups"][()]]
    else:
        closeups = _closeups(read_segments(result), items) if items else []
    return {
        "shape": result.attrs["shape"].tolist(),
        "spacing": result.attrs["spacing_mm"].tolist(),
        "picture": _as_url(result["picture"][()].tobytes()),
        "projections": [_as_url(_jpeg(result[f"projections/{axis}"][()])) for axis in "zyx"],
        "hidingPlaces": [each.box_voxels for each in read_inspection(result).hiding_places or []],
        "candidates": [
            {
                "name": item.kind,
                "probability": item.probability,
                "box": item.box_voxels,
                "isReported": isinstance(item, Device),
                "centre": np.mean(item.box_mm, axis=0).tolist()
                if isinstance(item, Device)
                else None,
                "closeup": _as_url(jpeg),
            }
            for item, jpeg in zip(items, closeups, strict=True)
        ],
    }


def _jpeg(plane: np.ndarray) -> bytes:
    Image.fromarray(plane).save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()


def _as_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
