"""Which labels are likeliest wrong, and which photos are most worth labelling.

It is plain numpy: importing scikit-learn and fitting five folds takes longer than the page may.
"""

import heapq
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from leaflab.review.features import Features

Indices = NDArray[np.int64]

PENALTY = 0.1  # of the ridge regression
AXES = 64  # principal components in which photos are compared
REACH = 0.25  # how fast likeness falls with the angle between two photos
MOST_COMPARED = 2500  # a sample of this size stands for all photos, so time grows no faster
MOST_PICKED = 500
ENOUGH_LABELS = 50


def centred(features: Features) -> Features:
    return _unit(features - features.mean(0))


def held_out_scores(
    features: Features, labels: Indices, leaves: Sequence[str], others: Features
) -> tuple[Features, Features]:
    """Each class's score for the labelled photos, and for `others`, from a ridge regression.

    A labelled photo's score is the mean of two held-out ones, which both follow exactly from one
    fit. Without the photo, its leaf's other photos expose a slip. Without its whole leaf, they
    can't vouch for a wrong label that they share.
    """
    truth: Features = np.eye(labels.max() + 1, dtype=np.float32)[labels]
    features, others = (
        np.pad(rows, ((0, 0), (0, 1)), constant_values=1) for rows in (features, others)
    )
    spread = features.T @ features + PENALTY * np.eye(features.shape[1], dtype=np.float32)
    influence = features @ np.linalg.inv(spread)
    weights = influence.T @ truth
    errors = truth - features @ weights
    members = defaultdict(list)
    for index, leaf in enumerate(leaves):
        members[leaf].append(index)
    held_out = np.empty_like(errors)
    for rows in members.values():
        rest = np.eye(len(rows)) - influence[rows] @ features[rows].T
        held_out[rows] = errors[rows] / rest.diagonal()[:, None] + np.linalg.solve(
            rest, errors[rows]
        )
    return (truth - held_out / 2).astype(np.float32), (others @ weights).astype(np.float32)


def margins(scores: Features, labels: Indices) -> Features:
    """How far each photo's label leads the best other class; below 0 it is disputed."""
    own = np.arange(scores.shape[1]) == labels[:, None]
    lead: Features = scores[own] - np.where(own, -np.inf, scores).max(1)
    return lead


def worth_labelling(unlabelled: Features, labelled: Features, scores: Features | None) -> Indices:
    """An order in which each photo stands for the most photos that no earlier one is like.

    This is greedy coverage, as in MaxHerding (Bae, Noh and Sutherland 2024), which needs no
    labels. Photos that already have one count as picked. Once there are enough of them for
    `scores` to mean something, a photo counts the more the closer its two best classes are.
    """
    random = np.random.default_rng(0)
    sample = random.permutation(len(unlabelled))[:MOST_COMPARED]
    middle = unlabelled[sample].mean(0)
    axes = _whitening_axes(_unit(unlabelled[sample] - middle), random)
    candidates, known = (_unit((rows - middle) @ axes) for rows in (unlabelled, labelled))
    targets = candidates[sample].T.copy()
    doubt = np.ones(len(sample), np.float32)
    if scores is not None and len(labelled) >= ENOUGH_LABELS:
        best = np.sort(scores[sample])
        doubt[np.argsort(best[:, -2] - best[:, -1])] = np.linspace(1, 0, len(sample), False)[::-1]

    def likeness(row: Features) -> Features:
        alike: Features = doubt * np.exp((row @ targets - 1) / REACH)
        return alike

    covered = np.zeros(len(sample), np.float32)
    for row in known:
        covered = np.maximum(covered, likeness(row))

    def entry(index: int) -> tuple[float, int]:
        return -float((likeness(candidates[index]) - covered).clip(0).sum()), index

    # A gain can only fall, so an entry that still leads once it is renewed is the best.
    waiting, picked = sorted(map(entry, range(len(candidates)))), list[int]()
    while waiting and len(picked) < MOST_PICKED:
        renewed = entry(heapq.heappop(waiting)[1])
        if waiting and renewed > waiting[0]:
            heapq.heappush(waiting, renewed)
        else:
            picked.append(renewed[1])
            covered = np.maximum(covered, likeness(candidates[renewed[1]]))
    return np.array(picked + [index for _, index in sorted(waiting)])


def _whitening_axes(rows: Features, random: np.random.Generator) -> Features:
    """The main directions of variation, by a randomised SVD, each scaled to vary alike."""
    basis = random.standard_normal((rows.shape[1], 2 * AXES), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    _, sizes, turn = np.linalg.svd(rows @ basis, full_matrices=False)
    # Whitened in every direction that they span, a few photos would all be equally far apart.
    kept = min(AXES, max(2, len(rows) // 8))
    axes: Features = basis @ turn[:kept].T / sizes[:kept].clip(1e-3)
    return axes


def _unit(rows: Features) -> Features:
    scaled: Features = rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)
    return scaled
