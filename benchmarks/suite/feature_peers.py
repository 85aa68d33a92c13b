"""The feature steps and the bundled models, as a user of the usual libraries would write them."""

import numpy as np
import pywt
import skimage
from PIL import Image
from scipy import ndimage
from skimage import feature, filters, measure, restoration
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from swarmcore_imaging.descriptors import GLCM_ANGLES, GLCM_PROPERTIES, QUANTILES
from swarmcore_imaging.fisher import TRAINING_DESCRIPTORS


def stretched(picture):
    return skimage.exposure.rescale_intensity(picture, out_range=np.float32)


def resize(picture, side=256):
    image = Image.fromarray(stretched(picture))
    return np.asarray(image.resize((side, side), Image.Resampling.BILINEAR))


def head_crop(picture):
    regions = measure.regionprops(measure.label(picture > filters.threshold_otsu(picture) / 2))
    return stretched(picture[max(regions, key=lambda region: region.area).slice])


def dwt(picture, level=3):
    return pywt.wavedec2(picture.astype(np.float32), "haar", level=level)[0]


def disc(picture):
    return skimage.draw.disk(np.divide(picture.shape, 2), 0.375 * len(picture))


def quantiles(picture):
    inside, picture = disc(picture), stretched(picture)
    picture /= np.median(picture[inside])
    found = []
    for scale in (0.5, 1.5, 4):
        blurred = ndimage.gaussian_filter(picture, scale)
        maps = blurred, np.abs(blurred - blurred[:, ::-1]), np.hypot(*np.gradient(blurred))
        found += [np.quantile(values[inside], QUANTILES) for values in maps]
    return np.log(np.add(found, 0.02))


def lbp(picture):
    inside, levels = disc(picture), skimage.img_as_ubyte(stretched(picture))
    codes = [feature.local_binary_pattern(levels, 8, r, "uniform")[inside] for r in (1, 2, 4)]
    return np.sqrt([np.bincount(code.astype(int), minlength=10) / len(code) for code in codes])


def glcm(picture):
    levels = skimage.img_as_ubyte(stretched(picture)) // 8
    pairs = feature.graycomatrix(levels, (1, 2, 4, 8), GLCM_ANGLES, 32, symmetric=True)
    return np.array([feature.graycoprops(pairs, name).mean(axis=1) for name in GLCM_PROPERTIES])


def hog(picture):
    return feature.hog(stretched(picture), 9, (16, 16), (2, 2))


def daisy(picture):
    sides = stretched(picture), stretched(picture)[:, ::-1]
    return np.sqrt([feature.daisy(side, 4, 8, rings=1, histograms=6) for side in sides])


class FisherVectors(TransformerMixin, BaseEstimator):
    """Fitted on as many descriptors as the step is, and to the same tolerance."""

    def fit(self, X, y=None):
        descriptors = X.reshape(-1, X.shape[-1])
        count = min(len(descriptors), TRAINING_DESCRIPTORS)
        drawn = np.random.default_rng(0).choice(descriptors, count, replace=False)
        self.pca_ = PCA(24).fit(drawn.astype(np.float32))
        points = self._points(drawn)
        settings = {"tol": 0.02, "reg_covar": 0.01 * points.var(), "init_params": "k-means++"}
        settings |= {"covariance_type": "diag", "random_state": 0}
        self.mixture_ = feature.learn_gmm(points, n_modes=64, gm_args=settings)
        return self

    def transform(self, X):
        described = map(self._points, X)
        return np.array([feature.fisher_vector(d, self.mixture_, improved=True) for d in described])

    def _points(self, descriptors):
        return self.pca_.transform(descriptors.reshape(-1, descriptors.shape[-1]).astype("f4"))


class Balance(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.spread_ = np.sqrt(X.var(axis=0).sum())
        return self

    def transform(self, X):
        return X / self.spread_


def each(describe):
    """A transformer of a list of pictures."""
    return FunctionTransformer(lambda pictures: np.array(list(map(describe, pictures))))


def flat(describe):
    return each(lambda picture: describe(picture).ravel())


def paper_features():
    return make_pipeline(flat(lambda picture: dwt(resize(picture))), StandardScaler(), PCA(0.95))


def brain_features():
    scaled = (lambda p: quantiles(resize(p, 64)), lambda p: dwt(p, 4), lbp, glcm)
    branches = [make_pipeline(flat(describe), StandardScaler(), Balance()) for describe in scaled]
    whole = make_pipeline(make_union(*branches, make_pipeline(flat(hog), Balance())), Balance())
    patches = make_pipeline(each(daisy), FisherVectors(), Balance())
    return make_pipeline(each(lambda p: resize(head_crop(p), 128)), make_union(whole, patches))


def add_noise(volume):
    noise = np.random.default_rng(0).standard_normal(volume.shape, np.float32)
    return volume + 0.05 * np.percentile(volume, 99) * noise


def mask(volume):
    return ndimage.binary_fill_holes(volume > filters.threshold_otsu(volume.ravel()) / 2)


def n4(volume):
    import ants

    scan, inside = ants.from_numpy(volume), ants.from_numpy((volume > 0).astype(np.float32))
    # Two levels take less time than the default four.
    return ants.n4_bias_field_correction(scan, inside, convergence={"iters": [50, 50], "tol": 1e-7})


def gaussian_within_mask(volume):
    def blur(array):
        return ndimage.gaussian_filter(array * inside, 0.7, mode="constant", truncate=3)

    inside = volume > 0
    weight = np.maximum(blur(np.float32(1)), 1e-6)
    smooth = blur(volume) / weight
    return np.where(inside, smooth + blur(volume - smooth) / weight, volume)


def non_local_means(volume):
    noise = restoration.estimate_sigma(volume)
    return restoration.denoise_nl_means(volume, 3, 2, h=0.7 * noise, sigma=noise)
