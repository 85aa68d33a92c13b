"""Test sets, unfamiliar pictures, subjects and volumes."""

import json
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from ksvm.cases import augmented, predictions, run, texture, write_pictures
from PIL import Image

import swarmcore as sc
from swarmcore_imaging.generated_slices import _landmarks, _radius, _slice, generate

LIGHT = {
    "features": ["head-crop", {"use": "resize", "shape": [64, 64]}, "quantiles", "standardize"],
    "fitness.folds": 3,
}


def save(path, picture):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.ascontiguousarray(picture)).save(path)


def generate_volume(rng, lesion, slices=16):
    """A head in RAS order. A lesion is small and bright, and shows in about three slices."""
    half_axes = rng.normal((0.88, 0.74), 0.015)
    centre, level = rng.uniform(-0.35, 0.35, 2), rng.uniform(-0.4, 0.4)
    ventricles, planes = _landmarks(rng, lesion=False), []
    for height in np.linspace(-0.75, 0.75, slices):
        added = ventricles * (abs(height) < 0.3)
        if lesion and abs(height - level) < 0.15:
            added = np.where(_radius(centre, (0.08, 0.08)) < 1, 120, added)
        planes.append(_slice(rng, _radius((0, 0), half_axes * np.sqrt(1 - height**2)), added))
    return np.clip(np.abs(planes), 0, 255).astype(np.uint8).T[::-1, ::-1]


def write_volumes(folder, lesions, labels, seed):
    rng = np.random.default_rng(seed)
    for number, (lesion, label) in enumerate(zip(lesions, labels, strict=True)):
        path = Path(folder, "lesion" if label else "normal", f"{number}.nii")
        path.parent.mkdir(parents=True, exist_ok=True)
        nib.save(nib.Nifti1Image(generate_volume(rng, lesion), np.diag([2, 2, 8, 1])), path)
    return folder


def test_a_test_folder_that_is_half_copies_reports_the_score_of_the_other_half(cli):
    rng = np.random.default_rng(0)
    training, fresh = generate(40, slices=1), generate(20, slices=1, seed=1)
    for sample in training:
        save(f"set/Training/{sample.label}/{sample.name}.png", sample.array)
    for number, (old, new) in enumerate(zip(training, fresh, strict=False)):
        copy = [old.array, old.array[:, ::-1], augmented(old.array, rng)][number % 3]
        save(f"set/Testing/{old.label}/copy-{number}.png", copy)
        # A quarter of the new ones are filed wrongly, so that the two halves score differently.
        label = new.label if number % 4 else {"normal": "abnormal", "abnormal": "normal"}[new.label]
        for folder in ("set/Testing", "fresh"):
            save(f"{folder}/{label}/new-{number}.png", new.array)
    result = run("ksvm-brain", "set", LIGHT)

    rows = predictions(cli, "run", "fresh")
    right = rows["label"] == [Path(path).parent.name for path in rows["path"]]
    assert result.metrics["test_accuracy"] == pytest.approx(right.mean())
    assert right.mean() < 0.85
    assert (result.metrics["test_samples"], result.metrics["test_samples_left_out"]) == (20, 20)
    assert any("20 of 40 samples are copies" in warning for warning in result.warnings)
    predictions(cli, "run", "set/Testing", "--out", "answers")
    scored = json.loads(Path("answers/summary.json").read_text())["metrics"]
    assert scored == pytest.approx({name: result.metrics[f"test_{name}"] for name in scored})

    alone = run("ksvm-brain", "set/Training", LIGHT, out="alone")
    assert alone.metrics.items() <= result.metrics.items()


def test_subjects_are_scored_and_predicted_and_other_pictures_get_no_confident_answer(cli):
    known, new = generate(30, slices=2), generate(34, slices=2, seed=1)[52:]
    result = run(
        "ksvm-brain", write_pictures(known), LIGHT | {"data.test": write_pictures(new, "new")}
    )
    assert result.metrics["test_samples_left_out"] == 8  # Four subjects' names are in both sets.
    held = pd.read_csv("run/held-out-subjects.csv")
    assert len(held) == 30
    assert result.metrics["subject_accuracy"] == (held["label"] == held["predicted"]).mean() > 0.7

    assert len(predictions(cli, "run", "new/labels.csv", "--out", "answers")) == 16
    subjects = pd.read_csv("answers/subjects.csv")
    assert subjects["subject"].tolist() == [sample.group for sample in new[::2]]
    assert (subjects["label"] == [sample.label for sample in new[::2]]).mean() > 0.7

    rng = np.random.default_rng(0)
    save("other/noise.png", rng.integers(0, 256, (96, 96), np.uint8))
    save("other/texture.png", texture(rng))
    other = predictions(cli, "run", "other")
    assert other["unfamiliar"].all()
    assert (other["probability"] <= 0.5).all()


def test_a_test_set_with_a_new_class_is_refused_before_any_work():
    new = [sc.Sample(sample.array, label="anormal") for sample in generate(2, seed=1)]
    settings = LIGHT | {"data.test": write_pictures(new, "new")}
    with pytest.raises(sc.InputError, match=r'new label "anormal"\. Did you mean'):
        run("ksvm-brain", write_pictures(generate(10)), settings)
    assert not Path("run").exists()


def test_volumes_with_a_small_lesion_are_classified_by_subject(cli):
    lesions = np.arange(30) % 2
    result = run("ksvm-brain", write_volumes("set", lesions, lesions, seed=0), LIGHT)
    assert result.metrics["balanced_accuracy"] > 0.9 > result.metrics["slice_balanced_accuracy"]
    rows = predictions(cli, "run", write_volumes("new", lesions[:8], lesions[:8], seed=1))
    assert len(rows) == 8
    assert (rows["label"] == [Path(path).parent.name for path in rows["path"]]).sum() >= 7


def test_volumes_under_random_labels_score_at_chance():
    number = np.arange(28)
    folder = write_volumes("set", number % 2, number // 2 % 2, seed=0)
    result = run("ksvm-brain", folder, LIGHT | {"data.slices": 6})
    assert result.metrics["subject_balanced_accuracy"] < 0.7
    assert any("includes chance" in warning for warning in result.warnings)
