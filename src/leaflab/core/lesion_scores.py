"""How well measured lesion maps agree with drawn ones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from leaflab.core.lesions import CLEAR, GROUND, LEAF, LESION, UNLABELLED, LesionMap

Overlap = NDArray[np.intp]


def overlap(truth: LesionMap, found: LesionMap) -> Overlap:
    """Pixels by what was drawn (rows) and what was found (columns)."""
    # Where only the lesions were drawn, the leaf's outline is the one that was found.
    truth = np.where(truth == CLEAR, np.where(found == GROUND, GROUND, LEAF), truth)
    labelled = truth != UNLABELLED
    return np.bincount(3 * truth[labelled] + found[labelled], minlength=9).reshape(3, 3)


def shares(counts: Overlap) -> tuple[float, float]:
    """The drawn share and the measured one."""
    drawn, found = (sums[LESION] / max(1, sums[LEAF:].sum()) for sums in map(counts.sum, (1, 0)))
    return float(drawn), float(found)


def concordance(first: Sequence[float], second: Sequence[float]) -> float:
    """Lin's coefficient, which unlike a correlation falls when one side is shifted or scaled."""
    covariance = np.cov(first, second, bias=True)
    return float(
        2 * covariance[0, 1] / (covariance.trace() + (np.mean(first) - np.mean(second)) ** 2)
    )


def lesion_metrics(
    overlaps: Sequence[Overlap], healthy_shares: Sequence[float] = ()
) -> dict[str, float]:
    """IoU pools the pixels of all photos. A figure that these photos can't give is left out."""
    figures = {}
    if overlaps:
        total = np.sum(overlaps, 0)
        for name, code in (("iou", LESION), ("leaf_iou", LEAF)):
            if union := total[code].sum() + total[:, code].sum() - total[code, code]:
                figures[name] = total[code, code] / union
        drawn, found = zip(*map(shares, overlaps), strict=True)
        figures["share_error"] = np.abs(np.subtract(drawn, found)).mean()
        if len(set(drawn)) > 1:
            figures["concordance"] = concordance(drawn, found)
    if len(healthy_shares):
        figures["healthy_share"] = np.mean(healthy_shares)
    return {name: float(value) for name, value in figures.items()}
