"""The `bias-field` step: divides out the slow change of gain across an MR scan."""

from dataclasses import replace
from itertools import product

import numpy as np
import pydantic
from numpy.polynomial.legendre import legvander
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_imaging.masking import Floats, Mask, bounding_box, spacing, usable

PROBES = 30_000
PROBES_A_TERM = 20
ROUNDS = 8
# Anatomy varies slowly too: a field fitted to a corrected brain narrows its tissues by up to a
# tenth, and dividing it out does harm. Trust in the field grows from there to a quarter.
NARROWING = (0.10, 0.25)


class BiasField(sc.Feature):
    """Fits a polynomial gain that narrows each tissue's intensities, and divides it out.

    A scan that shows no clear field, such as one already corrected, is left as it is. The fact
    `gain` is what was divided out, or None.
    """

    strength: float = pydantic.Field(1.0, ge=0, le=2)
    """The power of the field to divide by: 0 changes nothing."""
    degree: int = pydantic.Field(2, ge=1, le=6)
    """Of the polynomial. Higher ones follow sharper fields, and mistake more anatomy for one."""
    tissues: int = pydantic.Field(3, ge=1, le=16)
    """The number of intensity levels to expect inside the mask."""

    def apply(self, sample: sc.Sample) -> sc.Sample:
        sample = self.measure(sample)
        facts = dict(sample.facts)
        if (log_gain := facts.pop("log_gain")) is None:
            return replace(sample, facts=facts | {"gain": None})
        gain = np.exp(np.float32(self.strength) * log_gain)
        return replace(sample, array=sample.array / gain, facts=facts | {"gain": gain})

    def measure(self, sample: sc.Sample) -> sc.Sample:
        """The sample with the fact `log_gain`: an array, or None if it shows no field.

        A part cut from it afterwards is corrected with the field of the whole.
        """
        if "log_gain" in sample.facts:
            return sample
        sample = usable(sample)
        assert sample.mask is not None
        log_gain = self._log_gain(sample.array, sample.mask, spacing(sample))
        return replace(sample, facts={**sample.facts, "log_gain": log_gain})

    def _log_gain(self, image: Floats, mask: Mask, sizes: Floats) -> Floats | None:
        powers = product(range(self.degree + 1), repeat=image.ndim)
        terms = np.array(sorted((term for term in powers if sum(term) <= self.degree), key=sum))
        places, values = _probe(image, mask, sizes)
        # A gain has no meaning for intensities that were shifted to lie around zero.
        if len(values) < PROBES_A_TERM * len(terms) or np.mean(values <= 0) > 0.05:
            return None
        places, values = places[:, values > 0], values[values > 0]
        bases = [
            legvander(np.interp(range(size), (span.start, span.stop), (-1, 1)), self.degree)
            for size, span in zip(image.shape, bounding_box(mask), strict=True)
        ]
        design = np.prod([b[p][:, t] for b, p, t in zip(bases, places, terms.T, strict=True)], 0)
        weights, narrowing = _fit(values / values.mean(), design, terms.sum(axis=1), self.tissues)
        trust = np.interp(narrowing, NARROWING, (0, 1))
        if not trust:
            return None
        weights[0] -= np.mean(design @ weights)
        field = np.zeros((self.degree + 1,) * image.ndim, np.float32)
        field[tuple(terms.T)] = trust * weights
        for basis in bases:
            field = np.tensordot(field, basis.astype(np.float32), (0, 1))
        # A polynomial is not to be believed far beyond the probes.
        reach = 1.5 * np.abs(design @ weights).max()
        return np.clip(field, -reach, reach, out=field)


def _probe(image: Floats, mask: Mask, sizes: Floats) -> tuple[NDArray[np.intp], Floats]:
    """The places `(axes, n)` and means of small patches that lie within one tissue."""
    reach = ((sizes <= 2) & (np.array(image.shape) >= 3)).astype(int)
    inner = tuple(slice(r, size - r) for r, size in zip(reach, image.shape, strict=True))
    flat = np.flatnonzero(mask[inner])
    chosen = np.random.default_rng(0).choice(flat, min(len(flat), PROBES), replace=False)
    places = np.array(np.unravel_index(np.sort(chosen), mask[inner].shape)) + reach[:, None]
    steps = np.array(list(product(*(range(-r, r + 1) for r in reach))))
    around = tuple(places[:, :, None] + steps.T[:, None, :])
    whole = mask[around].all(axis=1)
    patches = image[around][whole].astype(np.float64)
    slope = np.linalg.norm((patches - patches[:, :1]) @ steps, axis=1)
    flatter = np.argsort(slope, kind="stable")[: len(slope) // 2]
    return places[:, whole][:, flatter], patches[flatter].mean(axis=1)


def _fit(values: Floats, design: Floats, degrees: Floats, tissues: int) -> tuple[Floats, float]:
    """The weights of log(value) = log(tissue's level) + design @ weights, and the share by which
    they narrow the tissues. Degrees join one at a time, so that a strong field cannot pass for a
    tissue."""
    levels = np.linspace(np.percentile(values, 1), np.percentile(values, 99), tissues)
    weights = np.zeros(len(degrees))
    widths = []
    for degree in range(int(degrees.max()) + 1):
        used = (degrees > 0) & (degrees <= degree)
        for _ in range(ROUNDS):
            gaps = np.abs(values / np.exp(design @ weights) - levels[:, None]) + 1e-6
            tissue, gap = gaps.argmin(axis=0), gaps.min(axis=0)
            # A fuzzy membership discounts mixed voxels; the level undoes the logarithm's stretch.
            certainty = levels[tissue] / np.sum((gap / gaps) ** 2, axis=0) ** 2
            rows = np.hstack([design[:, used], np.eye(tissues)[tissue]]) * certainty[:, None]
            target = rows.T @ (certainty * np.log(values))
            solution = np.linalg.lstsq(rows.T @ rows, target, rcond=1e-9)[0]
            weights[used], levels = solution[:-tissues], np.exp(solution[-tissues:])
        widths.append(gap.mean() / levels[tissue].mean())
    return weights, 1 - widths[-1] / widths[0]


@sc.hookimpl
def swarmcore_plugins() -> dict[str, type]:
    return {"bias-field": BiasField}
