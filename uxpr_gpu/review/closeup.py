"""A close-up of one place in a bag, along each axis."""

import io
from collections.abc import Sequence
from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.review.volume import voxels_of
from uxpr_gpu.scans.geometry import spacing_of

SIDE = 200  # pixels
_LEAST_WIDTH_MM = 100

Colour = tuple[int, int, int]

#: Returns Pillow's own font at a size.
font = cache(ImageFont.load_default)


def draw_closeup(
    segments: Segments, box: np.ndarray, outlines: Sequence[tuple[np.ndarray, Colour]]
) -> bytes:
    """Return a JPEG. `box` is drawn thicker, and those in front of it or behind are left out."""
    spacing_mm = segments.scan_spacing_mm
    box_mm, sheet = box * spacing_mm, Image.new("RGB", (3 * SIDE, SIDE))
    width_mm = max(_LEAST_WIDTH_MM, 1.4 * np.ptp(box_mm, axis=0).max())
    corner_mm = box_mm.mean(axis=0) - width_mm / 2
    for axis in range(3):
        others = [each for each in (2, 1, 0) if each != axis]  # across, and down
        plane, origin_mm, pixel_mm = _view(segments, axis, box_mm[:, axis])
        ends = (np.array([corner_mm, corner_mm + width_mm]) - origin_mm) / pixel_mm
        extent = tuple(ends[:, others].ravel())
        panel = (
            Image.fromarray(plane)
            .transform(
                (SIDE, SIDE),
                Image.Transform.EXTENT,
                extent,
                Image.Resampling.BILINEAR,
                fillcolor=255,
            )
            .convert("RGB")
        )
        draw = ImageDraw.Draw(panel)
        for other, colour in outlines:
            if other[0, axis] < box[1, axis] and box[0, axis] < other[1, axis]:
                pixels = (other * spacing_mm - corner_mm)[:, others] * SIDE / width_mm
                draw.rectangle(
                    pixels.ravel().tolist(),
                    outline=colour,
                    width=3 if np.array_equal(other, box) else 1,
                )
        draw.rectangle([0, 0, SIDE - 1, SIDE - 1], outline=(205, 205, 205))
        caption = f"along {'zyx'[axis]}, {width_mm:.0f} mm wide"
        draw.text(
            (4, 2),
            caption,
            "black",
            font(11),
            stroke_width=1,
            stroke_fill="white",
        )
        sheet.paste(panel, (axis * SIDE, 0))
    sheet.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()


def _view(segments: Segments, axis: int, depth_mm: np.ndarray) -> tuple[np.ndarray, ...]:
    """An image in which dense is dark, with the corner and size of its pixels on all three axes.

    A miniature shows only the slab at that depth. Without one, it is the whole bag's projection.
    """
    if segments.miniature is None:
        return segments.projections[axis], np.zeros(3), np.array(spacing_of(segments.affine))
    levels, corner_mm, spacing_mm = voxels_of(segments)
    first, last = ((depth_mm - corner_mm[axis]) / spacing_mm[axis]).astype(int)
    slab = levels.take(range(first, last + 1), axis, mode="clip")
    density = 0.6 * slab.max(axis=axis) + 0.4 * slab.mean(axis=axis)  # Metal and bulk both show.
    return (255 - density).astype(np.uint8), corner_mm, spacing_mm
