"""Each feature step, and `predict`, against the usual libraries on a small and a large input."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path

import ifcm_volume
import nibabel
import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage
from sklearn.datasets import make_classification, make_low_rank_matrix
from sklearn.decomposition import PCA, FastICA
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import swarmcore as sc
from suite import feature_peers as peers
from suite.rows import Row
from swarmcore import cli, registry
from swarmcore_imaging import generated_slices, phantoms

PICTURE_PEERS = {
    "resize": ("Pillow", peers.resize),
    "head-crop": ("scikit-image", peers.head_crop),
    "dwt": ("PyWavelets", peers.dwt),
    "quantiles": ("SciPy", peers.quantiles),
    "lbp": ("scikit-image", peers.lbp),
    "glcm": ("scikit-image", peers.glcm),
    "hog": ("scikit-image", peers.hog),
    "daisy": ("scikit-image", peers.daisy),
}
VOLUME_PEERS = (
    ("add-noise", {}, "NumPy", peers.add_noise),
    ("mask", {}, "scikit-image", peers.mask),
    ("bias-field", {}, "ANTs N4", peers.n4),
    ("denoise", {}, "SciPy", peers.gaussian_within_mask),
    ("denoise", {"method": "non-local-means"}, "scikit-image", peers.non_local_means),
)
BRIEF = {"stop.evaluations": 20}
"""For the runs whose models predict."""


def rows(scale) -> Iterator[Row]:
    for count, side in ((20, 128), (3, 512)):
        yield from _picture_rows(_slices(count * scale, side))
    for count in (10, 100):
        yield _fisher_row(_slices(count * scale, 128))
    for count, width in ((200, 1024), (2000, 300)):
        yield from _fitted_rows(count * scale, width)
    volumes = [_volume(zoom * scale ** (1 / 3)) for zoom in (0.6, 1.3)]
    for volume in volumes:
        yield from _volume_rows(volume)
    yield from _picture_prediction_rows("ksvm-paper", peers.paper_features(), 20 * scale)
    yield from _picture_prediction_rows("ksvm-brain", peers.brain_features(), 4 * scale)
    yield from _table_prediction_rows(200 * scale)
    yield from _segmentation_rows(volumes)


def _step(name, **settings):
    return registry.load("feature", name)(**settings)


def _slices(count, side, seed=2):
    drawn = generated_slices.generate(count, 1, seed)
    return [np.asarray(Image.fromarray(sample.array).resize((side, side))) for sample in drawn]


def _volume(zoom):
    tissues = ndimage.zoom(phantoms.brain().truth, zoom, order=0)
    return phantoms.simulate(tissues, noise=0.04, bias=0.3, rng=np.random.default_rng(1))


def _picture_rows(pictures) -> Iterator[Row]:
    samples, count = list(map(sc.Sample, pictures)), len(pictures)
    for name, (library, peer) in PICTURE_PEERS.items():
        ours, theirs = partial(_each, _step(name).apply, samples), partial(_each, peer, pictures)
        work = f"{name}, {count} pictures of side {len(pictures[0])}"
        yield Row(work, ours, library, theirs, units=(count, count), rounds=3)


def _each(function, items):
    return list(map(function, items))


def _fit_transform(step, X):
    return step.transform(step.fit(X, np.zeros(len(X))), X)


def _fisher_row(pictures) -> Row:
    X = np.stack([_step("daisy").apply(sc.Sample(picture)).array for picture in pictures])
    ours = partial(_fit_transform, _step("fisher-vectors"), X)
    peer = partial(peers.FisherVectors().fit_transform, X)
    return Row(f"fisher-vectors, {len(X):,} pictures", ours, "scikit-image", peer, rounds=2)


def _fitted_rows(count, width) -> Iterator[Row]:
    # Sources that are far from Gaussian, so that ICA has something to find.
    rng = np.random.default_rng(0)
    mixing = make_low_rank_matrix(100, width, effective_rank=15, tail_strength=0.1, random_state=0)
    X = rng.laplace(size=(count, 100)) @ mixing + rng.normal(0, 1e-3, (count, width))
    kept = PCA(0.95).fit(X).n_components_
    fitted = {
        "standardize": ("scikit-learn", StandardScaler()),
        "balance": ("NumPy", peers.Balance()),
        "pca": ("scikit-learn", PCA(0.95)),
        "ica": ("scikit-learn", FastICA(kept, algorithm="deflation", random_state=0)),
    }
    size = f"{count:,} rows of {width:,}"
    for name, (library, peer) in fitted.items():
        ours = partial(_fit_transform, _step(name), X)
        yield Row(f"{name}, {size}", ours, library, partial(peer.fit_transform, X), rounds=3)
    branches = [[sc.Step(name, _step(name))] for name in ("standardize", "pca")]
    joined = sc.Pipeline([sc.Step("concat", sc.Concat(branches=branches))])
    ours = partial(joined.fit, list(map(sc.Sample, X)))
    peer = partial(make_union(StandardScaler(), PCA(0.95)).fit_transform, X)
    yield Row(f"concat of standardize and pca, {size}", ours, "scikit-learn", peer, rounds=3)


def _volume_rows(volume) -> Iterator[Row]:
    for name, settings, library, peer in VOLUME_PEERS:
        sample = sc.Sample(volume, mask=None if name == "mask" else volume > 0)
        ours = partial(_step(name, **settings).apply, sample)
        work = ", ".join([name, *settings.values(), f"{volume.size:,} voxels"])
        yield Row(work, ours, library, partial(peer, volume), rounds=2)


def _new_folder():
    return Path(tempfile.mkdtemp(dir="."))


def _predict(model, path):
    arguments = ["predict", str(model), str(path), "--out", str(_new_folder())]
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
        try:
            cli.main(arguments)
        except SystemExit as ending:
            if ending.code:
                raise RuntimeError(errors.getvalue()) from None


def _write_answers(classifier, names, X):
    scores = classifier.decision_function(X)
    answers = {"name": names, "label": classifier.classes_[(scores > 0).astype(int)]}
    pd.DataFrame(answers | {"score": scores}).to_csv("answers.csv")


def _picture_prediction_rows(recipe, features, fewer) -> Iterator[Row]:
    """Both models learn from the generated slices. The peer's is already in memory."""
    brief = BRIEF | {"fitness.folds": 2, "fitness.repeats": 1, "fitness.baselines": False}
    model, training = sc.run(recipe, brief, out=_new_folder()).folder, generated_slices.generate()
    classifier = make_pipeline(features, SVC())
    classifier.fit([sample.array for sample in training], [sample.label for sample in training])

    def peer(folder):
        paths = sorted(folder.iterdir())
        _write_answers(classifier, paths, [np.asarray(Image.open(p).convert("L")) for p in paths])

    for count in (fewer, 10 * fewer):
        folder = _new_folder()
        for number, picture in enumerate(_slices(count, 256, seed=3)):
            Image.fromarray(picture).save(folder / f"{number}.png")
        work, ours = f"predict, {recipe}, {count:,} pictures", partial(_predict, model, folder)
        yield Row(work, ours, "scikit-learn", partial(peer, folder), rounds=2)


def _table_prediction_rows(fewer) -> Iterator[Row]:
    X, y = make_classification(500 + 100 * fewer, 30, n_informative=10, random_state=0)
    table = pd.DataFrame(X.round(5)).add_prefix("x")
    table[:500].assign(label=y[:500]).to_csv("training.csv", index=False)
    model = sc.run("ksvm-table", BRIEF | {"data.path": "training.csv"}, out=_new_folder()).folder
    classifier = make_pipeline(StandardScaler(), SVC()).fit(table[:500], y[:500])

    def peer(path):
        new = pd.read_csv(path)
        _write_answers(classifier, new.index, new)

    for count in (fewer, 100 * fewer):
        table[500 : 500 + count].to_csv(path := f"{count}.csv", index=False)
        work, ours = f"predict, ksvm-table, {count:,} rows", partial(_predict, model, path)
        yield Row(work, ours, "pandas, scikit-learn", partial(peer, path), rounds=2)


def _segmentation_rows(volumes) -> Iterator[Row]:
    """The peer does less: it neither corrects nor smooths, and ignores neighbours."""
    model = sc.run("ifcm-brain", BRIEF, out=_new_folder()).folder

    def peer(path):
        scan = nibabel.load(path)
        labels = ifcm_volume.fcm(scan.get_fdata(), scan.header.get_zooms())()
        nibabel.Nifti1Image(labels, scan.affine).to_filename("labels.nii.gz")

    for volume in volumes:
        nibabel.Nifti1Image(volume, np.eye(4)).to_filename(path := f"{volume.size}.nii.gz")
        work, ours = f"predict, ifcm-brain, {volume.size:,} voxels", partial(_predict, model, path)
        yield Row(work, ours, "scikit-fuzzy FCM", partial(peer, path), rounds=2)
