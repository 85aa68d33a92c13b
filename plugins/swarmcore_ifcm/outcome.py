"""A whole scan segmented with the tuned settings: its numbers, tables and files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

import swarmcore as sc
from swarmcore_ifcm import steps
from swarmcore_ifcm.clustering import Clustering, Labels, first_label
from swarmcore_ifcm.overlap import MEASURES, Overlap, overlap, with_rising_truth
from swarmcore_ifcm.scoring import weights
from swarmcore_ifcm.tissues import Naming, name_classes
from swarmcore_imaging.masking import foreground
from swarmcore_imaging.saving import encode_labels, encode_maps


@dataclass(frozen=True)
class Outcome:
    scan: sc.Sample
    """Masked, but neither corrected nor smoothed, with its truth numbered like the labels."""
    labels: Labels
    centres: NDArray[np.float64]
    naming: Naming
    files: dict[str, bytes]
    bias_note: str
    scores: dict[str, Overlap]
    """Of IFCM and of plain FCM, if there is a truth."""

    @cached_property
    def voxels(self) -> list[int]:
        """For the labels from 1."""
        return [int(np.count_nonzero(self.labels == k + 1)) for k in range(len(self.centres))]

    def volumes(self) -> dict[str, float]:
        """Millilitres, under keys such as `grey_matter_ml`."""
        if self.naming.voxel_ml is None:
            return {}
        keys = (f"{name.lower().replace(' ', '_')}_ml" for name in self.naming.names)
        return {k: n * self.naming.voxel_ml for k, n in zip(keys, self.voxels, strict=True)}

    def warnings(self) -> list[str]:
        found = [*self.scan.notes, self.naming.warning]
        if self.scores and len(scored := self.scores["IFCM"].classes) < len(self.centres):
            found.append(
                f"{self.scan.name}: the truth holds only classes {scored} of {len(self.centres)}, "
                "and the scores are means over those."
            )
        return list(filter(None, found))


def segment(
    clustering: Clustering, best: sc.Candidate, sample: sc.Sample, memberships: bool
) -> Outcome:
    restored = steps.restored(best.pipeline, sample)
    lattice = clustering.lattice(restored)
    partition = clustering.attract(clustering.start(restored, lattice), *weights(best))
    labels, centres, bias_note = partition.labels(), partition.intensities(), _bias_note(restored)
    files = encode_labels(sample, labels)
    if memberships:
        files |= encode_maps(sample, "memberships", partition.memberships())
    del partition, restored  # They are several times the size of the scan.

    scan = with_rising_truth(steps.unrestored(best.pipeline, sample))
    scores = {}
    if scan.truth is not None:
        plain = clustering.replace(partial_volume=False).start(scan, lattice).labels()
        scores = {"IFCM": overlap(labels, scan), "plain FCM": overlap(plain, scan)}
    # Added noise says nothing about whether the scan was stripped.
    mask = scan.mask if first_label(scan) else foreground(sample.array)
    naming = name_classes(replace(scan, array=sample.array, mask=mask), len(centres))
    return Outcome(scan, labels, centres, naming, files, bias_note, scores)


def metrics(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Scores are means over the scans; volumes are given for a single one."""
    found = {}
    for prefix, method in (("", "IFCM"), ("fcm_", "plain FCM")):
        if scores := [outcome.scores[method] for outcome in outcomes if outcome.scores]:
            for measure in sorted(MEASURES):  # Dice, the headline, sorts first.
                found[prefix + measure] = float(np.mean([s.mean(measure) for s in scores]))
    return found | (outcomes[0].volumes() if len(outcomes) == 1 else {})


def class_table(outcome: Outcome) -> sc.Table:
    columns: dict[str, Sequence[Any]] = {
        "label": range(1, len(outcome.centres) + 1),
        "name": outcome.naming.names,
        "centre": outcome.centres.tolist(),
        "voxels": outcome.voxels,
    }
    if volumes := outcome.volumes():
        columns["ml"] = list(volumes.values())
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    note = f"{outcome.naming.note} {outcome.bias_note}".strip()
    return sc.Table(f"Classes of {outcome.scan.name}", list(columns), rows, note)


def score_table(outcome: Outcome, note: str) -> sc.Table:
    ours = outcome.scores["IFCM"]
    rows = [
        ["IFCM", outcome.naming.names[label - 1], *(float(ours.measures[m][i]) for m in MEASURES)]
        for i, label in enumerate(ours.classes)
    ]
    rows += [[name, "mean", *map(score.mean, MEASURES)] for name, score in outcome.scores.items()]
    title = f"Scores on {outcome.scan.name}"
    return sc.Table(title, ["method", "class", *MEASURES.values()], rows, note)


def _bias_note(restored: sc.Sample) -> str:
    if "gain" not in restored.facts:
        return ""
    if (gain := restored.facts["gain"]) is None:
        return "The scan shows no clear bias field, so none was divided out."
    inside = gain[restored.mask]
    return f"A bias field from {inside.min():.2f} to {inside.max():.2f} was divided out."
