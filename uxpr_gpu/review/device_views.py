"""A device seen along its own three axes, as in a technical drawing, in two windows."""

import io

import numpy as np
from numba import uint64
from PIL import Image, ImageDraw, ImageOps

from uxpr_gpu.backends.cpu.bits import lean
from uxpr_gpu.extract.boxed import find_pieces, pose_of
from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.extract.tree import SegmentTree
from uxpr_gpu.review.closeup import draw_closeup, font
from uxpr_gpu.review.volume import METAL_LEVELS, voxels_of

WIDTH, HEIGHT = 560, 340  # of each window
_GAP, _CAPTION = 8, 18  # pixels
_MARGIN_MM, _MOST_PER_MM, _MOST_SAMPLES = 4, 7, 250_000


def draw_device(segments: Segments, tree: SegmentTree, box: np.ndarray) -> bytes:
    """Return a JPEG. Its upper half is an X-ray, and its lower half shows only dense matter."""
    sheet = Image.new("L", (WIDTH, 2 * HEIGHT), 255)
    if segments.miniature:
        levels, step_mm = _along_own_axes(segments, tree, box * segments.scan_spacing_mm)
        halves = [_drawing(levels, step_mm, metal) for metal in (False, True)]
    else:
        projections = Image.open(io.BytesIO(draw_closeup(segments, box, [])))
        halves = [ImageOps.pad(projections, (WIDTH, HEIGHT), color="white")] * 2
    for i, half in enumerate(halves):
        sheet.paste(half, (0, i * HEIGHT))
    sheet.save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return jpeg.getvalue()


def _along_own_axes(
    segments: Segments, tree: SegmentTree, box_mm: np.ndarray
) -> tuple[np.ndarray, float]:
    """The levels around it, thinnest axis first, and the step between them."""
    half_mm, axes = np.ptp(box_mm, axis=0) / 2, np.eye(3)
    if len(pieces := find_pieces(tree, box_mm).own):
        # Its segments reach so far, and its case may reach farther, to the faces of the box.
        _, radii, axes = pose_of(tree[pieces])
        reach_mm, across = 1.9 * radii, abs(axes)
        left_mm = across.T @ (half_mm - across @ reach_mm)
        more_mm = np.linalg.solve(across.T @ across + np.diag(0.05 * radii[2] / radii), left_mm)
        half_mm = reach_mm + more_mm.clip(0)
    order = np.argsort(half_mm)
    axes, sides_mm = axes[:, order], 2 * (half_mm[order] + _MARGIN_MM)
    step_mm = max(1.3, (sides_mm.prod() / _MOST_SAMPLES) ** (1 / 3))
    shape = np.ceil(sides_mm / step_mm).astype(int)
    levels, corner_mm, spacing_mm = voxels_of(segments)
    first_mm = box_mm.mean(axis=0) - axes @ (shape - 1) * step_mm / 2
    steps, first = axes * step_mm / spacing_mm[:, None], (first_mm - corner_mm) / spacing_mm - 0.5
    _interpolate(np.ascontiguousarray(levels), steps, first, turned := np.zeros(shape, np.float32))
    return turned, step_mm


@lean
def _interpolate(levels: np.ndarray, steps: np.ndarray, first: np.ndarray, out: np.ndarray) -> None:
    """Fill zeros as `ndimage.affine_transform` of order 1 would, many times as fast."""
    nz, ny, nx = levels.shape
    for i, j, k in np.ndindex(out.shape):
        z = first[0] + steps[0, 0] * i + steps[0, 1] * j + steps[0, 2] * k
        y = first[1] + steps[1, 0] * i + steps[1, 1] * j + steps[1, 2] * k
        x = first[2] + steps[2, 0] * i + steps[2, 1] * j + steps[2, 2] * k
        if 0 <= z < nz - 1 and 0 <= y < ny - 1 and 0 <= x < nx - 1:
            a, b, c, total = int(z), int(y), int(x), 0.0
            for dz, along_z in enumerate((a + 1 - z, z - a)):
                for dy, along_y in enumerate((b + 1 - y, y - b)):
                    pair = levels[uint64(a + dz), uint64(b + dy)]
                    low, high = float(pair[uint64(c)]), float(pair[uint64(c + 1)])
                    total += along_z * along_y * (low + (high - low) * (x - c))
            out[i, j, k] = total


def _drawing(levels: np.ndarray, step_mm: float, metal: bool) -> Image.Image:
    thin, middle, long = levels.shape
    room = np.divide((WIDTH - 3 * _GAP, HEIGHT - 2 * _GAP - _CAPTION), (long + thin, middle + thin))
    zoom = min(*room, _MOST_PER_MM * step_mm)
    left = (WIDTH - _GAP - zoom * (long + thin)) / 2
    top = (HEIGHT - _CAPTION - zoom * (middle + thin)) / 2
    places = (left, top), (left, top + zoom * middle + _GAP), (left + zoom * long + _GAP, top)
    sheet = Image.new("L", (WIDTH, HEIGHT), 255)
    for axis, place in enumerate(places):
        if metal:
            density = np.interp(levels.max(axis=axis), METAL_LEVELS, (0, 1))
        else:
            total = np.square(levels).sum(axis=axis) ** 0.6
            density = (total / (np.quantile(total, 0.998) + 1)).clip(0, 1)
        view = Image.fromarray((245 * (1 - density.T if axis == 2 else 1 - density)).astype("u1"))
        size = round(zoom * view.width), round(zoom * view.height)
        sheet.paste(view.resize(size, Image.Resampling.BICUBIC), (round(place[0]), round(place[1])))
    draw, bar_mm = ImageDraw.Draw(sheet), 10 if zoom > 3 * step_mm else 50
    end = _GAP + bar_mm * zoom / step_mm
    draw.line([_GAP, HEIGHT - 8, end, HEIGHT - 8], 40, 2)
    draw.text((end + 6, HEIGHT - 16), f"{bar_mm} mm", 40, font(12))
    return sheet
