"""A strip of slices for checking a scan by eye, drawn without matplotlib so that it is quick."""

import io
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy import ndimage

import swarmcore as sc
from swarmcore_imaging.masking import bounding_box, spacing
from swarmcore_imaging.survey import thinning

COLOURS = {
    "blue": (0, 114, 178),
    "orange": (213, 94, 0),
    "yellow": (250, 240, 140),
    "purple": (204, 121, 167),
    "light blue": (86, 180, 233),
    "amber": (230, 159, 0),
}
"""For the labels from 1. They differ in brightness too, for readers who confuse colours."""
OUTLINE_COLOUR = (0, 255, 120)
GREYS = 48
OUTLINE = GREYS + len(COLOURS)
CUTS = ((0, 0.42), (1, 0.4), (2, 0.18), (2, 0.5), (2, 0.85))
"""The axis of each slice of a volume, and its place across the mask."""
TILE_PIXELS = 220
MARGIN = 0.1


def montage(scan: sc.Sample, labels: NDArray[Any] | None) -> bytes:
    """A PNG: the scan with its mask's outline, above the same slices with their `labels`."""
    mask = np.ones(scan.array.shape, bool) if scan.mask is None else scan.mask
    inner = bounding_box(mask)
    box = tuple(
        slice(max(span.start - margin, 0), span.stop + margin)
        for span in inner
        for margin in [round(MARGIN * (span.stop - span.start))]
    )
    sizes = spacing(scan)
    scale = TILE_PIXELS / max(sizes * mask[box].shape)
    survey = thinning(mask.shape)
    some = scan.array[survey][mask[survey]]
    dark, bright = np.percentile(np.r_[some[np.isfinite(some)], 0], [0.1, 98])
    columns = []
    for axis, place in CUTS if mask.ndim == 3 else [(None, 0.0)]:
        index: list[Any] = list(box)
        if axis is not None:
            index[axis] = int(inner[axis].start + place * (inner[axis].stop - inner[axis].start))
        zoom = scale * (sizes if axis is None else np.delete(sizes, axis))
        image = _tile(scan, np.nan_to_num(scan.array[tuple(index)]), zoom, smooth=True)
        grey = np.interp(image, (min(dark, 0), 1.2 * bright), (0, GREYS - 1)).astype(np.uint8)
        rows = [grey]
        if labels is not None:
            inside = _tile(scan, mask[tuple(index)], zoom, smooth=True) > 0.5
            edge = inside & ~ndimage.binary_erosion(inside, border_value=1)
            classes = _tile(scan, labels[tuple(index)], zoom, smooth=False).astype(int)
            coloured = np.where(classes > 0, GREYS + (classes - 1) % len(COLOURS), grey // 2)
            rows = [np.where(edge, OUTLINE, grey), coloured]
        above = (TILE_PIXELS - len(grey)) // 2
        margins = ((above, TILE_PIXELS - len(grey) - above), (0, 0))
        columns.append(np.vstack([np.pad(row, margins) for row in rows]))
    return _png(np.hstack(columns).astype(np.uint8))


def legend(names: tuple[str, ...]) -> str:
    keys = [f"{name} is {colour}" for name, colour in zip(names, COLOURS, strict=False)]
    return f"The mask is outlined in green; {', '.join(keys)}."


def _tile(scan: sc.Sample, plane: NDArray[Any], zoom: NDArray[Any], smooth: bool) -> NDArray[Any]:
    rows, columns = np.clip(zoom * plane.shape, 1, TILE_PIXELS).astype(int)
    method = PIL.Image.Resampling.BILINEAR if smooth else PIL.Image.Resampling.NEAREST
    tile = np.asarray(PIL.Image.fromarray(plane.astype(np.float32)).resize((columns, rows), method))
    return tile if scan.facts.get("upright", True) else np.rot90(tile)


def _png(indices: NDArray[np.uint8]) -> bytes:
    greys = np.linspace(0, 255, GREYS).repeat(3)
    picture = PIL.Image.fromarray(indices)
    picture.putpalette(np.r_[greys, *COLOURS.values(), OUTLINE_COLOUR].astype(np.uint8).tobytes())
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()
