"""Wavelet coefficients as features."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pydantic
import pywt
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_imaging.framing import picture_of


class Wavelets(sc.Feature):
    """The coefficients of a 2-D wavelet transform at its coarsest level."""

    wavelet: str = "haar"
    """Any discrete wavelet of PyWavelets, such as haar, db4, sym4, coif2 or bior2.2."""
    level: int = pydantic.Field(3, ge=1, le=12)
    """How many times the picture is halved."""
    transform: Literal["discrete", "stationary", "packet"] = "discrete"
    """`discrete` keeps the approximation. `stationary` keeps it too, but averaged over every
    shift of the sampling grid. `packet` adds the log energy of each band of the full tree."""

    @pydantic.field_validator("wavelet")
    @classmethod
    def _known(cls, name: str) -> str:
        names = pywt.wavelist(kind="discrete")
        if name not in names:
            raise ValueError(f'"{name}" is not a discrete wavelet. {sc.suggest(name, names)}')
        return name

    def apply(self, sample: sc.Sample) -> sc.Sample:
        picture = picture_of(sample, "dwt", least_side=2**self.level).astype(np.float32)
        by_name = {
            "discrete": self._discrete,
            "stationary": self._stationary,
            "packet": self._packet,
        }
        return replace(sample, array=by_name[self.transform](picture))

    def _discrete(self, picture: NDArray[Any]) -> NDArray[Any]:
        for _ in range(self.level):
            for axis in (1, 0):
                picture = pywt.dwt(picture, self.wavelet, "symmetric", axis)[0]
        return picture

    def _stationary(self, picture: NDArray[Any]) -> NDArray[Any]:
        cell = 2**self.level
        padded = np.pad(picture, [(0, -side % cell) for side in picture.shape], "symmetric")
        band = pywt.swt2(padded, self.wavelet, self.level, trim_approx=True)[0]
        return np.asarray(band.reshape(len(band) // cell, cell, -1, cell).mean(axis=(1, 3)))

    def _packet(self, picture: NDArray[Any]) -> NDArray[Any]:
        bands = picture[None]
        for _ in range(self.level):
            approximations, details = pywt.dwt2(bands, self.wavelet, "symmetric")
            bands = np.concatenate([approximations, *details])
        energies = np.square(bands).mean(axis=(1, 2))
        floor = 1e-9 * energies.max() or 1.0
        return np.concatenate([bands[0].ravel(), np.log(energies + floor)])


@sc.hookimpl
def swarmcore_plugins() -> Mapping[str, type]:
    return {"dwt": Wavelets}
