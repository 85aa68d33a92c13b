"""Drawn slices of heads, with and without a lesion, so that recipes run without any files."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

import swarmcore as sc

SIDE = 96
NOTE = "The slices are generated drawings, not scans: these scores say nothing about patients."


def generate(patients: int = 45, slices: int = 2, seed: int = 0) -> list[sc.Sample]:
    """8-bit slices, grouped by patient. Three patients in five are "abnormal"."""
    rng = np.random.default_rng(seed)
    samples = []
    for patient in range(patients):
        label = "abnormal" if patient % 5 < 3 else "normal"
        group = f"patient-{patient + 1:02}"
        head = _radius(rng.normal(0, 0.01, 2), rng.normal((0.88, 0.74), 0.015))
        landmarks = _landmarks(rng, lesion=label == "abnormal")
        for number in range(1, slices + 1):
            picture = _slice(rng, head, landmarks)
            array = np.clip(np.abs(picture), 0, 255).astype(np.uint8)
            samples.append(sc.Sample(array, f"{group}-{number}", label, group, notes=(NOTE,)))
    return samples


def _landmarks(rng: np.random.Generator, lesion: bool) -> NDArray[Any]:
    """What a patient's ventricles, and lesion, add to the brightness."""
    added = np.zeros((SIDE, SIDE))
    for side in (-1, 1):
        added[_radius((-0.05, 0.1 * side), rng.normal((0.22, 0.06), 0.01)) < 1] = 70
    if lesion:
        centre = rng.normal((0.1, 0.33), (0.12, 0.04)) * (1, rng.choice((-1, 1)))
        added[_radius(centre, rng.uniform(0.1, 0.3) * np.ones(2)) < 1] = rng.uniform(20, 100)
    return added


def _slice(rng: np.random.Generator, head: NDArray[Any], landmarks: NDArray[Any]) -> NDArray[Any]:
    field = ndimage.gaussian_filter(rng.standard_normal(head.shape), 1.5)
    brain = landmarks + np.where(field / field.std() + 2 * (head - 0.6) > 0, 125, 95)
    picture = np.select([head > 1, head > 0.92, head > 0.85], [0, 230, 25], brain)
    return np.asarray(ndimage.gaussian_filter(picture, 0.7) + rng.normal(0, 6, head.shape))


def _radius(centre: Any, half_axes: Any) -> NDArray[Any]:
    """Each pixel's distance from `centre`: 1 on the ellipse, in a picture that spans -1 to 1."""
    axis = np.linspace(-1, 1, SIDE)
    down, across = (axis - centre[0]) / half_axes[0], (axis - centre[1]) / half_axes[1]
    return np.asarray(np.hypot(down[:, None], across))
