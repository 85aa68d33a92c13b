"""Steps that describe the intensities and the texture of a picture."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pydantic
from numpy.typing import NDArray
from scipy import ndimage
from skimage import feature

import swarmcore as sc
from swarmcore_imaging.framing import picture_of, unit_range

QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99, 1.0)
DISC_RADIUS = 0.75
BRIGHTEST = 3
"""Times the median of the brain."""
GLCM_PROPERTIES = ("contrast", "homogeneity", "energy", "correlation")
GLCM_ANGLES = np.arange(4) * np.pi / 4
DAISY_ORIENTATIONS = np.linspace(-np.pi, np.pi, 8, endpoint=False, dtype=np.float32)
DAISY_RING = [(math.sin(turn * math.tau / 6), math.cos(turn * math.tau / 6)) for turn in range(6)]


class Quantiles(sc.Feature):
    """Log quantiles of brightness, left-right asymmetry and edge strength inside the skull.

    They are taken in the central disc of a cropped head, relative to the disc's median.
    """

    scales: tuple[pydantic.PositiveFloat, ...] = pydantic.Field((0.5, 1.5, 4.0), min_length=1)
    """Widths of the Gaussian blurs, in pixels."""

    def apply(self, sample: sc.Sample) -> sc.Sample:
        picture = _relative_to_brain(picture_of(sample, "quantiles", least_side=8))
        disc = _central_disc(picture.shape)
        maps = []
        for scale in self.scales:
            blurred = ndimage.gaussian_filter(picture, scale)
            maps += [blurred, np.abs(blurred - blurred[:, ::-1]), np.hypot(*np.gradient(blurred))]
        # NumPy sorts several times faster than it selects nine ranks from unsorted values.
        quantiles = np.quantile(np.sort([each[disc] for each in maps]), QUANTILES, axis=1)
        return replace(sample, array=np.log(quantiles.T + 0.02).astype(np.float32))


class LocalBinaryPatterns(sc.Feature):
    """Root histograms of rotation-invariant local binary patterns, in the central disc."""

    radii: tuple[pydantic.PositiveInt, ...] = pydantic.Field((1, 2, 4), min_length=1)
    """Radii of the rings of eight neighbours, in pixels."""

    def apply(self, sample: sc.Sample) -> sc.Sample:
        picture = _grey_levels(picture_of(sample, "lbp", 2 * max(self.radii) + 1), 256)
        disc = _central_disc(picture.shape)
        codes = [feature.local_binary_pattern(picture, 8, r, "uniform")[disc] for r in self.radii]
        counts = np.array([np.bincount(code.astype(int), minlength=10) for code in codes])
        return replace(sample, array=np.sqrt(counts / disc.sum()).astype(np.float32))


class CoOccurrence(sc.Feature):
    """Haralick's contrast, homogeneity, energy and correlation, averaged over four directions."""

    distances: tuple[pydantic.PositiveInt, ...] = pydantic.Field((1, 2, 4, 8), min_length=1)
    """Distances between the two pixels of a pair."""
    levels: int = pydantic.Field(32, ge=2, le=256)
    """Grey levels that the picture is rounded to."""

    def apply(self, sample: sc.Sample) -> sc.Sample:
        picture = _grey_levels(picture_of(sample, "glcm", max(self.distances) + 1), self.levels)
        pairs = feature.graycomatrix(picture, self.distances, GLCM_ANGLES, self.levels, True)
        properties = [feature.graycoprops(pairs, name).mean(axis=1) for name in GLCM_PROPERTIES]
        return replace(sample, array=np.array(properties, np.float32))


class OrientedGradients(sc.Feature):
    """Histograms of oriented gradients, normalised in blocks of two cells by two."""

    cell: int = pydantic.Field(16, ge=2)
    """The side of a cell, in pixels."""
    orientations: int = pydantic.Field(9, ge=2, le=36)
    """Bins of a histogram."""

    def apply(self, sample: sc.Sample) -> sc.Sample:
        picture = unit_range(picture_of(sample, "hog", least_side=2 * self.cell))
        blocks = feature.hog(picture, self.orientations, (self.cell, self.cell), (2, 2))
        return replace(sample, array=blocks)


class Daisy(sc.Feature):
    """Square-rooted DAISY descriptors on a grid, for `fisher-vectors` to pool.

    DAISY is blind to brightness, which marks a lesion, so each descriptor ends with that of its
    centre. The mirror image is described too, because a lesion may lie on either side.
    """

    step: int = pydantic.Field(4, ge=1)
    """Pixels between descriptors."""
    radius: int = pydantic.Field(8, ge=1)
    """The radius of a descriptor's ring of six histograms, in pixels."""

    def apply(self, sample: sc.Sample) -> sc.Sample:
        picture = _relative_to_brain(picture_of(sample, "daisy", least_side=2 * self.radius + 1))
        both = np.stack([self._describe(picture), self._describe(picture[:, ::-1])])
        # A byte each, as for SIFT, lets the descriptors of 10,000 pictures stay in the cache.
        return replace(sample, array=np.rint(255 * both).astype(np.uint8, order="C"))

    def _describe(self, picture: NDArray[Any]) -> NDArray[Any]:
        histograms = _daisy_histograms(picture, self.step, self.radius)
        grid = slice(self.radius, -self.radius, self.step)
        brightness = ndimage.gaussian_filter(picture, self.radius / 4)[grid, grid]
        return np.dstack([np.sqrt(histograms), np.minimum(brightness / BRIGHTEST, 1)])


def _daisy_histograms(picture: NDArray[Any], step: int, radius: int) -> NDArray[Any]:
    """`(rows, columns, 7 * 8)`: DAISY (Tola, Lepetit and Fua 2010) as scikit-image defines it.

    scikit-image blurs twice and describes every pixel. This blurs once, and only for the grid.
    """
    down = np.diff(picture, axis=0, append=picture[-1:])
    across = np.diff(picture, axis=1, append=picture[:, -1:])
    # A gradient votes for every orientation, by a von Mises weight.
    turns = np.arctan2(down, across) - DAISY_ORIENTATIONS[:, None, None]
    votes = np.exp(len(DAISY_ORIENTATIONS) / np.pi * np.cos(turns)) * np.sqrt(across**2 + down**2)
    votes = ndimage.gaussian_filter1d(votes, radius / 2, axis=1)

    def grid(axis: int, shift: int) -> slice:
        return slice(radius + shift, picture.shape[axis] - radius + shift, step)

    shifts = [(0, 0), *((round(radius * y), round(radius * x)) for y, x in DAISY_RING)]
    rows = {y: ndimage.gaussian_filter1d(votes[:, grid(0, y)], radius / 2) for y in dict(shifts)}
    histograms = np.concatenate([rows[y][..., grid(1, x)] for y, x in shifts]) + 1e-10
    histograms /= histograms.sum(axis=0)
    return np.asarray(np.moveaxis(histograms, 0, -1))


def _relative_to_brain(picture: NDArray[Any]) -> NDArray[Any]:
    """Intensities as multiples of the central disc's median, which scalp and captions miss."""
    scaled = unit_range(picture)
    return scaled / max(float(np.median(scaled[_central_disc(scaled.shape)])), 0.02)


def _central_disc(shape: tuple[int, ...]) -> NDArray[np.bool_]:
    down, across = (np.linspace(-1, 1, side) for side in shape)
    return np.asarray(np.hypot(down[:, None], across) <= DISC_RADIUS)


def _grey_levels(picture: NDArray[Any], levels: int) -> NDArray[np.uint8]:
    return np.asarray(np.rint(unit_range(picture) * (levels - 1)), np.uint8)


@sc.hookimpl
def swarmcore_plugins() -> Mapping[str, type]:
    return {
        "quantiles": Quantiles,
        "lbp": LocalBinaryPatterns,
        "glcm": CoOccurrence,
        "hog": OrientedGradients,
        "daisy": Daisy,
    }
