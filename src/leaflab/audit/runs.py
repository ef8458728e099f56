"""Cutting long runs of neighbouring shots where the leaf changes."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

_MOST_SHOTS = 40
_USUAL_OF_A_CLASS = 1 / 7
_MOST_OF_A_CLASS = 1 / 3  # for a whole run, or one leaf; more would leave too few groups
_ALIKE = 0.55  # of the usual squared distance between unrelated photos of the class
_MOSTLY = 0.7  # the rest may be a few odd shots of the same leaf
_SHRINKAGE = 0.4


@dataclass(frozen=True)
class Stretch:
    """A node of the tree in which Ward's method joins the most alike neighbours first."""

    photos: list[int]
    largest_leaf: int  # in photos
    halves: tuple[Stretch, ...] = ()

    def is_one_leaf(self, share: float = 1) -> bool:
        return self.largest_leaf >= share * len(self.photos)


def cut_runs(
    units: Sequence[list[int]], links: Sequence[tuple[int, int]], tones: NDArray[Any], shots: int
) -> tuple[list[list[int]], list[list[int]]]:
    """The groups and the likely leaves of one class, as lists of photos.

    `units` are the photos that surely belong together, `links` the pairs of neighbouring photos,
    and `shots` is the size of the class without its copies.
    """
    photos = [photo for unit in units for photo in unit]
    usual, most = (
        min(_MOST_SHOTS, share * shots) * len(photos) / shots
        for share in (_USUAL_OF_A_CLASS, _MOST_OF_A_CLASS)
    )
    runs = _trees(units, links, _without_jitter(tones, photos, links), photos)

    def stays_whole(stretch: Stretch) -> bool:
        return len(stretch.photos) <= (most if stretch.is_one_leaf(_MOSTLY) else usual)

    groups = [run.photos for run in runs if len(run.photos) <= most]
    groups += _cut([run for run in runs if len(run.photos) > most], stays_whole)
    return groups, list(_cut(runs, Stretch.is_one_leaf))


def _cut(runs: Sequence[Stretch], stays_whole: Callable[[Stretch], bool]) -> Iterator[list[int]]:
    waiting = list(runs)
    while waiting:
        stretch = waiting.pop()
        if not stretch.halves or stays_whole(stretch):
            yield stretch.photos
        else:
            waiting += stretch.halves


def _without_jitter(
    tones: NDArray[Any], photos: list[int], links: Sequence[tuple[int, int]]
) -> NDArray[Any]:
    """Play down what changes from one shot to the next, such as the light or the distance."""
    scale = tones[photos].std(0) + 1e-3
    steps = np.subtract(*tones[np.array(links).T]) / scale
    sizes = (steps**2).sum(1)
    steps = steps[sizes <= np.quantile(sizes, 0.85)]  # the rest may be changes of the leaf
    spread = steps.T.astype(float) @ steps / len(steps)
    trust = (1 - _SHRINKAGE) * len(steps) / (len(steps) + len(scale))
    alone = spread.diagonal() + 0.05 * spread.diagonal().mean() + 1e-6
    spread = trust * spread + (1 - trust) * np.diag(alone)
    return np.asarray(tones / scale @ np.linalg.cholesky(np.linalg.inv(spread)))


def _trees(
    units: Sequence[list[int]],
    links: Sequence[tuple[int, int]],
    points: NDArray[Any],
    photos: list[int],
) -> list[Stretch]:
    from sklearn.cluster import ward_tree

    unit_of = {photo: number for number, unit in enumerate(units) for photo in unit}
    ends = np.array([[unit_of[photo] for photo in link] for link in links]).T
    graph = sparse.csr_matrix((np.ones(len(links)), ends), (len(units), len(units)))
    runs = defaultdict(list)
    for number, run in enumerate(sparse.csgraph.connected_components(graph, directed=False)[1]):
        runs[run].append(number)
    pairs = np.random.default_rng(0).choice(photos, (2, 2000))
    unrelated = np.median((np.subtract(*points[pairs]) ** 2).sum(1))

    def joined(first: Stretch, second: Stretch) -> Stretch:
        both, largest = first.photos + second.photos, max(first.largest_leaf, second.largest_leaf)
        if first.is_one_leaf() and second.is_one_leaf():
            a, b = points[first.photos], points[second.photos]
            apart = ((a.mean(0) - b.mean(0)) ** 2).sum() + a.var(0).sum() + b.var(0).sum()
            largest = len(both) if apart < _ALIKE * unrelated else largest
        return Stretch(both, largest, (first, second))

    trees = []
    for members in runs.values():
        nodes = [Stretch(units[number], len(units[number])) for number in members]
        if len(nodes) > 1:
            means = np.array([points[node.photos].mean(0) for node in nodes])
            for first, second in ward_tree(means, connectivity=graph[members][:, members])[0]:
                nodes.append(joined(nodes[first], nodes[second]))
        trees.append(nodes[-1])
    return trees
