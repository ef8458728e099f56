"""Whether two models differ on the same photos. A leaf is one piece of evidence."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

RESAMPLES = 9999
BATCH = 200


class Difference(NamedTuple):
    difference: float  # the first model's mean less the second's
    low: float  # its 95 % interval
    high: float
    p: float  # how often two equal models would differ by as much, either way


def paired(
    first: ArrayLike, second: ArrayLike, leaves: ArrayLike, weights: ArrayLike | None = None
) -> Difference:
    """Takes each photo's score under both models, such as 1 for a right answer, and its leaf.

    The interval is a bootstrap over leaves. The test swaps the two models leaf by leaf.
    """
    gains = np.asarray(first, float) - np.asarray(second, float)
    each = np.ones(len(gains)) if weights is None else np.asarray(weights, float)
    leaf = np.unique(leaves, return_inverse=True)[1]
    sums, totals = np.bincount(leaf, gains * each), np.bincount(leaf, each)
    difference = float(_mean(sums, totals))
    if len(sums) < 2:
        return Difference(difference, -1, 1, 1)
    draws: dict[str, Any] = {"n_resamples": RESAMPLES, "batch": BATCH, "rng": 0}
    interval = stats.bootstrap((sums, totals), _mean, paired=True, method="percentile", **draws)
    p = 1.0
    if len(differing := sums[abs(sums) > 1e-12]) > 1:
        p = stats.permutation_test((differing,), np.sum, permutation_type="samples", **draws).pvalue
    low, high = interval.confidence_interval
    return Difference(difference, float(low), float(high), float(p))


def _mean(sums: Any, totals: Any, axis: int = -1) -> Any:
    return sums.sum(axis) / totals.sum(axis)
