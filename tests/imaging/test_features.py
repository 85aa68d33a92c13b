import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats
from skimage import feature
from sklearn import decomposition, preprocessing

import swarmcore as sc
from swarmcore_imaging import descriptors
from swarmcore_imaging.fisher import FisherVectors
from swarmcore_imaging.framing import HeadCrop, Resize
from swarmcore_imaging.generated_slices import generate
from swarmcore_imaging.reduction import ICA, PCA, Balance, Standardize
from swarmcore_imaging.wavelets import Wavelets

SLICE = generate(patients=1, slices=1)[0].array
NOISE = np.random.default_rng(0).random((64, 64))
PICTURE_STEPS = [
    Resize(),
    HeadCrop(),
    descriptors.Quantiles(),
    descriptors.LocalBinaryPatterns(),
    descriptors.CoOccurrence(),
    descriptors.OrientedGradients(),
    descriptors.Daisy(),
]
WAVELET_STEPS = [Wavelets(transform=name) for name in ("discrete", "stationary", "packet")]


def applied(step, array):
    return step.apply(sc.Sample(array, "scan.png")).array


def fitted(step, X, new=None):
    return step.transform(step.fit(X, None), X if new is None else new)


@pytest.mark.parametrize("step", PICTURE_STEPS, ids=repr)
def test_a_step_ignores_how_intensities_are_stored(step):
    wide = SLICE.astype(np.int16) * 200 - 30_000
    np.testing.assert_allclose(applied(step, wide), applied(step, SLICE), atol=1e-5)


@pytest.mark.parametrize("step", [*PICTURE_STEPS, *WAVELET_STEPS], ids=repr)
def test_a_blank_picture_gives_numbers_and_a_volume_a_clear_error(step):
    assert np.isfinite(applied(step, np.zeros((40, 50)))).all()
    with pytest.raises(sc.InputError, match=r"2-D picture, but scan\.png"):
        applied(step, np.zeros((40, 40, 40)))


@pytest.mark.parametrize("step", [*PICTURE_STEPS[2:], Wavelets()], ids=repr)
def test_a_picture_too_small_for_a_step_is_refused(step):
    with pytest.raises(sc.InputError, match="pixels a side"):
        applied(step, np.eye(4))


def test_resize_averages_fine_detail_and_takes_rows_then_columns():
    small = applied(Resize(shape=(8, 16)), np.indices((128, 128)).sum(axis=0) % 2)
    np.testing.assert_allclose(small, np.full((8, 16), 0.5), atol=0.01)


def test_head_crop_drops_margins_and_a_caption():
    picture = np.zeros((256, 256))
    picture[40:200, 80:180], picture[240:245, 10:60] = 100, 255
    picture[100:110, 100:110] = 0
    cropped = applied(HeadCrop(), picture)
    assert cropped.shape == pytest.approx((160, 100), abs=4)
    assert cropped.sum() == 160 * 100 - 10 * 10


def test_haar_level_three_is_eight_times_the_mean_of_each_block():
    expected = 8 * NOISE.reshape(8, 8, 8, 8).mean(axis=(1, 3))
    np.testing.assert_allclose(applied(Wavelets(), NOISE), expected, rtol=1e-5)


@pytest.mark.parametrize("wavelet", ["db4", "sym4", "coif1", "bior2.2"])
def test_every_family_gives_pywavelets_approximation(wavelet):
    expected = pywt.wavedec2(NOISE, wavelet, level=2)[0]
    np.testing.assert_allclose(
        applied(Wavelets(wavelet=wavelet, level=2), NOISE), expected, atol=1e-5
    )


def test_the_stationary_transform_moves_less_with_a_shift():
    def change(transform):
        step = Wavelets(transform=transform)
        return np.linalg.norm(applied(step, NOISE) - applied(step, np.roll(NOISE, 1, axis=0)))

    assert change("stationary") < 0.5 * change("discrete")


def test_packets_add_the_log_energy_of_every_band():
    bands = pywt.WaveletPacket2D(NOISE, "db2", "symmetric").get_level(2)
    features = applied(Wavelets(wavelet="db2", level=2, transform="packet"), NOISE)
    np.testing.assert_allclose(features[:-16], bands[0].data.ravel(), atol=1e-5)
    energies = sorted(np.log(np.mean(band.data**2)) for band in bands)
    np.testing.assert_allclose(np.sort(features[-16:]), energies, atol=1e-4)


def test_a_misspelt_wavelet_gets_the_nearest_name():
    with pytest.raises(sc.InputError, match='Did you mean "haar"'):
        Wavelets(wavelet="har")


def test_quantiles_see_a_lesion_as_brightness_and_asymmetry_on_either_side():
    healthy = np.pad(np.ones((60, 60)), 2)
    lesion = healthy.copy()
    lesion[26:38, 14:26] = 2
    step = descriptors.Quantiles(scales=(0.5,))
    np.testing.assert_allclose(np.exp(applied(step, healthy)[:, -1]), [1.02, 0.02, 0.02], atol=1e-4)
    np.testing.assert_allclose(np.exp(applied(step, lesion)[:2, -1]), [2.02, 1.02], atol=1e-4)
    np.testing.assert_allclose(applied(step, lesion[:, ::-1]), applied(step, lesion), atol=1e-4)


def test_binary_patterns_are_root_histograms_that_ignore_a_turn():
    step = descriptors.LocalBinaryPatterns()
    np.testing.assert_allclose(np.square(applied(step, SLICE)).sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(applied(step, np.rot90(SLICE)), applied(step, SLICE), atol=0.01)


def test_co_occurrence_of_stripes_is_as_worked_by_hand():
    # Three of the four directions cross the stripes, and each sees two equally common pairs.
    stripes = np.tile([0, 1], (16, 8))
    properties = applied(descriptors.CoOccurrence(distances=(1,), levels=2), stripes)
    np.testing.assert_allclose(properties.ravel(), [0.75, 0.625, 0.5**0.5, -0.5], atol=1e-6)


def test_a_ramp_fills_one_bin_of_the_oriented_gradients():
    ramp = np.tile(np.arange(32.0), (32, 1))
    for picture, expected in ((ramp, 0), (ramp.T, 4)):
        bins = applied(descriptors.OrientedGradients(), picture).reshape(-1, 9).sum(axis=0)
        assert np.flatnonzero(bins).tolist() == [expected]


def test_daisy_gives_a_picture_and_its_mirror_image_the_same_descriptors():
    both = applied(descriptors.Daisy(), SLICE)
    np.testing.assert_array_equal(applied(descriptors.Daisy(), SLICE[:, ::-1])[::-1], both)
    np.testing.assert_allclose(np.square(both[..., :-1] / 255).sum(axis=-1), 1, atol=0.02)


@pytest.mark.parametrize(("step", "radius"), [(4, 8), (1, 1), (3, 5), (50, 23)])
def test_daisy_gives_the_descriptors_of_scikit_image(step, radius):
    picture = NOISE[:47]
    expected = np.sqrt(feature.daisy(picture, step, radius, rings=1, histograms=6))
    found = applied(descriptors.Daisy(step=step, radius=radius), picture)[0, ..., :-1]
    np.testing.assert_allclose(found, 255 * expected, atol=0.501)


def test_fisher_vectors_follow_the_plain_equations():
    X = np.random.default_rng(0).normal(size=(5, 80, 6))
    step = FisherVectors(components=3, dimensions=4)
    learnt = step.fit(X, None)
    weights, deviations = learnt["weights"], np.sqrt(learnt["variances"])
    for picture, vector in zip(X, step.transform(learnt, X), strict=True):
        points = (picture - learnt["mean"]) @ learnt["axes"]
        z = (points[:, None] - learnt["centres"]) / deviations
        shares = weights * (stats.norm.pdf(z) / deviations).prod(axis=2)
        shares = (shares / shares.sum(axis=1, keepdims=True) / np.sqrt(weights))[..., None]
        expected = np.r_[(shares * z).sum(axis=0), (shares * (z**2 - 1)).sum(axis=0) / np.sqrt(2)]
        expected = np.sign(expected) * np.sqrt(np.abs(expected))
        np.testing.assert_allclose(vector, expected.ravel() / np.linalg.norm(expected), atol=1e-3)


def test_fisher_vectors_need_local_descriptors():
    with pytest.raises(sc.InputError, match='put "daisy" before it'):
        FisherVectors().fit(np.ones((5, 9)), None)


@given(st.integers(0, 1000), st.integers(3, 40), st.integers(2, 40), st.floats(0.3, 0.99))
def test_scaling_and_pca_agree_with_scikit_learn_on_new_rows(seed, rows, features, variance):
    rng = np.random.default_rng(seed)
    X, new = (rng.normal(5, np.arange(1, features + 1), (n, features)) for n in (rows, 4))
    scaler, pca = preprocessing.StandardScaler().fit(X), decomposition.PCA(variance).fit(X)
    np.testing.assert_allclose(fitted(Standardize(), X, new), scaler.transform(new), atol=1e-9)
    np.testing.assert_allclose(
        fitted(PCA(variance=variance), X, new), pca.transform(new), atol=1e-6
    )


def test_a_feature_that_was_constant_in_training_counts_for_nothing():
    X = np.array([[0.1, 1], [np.nextafter(np.float32(0.1), 1), 3]], np.float32)
    assert fitted(Standardize(), X, np.array([[7, 3]], np.float32)).tolist() == [[0, 1]]


def test_pca_keeps_no_more_components_than_the_rows_have():
    assert fitted(PCA(components=50), NOISE[:6]).shape == (6, 5)
    assert not fitted(PCA(), np.ones((6, 3))).any()


def test_balance_gives_a_branch_its_weight_as_total_variance():
    assert fitted(Balance(weight=3), 100 * NOISE).var(axis=0).sum() == pytest.approx(3)


def test_ica_recovers_mixed_sources():
    rng = np.random.default_rng(0)
    sources = rng.uniform(-1, 1, (1000, 3))
    found = fitted(ICA(components=3), sources @ rng.normal(size=(3, 10)))
    assert (np.abs(np.corrcoef(found.T, sources.T)[:3, 3:]).max(axis=0) > 0.99).all()
    np.testing.assert_allclose(found.std(axis=0), 1)


def test_generated_slices_repeat_are_grouped_and_say_that_they_are_generated():
    samples, again = generate(patients=10), generate(patients=10)
    np.testing.assert_array_equal([s.array for s in samples], [s.array for s in again])
    assert len({(sample.group, sample.label) for sample in samples}) == 10
    assert all("generated" in sample.notes[0] for sample in samples)
    lopsided = {"normal": [], "abnormal": []}
    for sample in samples:
        centre = ndimage.gaussian_filter(sample.array.astype(float), 3)[25:-25, 25:-25]
        lopsided[sample.label].append(np.abs(centre - centre[:, ::-1]).max())
    assert np.mean(lopsided["abnormal"]) > np.mean(lopsided["normal"])
