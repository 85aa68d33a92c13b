"""Equality constraints, which users write as `abs(h) - tolerance`.

No smooth model fits that kink, so the signs of `h` are recovered and both of its sides modelled.
"""

import numpy as np

from swarmcore.contracts.optimizer import Floats
from swarmcore.optimizers.bayes.encoding import Encoding
from swarmcore.optimizers.bayes.gaussian_process import inverse_cholesky, matern
from swarmcore.optimizers.bayes.observations import MAX_MODELLED, Observations

SHALLOW = 0.01
"""An equality falls no farther below 0 than this share of its typical size."""
LENGTH_SCALE = 3.0
BEAM_WIDTH = 64
SMOOTHER = 0.2
"""Signs are believed if they cut the roughness of the values to this share."""


def smooth_outputs(seen: Observations, encoding: Encoding, objectives: int) -> Floats:
    """The outputs of `seen`, with `h - tolerance` and `-h - tolerance` for each equality."""
    outputs = seen.outputs()
    for j in range(objectives, outputs.shape[1]):
        column = outputs[:, j]
        if (column < -SHALLOW).any() or (column == 0).any() or not (column > 0).any():
            continue
        rows = np.sort(seen.modelled_rows(MAX_MODELLED))
        rows = rows[np.isfinite(column[rows])]
        tolerance = -column[rows].min(initial=0)
        inputs = encoding(seen.points[rows])
        if len(rows) and (h := _signed(inputs, column[rows] + tolerance)) is not None:
            outputs = np.column_stack([outputs, np.full(len(outputs), np.nan)])
            outputs[:, j] = np.nan
            outputs[rows, j], outputs[rows, -1] = h - tolerance, -h - tolerance
    return outputs


def _signed(inputs: Floats, sizes: Floats) -> Floats | None:
    """The sizes with the signs that make them smoothest; None if signs hardly help.

    Roughness is y' K^-1 y under a Matérn kernel. It is a sum with one term for each row, given
    the earlier rows, so a beam search can choose the signs a row at a time.
    """
    order = np.argsort(-sizes, kind="stable")
    scaled = inputs[order] / (LENGTH_SCALE * np.sqrt(inputs.shape[1]))
    whitener = inverse_cholesky(matern(scaled, scaled)[0], 1e-10)
    beam, roughness = np.zeros((1, len(sizes))), np.zeros(1)
    for i, size in enumerate(sizes[order]):
        options = np.array([size, -size] if i else [size])
        totals = roughness + (beam @ whitener[i] + whitener[i, i] * options[:, None]) ** 2
        kept = np.argsort(totals, axis=None, kind="stable")[:BEAM_WIDTH]
        option, parent = np.unravel_index(kept, totals.shape)
        beam, roughness = beam[parent], totals[option, parent]
        beam[:, i] = options[option]
    if roughness[0] >= SMOOTHER * np.sum((whitener @ sizes[order]) ** 2):
        return None
    signed: Floats = beam[0, order.argsort()]
    return signed
