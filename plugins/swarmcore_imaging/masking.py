"""The `mask` step, and the test for a skull."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

import swarmcore as sc

Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]

SURVEY_SIDE = {2: 256, 3: 64}
"""Questions about a whole scan are answered on a copy with about this many voxels a side."""
LAYERS = 30
"""From the surface of a head to its middle."""
BONE_SHARE = {2: 0.12, 3: 0.08}
"""How much more of a layer is dark in bone than around it. In one slice, sulci add up to 0.1."""


class Foreground(sc.Feature):
    """Masks the background of a scan that came with no mask. It does not strip the skull."""

    def apply(self, sample: sc.Sample) -> sc.Sample:
        require_scan(sample, "mask")
        return sample if sample.mask is not None else replace(sample, mask=foreground(sample.array))


def require_scan(sample: sc.Sample, step: str) -> None:
    if sample.array.ndim not in (2, 3):
        raise sc.InputError(
            f'"{step}" needs a slice or a volume, but {sample.name} has shape {sample.array.shape}'
        )


def foreground(image: NDArray[Any]) -> Mask:
    """All but the background, be that one exact value or dark noise."""
    faces = np.concatenate([image.take([0, -1], axis).ravel() for axis in _long_axes(image)])
    values, counts = np.unique(faces, return_counts=True)
    fill = values[counts.argmax()]
    if not np.isfinite(fill):
        return np.ones(image.shape, bool)  # `usable` drops those voxels, and counts them.
    missing = ~np.isfinite(image)
    image = np.where(missing, fill, image)
    stripped = counts.max() > len(faces) / 3 and _was_stripped(image[_survey(image.shape)], fill)
    return np.asarray((image != fill if stripped else _head(image)) | missing)


def has_skull(image: NDArray[Any], mask: Mask, sizes: NDArray[Any]) -> bool:
    """Whether a dark layer, as of bone, lies between brighter ones under the mask's surface."""
    survey = _survey(image.shape)
    image, mask = np.nan_to_num(image[survey]), mask[survey]
    # Bone can be as dark as the background and the scalp can have gaps, so the mask is closed.
    gap = [size // 24 * 2 + 1 for size in mask.shape]
    head = ndimage.minimum_filter(_filled(ndimage.maximum_filter(mask, gap)), gap)
    if head.all() or not head.any():
        return False
    depth = ndimage.distance_transform_edt(head, sizes * [axis.step for axis in survey])[head]
    layer = (LAYERS * depth / depth.max()).astype(int)
    dark = image[head] < 0.5 * np.median(image[head][layer >= LAYERS / 3])
    counts = np.bincount(layer)[: LAYERS // 2]
    shares = np.bincount(layer, dark)[: LAYERS // 2][counts > 0] / counts[counts > 0]
    above, below = np.minimum.accumulate(shares), np.minimum.accumulate(shares[::-1])[::-1]
    return bool(np.any(shares - np.maximum(above, below) > BONE_SHARE[image.ndim]))


def usable(sample: sc.Sample) -> sc.Sample:
    """The sample with a mask, from which voxels that hold no number are left out."""
    mask = np.ones(sample.array.shape, bool) if sample.mask is None else sample.mask != 0
    missing = mask & ~np.isfinite(sample.array)
    notes = sample.notes
    if count := np.count_nonzero(missing):
        notes += (f"{sample.name}: {count} NaN or infinite voxels were left out of the mask.",)
    return replace(sample, mask=mask & ~missing, notes=notes)


def bounding_box(mask: Mask) -> tuple[slice, ...]:
    """The least box that holds a mask, which must not be empty."""
    axes = range(mask.ndim)
    spans = [np.flatnonzero(mask.any(tuple(a for a in axes if a != axis))) for axis in axes]
    return tuple(slice(span[0], span[-1] + 1) for span in spans)


def spacing(sample: sc.Sample) -> NDArray[np.float64]:
    """The voxel's size along each axis, in units of the smallest."""
    sizes = np.array(sample.facts.get("spacing") or (1.0,) * sample.array.ndim)
    return np.asarray(sizes / sizes.min())


def _was_stripped(image: NDArray[Any], fill: float) -> bool:
    """Whether `fill` is the whole background, rather than one value of its noise, or a frame."""
    kept = image != fill
    if not kept.any():
        return True
    height = image[kept] - fill
    faint = 0.05 * np.percentile(np.abs(height), 98)
    if np.mean(height < -faint) > 0.05:  # As in a brain that was scaled to a mean of zero.
        return bool(kept.mean() < 0.9)
    beside_head = ~_head(image)[kept]
    return bool(beside_head.mean() < 0.1 and np.mean(beside_head & (height < faint)) < 0.02)


def _head(image: NDArray[Any]) -> Mask:
    """What stands out from dark noise, with its holes filled; everything, if nothing is dark."""
    smooth = ndimage.uniform_filter(image, 3)
    survey = smooth[_survey(image.shape)]
    floor, dark, bright = min(survey.min(), 0), *np.percentile(survey, [2, 98])
    if dark - floor > 0.2 * (bright - floor) or bright == dark:
        return np.ones(image.shape, bool)
    parts, _ = ndimage.label(smooth > dark + 0.15 * (bright - dark))
    sizes = np.bincount(parts.ravel())
    sizes[0] = 0
    return _filled((sizes > sizes.max() / 100)[parts])


def _filled(mask: Mask) -> Mask:
    """Holes are filled plane by plane, because a scan's faces often cut through them."""
    if mask.ndim == 2:
        # Unlike `binary_fill_holes`, which creeps in a pixel at a time, this takes one pass.
        gaps, _ = ndimage.label(np.pad(~mask, 1, constant_values=True))
        return np.asarray(gaps[1:-1, 1:-1] != gaps[0, 0])
    across = int(np.argmin(mask.shape)) if min(mask.shape) < max(mask.shape) / 2 else 2
    return np.stack([_filled(plane) for plane in np.moveaxis(mask, across, 0)], across)


def _long_axes(image: NDArray[Any]) -> list[int]:
    """The axes at whose ends there is background; not the one across a thin slab."""
    return [axis for axis, size in enumerate(image.shape) if size >= max(image.shape) / 4]


def _survey(shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(slice(None, None, max(size // SURVEY_SIDE[len(shape)], 1)) for size in shape)


@sc.hookimpl
def swarmcore_plugins() -> dict[str, type]:
    return {"mask": Foreground}
