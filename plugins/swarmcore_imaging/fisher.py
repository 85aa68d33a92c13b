"""Improved Fisher vectors (Perronnin, Sánchez and Mensink 2010)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pydantic
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_imaging.reduction import principal_axes

TRAINING_DESCRIPTORS = 20_000
PICTURES_AT_ONCE = 2


class FisherVectors(sc.FittedFeature):
    """Pools a picture's local descriptors by how they depart from a mixture of Gaussians."""

    components: int = pydantic.Field(64, ge=1, le=256)
    """Gaussians in the mixture."""
    dimensions: int = pydantic.Field(24, ge=1)
    """Principal components of a descriptor that are kept."""

    def fit(self, X: NDArray[Any], y: NDArray[Any]) -> sc.Arrays:
        from sklearn.mixture import GaussianMixture

        if X.ndim < 3:
            raise sc.InputError('"fisher-vectors" needs local descriptors: put "daisy" before it')
        descriptors = X.reshape(-1, X.shape[-1])
        count = min(len(descriptors), TRAINING_DESCRIPTORS)
        drawn = descriptors[np.random.default_rng(0).choice(len(descriptors), count, replace=False)]
        arrays = principal_axes(drawn.astype(np.float64), self.dimensions)
        points = ((drawn - arrays["mean"]) @ arrays["axes"]).astype(np.float32)
        mixture = GaussianMixture(
            min(self.components, count),
            covariance_type="diag",
            tol=0.02,
            # Flat background gives many equal descriptors, on which a Gaussian would collapse.
            reg_covar=0.01 * float(points.var()) or 1.0,
            init_params="k-means++",
            random_state=0,
        ).fit(points)
        return {
            **arrays,
            "weights": mixture.weights_,
            "centres": mixture.means_,
            "variances": mixture.covariances_,
        }

    def transform(self, arrays: sc.Arrays, X: NDArray[Any]) -> NDArray[Any]:
        single = {name: array.astype(np.float32) for name, array in arrays.items()}
        pictures = X.reshape(len(X), -1, X.shape[-1])
        starts = range(0, len(X), PICTURES_AT_ONCE)
        return np.vstack([_encode(single, pictures[i : i + PICTURES_AT_ONCE]) for i in starts])


def _encode(arrays: sc.Arrays, descriptors: NDArray[Any]) -> NDArray[Any]:
    """`(pictures, 2 * components * dimensions)` from `(pictures, descriptors, length)`."""
    weights, centres, variances = arrays["weights"][:, None], arrays["centres"], arrays["variances"]
    points = (descriptors - arrays["mean"]) @ arrays["axes"]
    powers = np.concatenate([points, points**2], axis=2)

    # log(w N(x)) is linear in x and x^2. Shares are (pictures, components, descriptors).
    offsets = np.log(weights) - (centres**2 / variances + np.log(variances)).sum(1)[:, None] / 2
    shares = np.hstack([centres / variances, -0.5 / variances]) @ powers.mT
    shares += offsets
    shares -= shares.max(axis=1, keepdims=True)
    # The floor keeps clear of subnormal numbers, which are many times slower.
    np.exp(shares.clip(-30, 0, out=shares), out=shares)
    shares /= shares.sum(axis=1, keepdims=True)

    mass = shares.sum(axis=2, keepdims=True)
    first, second = np.split(shares @ powers, 2, axis=2)
    by_centre = (first - mass * centres) / np.sqrt(variances * weights)
    spread = (second - 2 * centres * first + mass * centres**2) / variances
    by_variance = (spread - mass) / np.sqrt(2 * weights)

    vectors = np.concatenate([by_centre, by_variance], axis=1).reshape(len(descriptors), -1)
    vectors = np.sign(vectors) * np.sqrt(np.abs(vectors))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


@sc.hookimpl
def swarmcore_plugins() -> Mapping[str, type]:
    return {"fisher-vectors": FisherVectors}
