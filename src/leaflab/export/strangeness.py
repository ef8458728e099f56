"""Which kind of photo this is, how far it lies from the training photos, and why.

The distance is Mahalanobis's, to the nearest class (Lee et al. 2018), at several depths of the
network. The last features notice other crops; earlier ones notice other scenes, to which training
has made the last ones blind. Features are scaled to one length first, and the training photos are
seen through other cameras too, so that light and focus move a photo very little.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from leaflab.export.cues import BUSY, FOCUS, GREEN, LIGHT
from leaflab.export.graph import int8_levels
from leaflab.export.otherness import Otherness
from leaflab.export.survey import Survey
from leaflab.inference.prediction import ALL_REASONS

MAX_RANK = 64
SIZE_SHARE = 1 / 16  # numbers stored for each of the network's parameters
FOLDS = 3
MIN_SPREAD = 0.1  # of the log distance, which a handful of photos would understate
# The share of the training photos that may fall short in each cue, and what a full shortfall adds.
LOW_SHARES = {LIGHT: 0.01, FOCUS: 0.01, GREEN: 0.1}
SHORTFALL_WEIGHT = 2.0
CLEAR_SHORTFALL = 0.25
LEAST_LEAF = 0.2  # a photo with this share of green may be odd, but is not said to have no leaf
USUAL_GROUND = (0.01, 0.97)  # quantiles of how busy it is
# How far past the limit another crop lies. Nearer, it may be an odd leaf; further, it is no leaf.
OTHER_LEAF = (0.2, 2.5)
OTHERNESS_WEIGHT, CLEAR_OTHERNESS = 1.0, 1.5


class ClusterDistance(nn.Module):
    """The log distance to each cluster's mean, in one view."""

    means: Tensor
    axes: Tensor

    def __init__(self, features: Tensor, clusters: Tensor, count: int, rank: int) -> None:
        super().__init__()
        features = nn.functional.normalize(features)
        spread = features.std(0, correction=0)
        self.weights = 1 / (spread + 0.05 * spread.mean() + 1e-6)
        self.centre = features.mean(0)
        points = (features - self.centre) * self.weights
        members = torch.eye(count)[clusters]
        means = members.T @ points / members.sum(0).clamp(min=1)[:, None]

        # Only the covariance's main axes are kept; all other directions share one variance.
        _, strengths, axes = torch.linalg.svd(points - means[clusters], full_matrices=False)
        variances = strengths.square() + 1e-6
        rank = max(1, min(rank, len(variances) // 4))
        others = variances[rank:].sum() / max(1, points.shape[1] - rank)
        discounts = (1 - others / variances[:rank]).clamp(0, 0.99).sqrt()
        self.register_buffer("means", _as_stored(means, 0))
        self.register_buffer("axes", _as_stored(axes[:rank].T * discounts, -1))

    def forward(self, features: Tensor) -> Tensor:
        points = (nn.functional.normalize(features) - self.centre) * self.weights
        distances = _squared_gaps(points, self.means)
        distances = distances - _squared_gaps(points @ self.axes, self.means @ self.axes)
        return distances.clamp(min=1e-3).log()


def _squared_gaps(points: Tensor, means: Tensor) -> Tensor:
    return points.square().sum(1, keepdim=True) - 2 * points @ means.T + means.square().sum(1)


def _as_stored(values: Tensor, axis: int) -> Tensor:
    """Rounded as the file will hold them, so that thresholds chosen here hold there."""
    levels, scale = int8_levels(values.contiguous().numpy(), axis)
    return torch.from_numpy(levels * scale)


class Strangeness(nn.Module):
    """A cluster is the training photos of one class and kind."""

    def __init__(
        self,
        found: Survey,
        diseases: Tensor,
        kinds: Tensor,
        leaves: Tensor,
        parameters: int,
        other_crops: Survey | None = None,
    ) -> None:
        """`diseases`, `kinds` and `leaves` number the surveyed photos from 0."""
        super().__init__()
        pairs, clusters = torch.stack([kinds, diseases], 1).unique(dim=0, return_inverse=True)
        affordable = int(SIZE_SHARE * parameters / sum(view.shape[1] for view in found.views))
        shape = len(pairs), min(affordable, MAX_RANK)
        self.distances = nn.ModuleList(ClusterDistance(v, clusters, *shape) for v in found.views)

        # Photos that shaped a fit lie too close to it, so the scale comes from fits without them.
        own = torch.stack([_held_out_distances(v, clusters, leaves, *shape) for v in found.views])
        self.weights = 1 / own.std(1, correction=0).clamp(min=MIN_SPREAD) / len(own)
        own = self.weights @ own
        # Each cluster is measured by its own breadth, or a class of few photos is always strange.
        members = torch.eye(len(pairs))[clusters]
        self.usual = own.median() + (own - own.median()) @ members / (members.sum(0) + 2)
        self.held_out = own - self.usual[clusters]  # the strangeness of the surveyed photos
        self.otherness = None
        if other_crops:
            self.otherness = Otherness(found.views, other_crops.views, kinds, leaves)
            self.held_out += OTHERNESS_WEIGHT * self.otherness.held_out.clamp(min=0)

        known = range(int(kinds.max()) + 1)
        self.other_kinds = torch.stack([1e4 * (pairs[:, 0] != kind) for kind in known])
        shares = torch.tensor(list(LOW_SHARES.values()))
        lows = [found.cues[kinds == kind][:, :BUSY].quantile(shares, 0).diag() for kind in known]
        self.lows = torch.stack(lows)
        self.ground = found.cues[:, BUSY].quantile(torch.tensor(USUAL_GROUND))
        self.unknown_above = torch.zeros(len(known))  # for each kind, once it is calibrated

    def forward(self, views: Sequence[Tensor], cues: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The strangeness, a score for each kind, and a score for each reason."""
        each = [distance(view) for distance, view in zip(self.distances, views, strict=True)]
        distances = torch.stack(each, 2) @ self.weights
        nearness = -(distances[:, None] + self.other_kinds).amin(2)
        kind = nearness.argmax(1)
        shortfalls = (1 - cues[:, :BUSY] / self.lows[kind].clamp(min=1e-6)).clamp(min=0)
        shortfalls = shortfalls * (self.lows[kind] > 0)  # some crops are not green
        strangeness = distances.amin(1) - self.usual[distances.argmin(1)]
        strangeness = strangeness + SHORTFALL_WEIGHT * shortfalls.sum(1)
        excess = strangeness - self.unknown_above[kind]
        other_leaf = (excess > OTHER_LEAF[0]) & (excess < OTHER_LEAF[1])
        if self.otherness:
            otherness = self.otherness(views, kind).clamp(min=0)
            other_leaf = (otherness > CLEAR_OTHERNESS) & (excess < OTHER_LEAF[1])
            strangeness = strangeness + OTHERNESS_WEIGHT * otherness

        short = shortfalls > CLEAR_SHORTFALL
        usual_ground = (cues[:, BUSY] >= self.ground[0]) & (cues[:, BUSY] <= self.ground[1])
        scores = {  # the first that holds wins
            "dark": 5 * short[:, LIGHT].float(),
            "no_leaf": 4 * (short[:, GREEN] & (cues[:, GREEN] < LEAST_LEAF)).float(),
            "blurred": 3 * short[:, FOCUS].float(),
            "other_crop": 2 * (usual_ground & other_leaf & ~short[:, GREEN]).float(),
            "unfamiliar": torch.ones_like(strangeness),
        }
        return strangeness, nearness, torch.stack([scores[name] for name in ALL_REASONS], 1)


def _held_out_distances(
    features: Tensor, clusters: Tensor, leaves: Tensor, count: int, rank: int
) -> Tensor:
    """Each photo's distance to its own cluster, by a fit that saw nothing of its leaf."""
    folds = torch.zeros_like(clusters)
    for cluster in range(count):
        members = clusters == cluster
        turns = leaves[members].unique(return_inverse=True)[1]
        folds[members] = (turns if turns.any() else torch.arange(len(turns))) % FOLDS
    distances = torch.zeros(len(features))
    for fold in folds.unique():
        left_out = folds == fold
        fit = ClusterDistance(features[~left_out], clusters[~left_out], count, rank)
        distances[left_out] = fit(features[left_out]).gather(1, clusters[left_out, None])[:, 0]
    return distances
