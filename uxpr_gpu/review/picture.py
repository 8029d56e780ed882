"""One bag's picture: three projections at true proportions, and its devices in 3D."""

import io
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw

from uxpr_gpu.extract.segments import Segments
from uxpr_gpu.geometry.regions import Regions
from uxpr_gpu.repack.findings import Findings
from uxpr_gpu.review.closeup import font
from uxpr_gpu.review.surfaces import Camera
from uxpr_gpu.scans.geometry import spacing_of

PANEL, MARGIN = 420, 20  # pixels
#: Of the devices, in turn.
COLOURS = (
    *((230, 100, 0), (0, 140, 70), (200, 30, 140), (20, 90, 220)),
    *((150, 120, 0), (120, 60, 200), (0, 140, 150), (200, 30, 30)),
)
_SUSPECT, INK = (130, 170, 215), (40, 40, 40)
#: For the view along each axis: the axes that run down and across it.
_AXES = {1: (0, 2), 0: (1, 2), 2: (1, 0)}


def draw_bag(segments: Segments, found: Findings) -> bytes:
    """Return a JPEG. Each device has its colour, and other suspect matter is pale blue."""
    panels = [_projection(segments, found, 1), _solid(segments, found)]
    panels += [_projection(segments, found, axis) for axis in (0, 2)]
    sheet = Image.new("RGB", (2 * PANEL, 2 * PANEL))
    for i, panel in enumerate(panels):
        sheet.paste(panel, (i % 2 * PANEL, i // 2 * PANEL))
    sheet.save(jpeg := io.BytesIO(), "JPEG", quality=80)
    return jpeg.getvalue()


def _tints(found: Findings) -> Iterator[tuple[Regions, tuple[int, int, int]]]:
    if len(found.voted):
        yield found.voted, _SUSPECT
    turn = (found.numbers - 1) % len(COLOURS)
    for i in np.unique(turn)[::-1]:
        yield found.likely.select(turn == i), COLOURS[i]


def _projection(segments: Segments, found: Findings, axis: int) -> Image.Image:
    (down, across), upward = _AXES[axis], axis == 1  # From above, z leads away as in the 3D view.
    shape, spacing_mm = np.array(segments.scan_shape), segments.scan_spacing_mm
    per_mm = (PANEL - 2 * MARGIN) / (shape * spacing_mm).max()
    width, height = (
        np.rint((per_mm * spacing_mm * shape)[[across, down]]).astype(int).clip(1).tolist()
    )

    def fitted(plane: np.ndarray, how: Image.Resampling = Image.Resampling.BICUBIC) -> Image.Image:
        plane = (plane.T if down > across else plane)[:: -1 if upward else 1]
        return Image.fromarray(plane).resize((width, height), how)

    grey = fitted(segments.projections[axis])
    image = grey.convert("RGB")
    for regions, colour in _tints(found):
        mask = fitted(regions.shadow(axis) * np.uint8(255), Image.Resampling.BOX)
        if box := mask.getbbox():
            dark, light = 0.25 * np.array(colour), (np.array(colour) + 255) / 2
            (tinted := grey.crop(box)).putpalette(_palette(dark, colour, light).tobytes())
            image.paste(tinted, box, mask.crop(box))

    panel = Image.new("RGB", (PANEL, PANEL), "white")
    corner = (PANEL - np.array([width, height])) // 2
    panel.paste(image, tuple(corner.tolist()))
    draw = ImageDraw.Draw(panel)
    draw.rectangle([*corner - 1, *corner + np.array([width, height])], outline=(205, 205, 205))
    title = (
        f"Along {'zyx'[axis]} ({'zyx'[across]} across, {'zyx'[down]} {'up' if upward else 'down'})"
    )
    _caption(draw, (MARGIN, 3), title)
    bar_mm = 10 ** np.floor(np.log10(0.4 * PANEL / per_mm))
    draw.line([MARGIN, PANEL - 10, MARGIN + bar_mm * per_mm, PANEL - 10], INK, 2)
    _caption(draw, (MARGIN + 6 + bar_mm * per_mm, PANEL - 18), f"{bar_mm:g} mm")
    return panel


def _solid(segments: Segments, found: Findings) -> Image.Image:
    """The outermost segments stand for the bag, and are drawn faintly so that devices show."""
    panel = Image.new("RGB", (PANEL, PANEL), "white")
    draw = ImageDraw.Draw(panel)
    if len(segments):
        boxes = segments.boxes * spacing_of(segments.affine)
        box = np.array([boxes[:, 0].min(axis=0), boxes[:, 1].max(axis=0)])
        camera = Camera(box, segments.scan_shape * segments.scan_spacing_mm, PANEL)
        outermost = segments.regions.select(segments.parent < 0)
        camera.paint(panel, outermost, _palette((120, 125, 135), (240, 242, 246)), coarseness=2)
        for regions, colour in _tints(found):
            camera.paint(panel, regions, _palette((0, 0, 0), np.add(colour, 45).clip(max=255)))
    _caption(draw, (MARGIN, 3), "In 3D, from above")
    return panel


def _palette(*colours: ArrayLike) -> NDArray[np.uint8]:
    """Return 256 colours that run through two or three. The middle one of three is at 110."""
    levels = (0, 255) if len(colours) == 2 else (0, 110, 255)
    ramps = [np.interp(range(256), levels, band) for band in np.array(colours).T]
    return np.column_stack(ramps).astype(np.uint8)


def _caption(draw: ImageDraw.ImageDraw, at: tuple[float, float], text: str) -> None:
    draw.text(at, text, INK, font(13))
