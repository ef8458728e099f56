"""Drawing whole groups into parts, class by class.

A group's place in the draw is a hash of its own name, so the order of files plays no role, and
new photos move few of the others.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from leaflab.core.records import AuditedPhoto, in_turns

_TOLERANCE = 0.015  # of a class, for each held-out part: training stays within 3 points
_ATTEMPTS = 20

Counts = Mapping[str, Counter[str]]  # for each class, its photos in each group


def draw(
    members: Iterable[tuple[str, str]],
    shares: Mapping[str, float],
    seed: int,
    for_training: Collection[str],
    settled: Mapping[str, str],
) -> dict[str, str]:
    """The part of each group. `members` holds each photo's group and class.

    Groups in `for_training` are held out only where a class has too few others. Those in
    `settled` keep their parts, and the rest bring each class nearer to the shares.
    """
    counts = _counted(members)
    reachable = sum(min(len(groups), len(shares)) for groups in counts.values())
    best: dict[str, str] = {}
    most = -1
    # Groups that span classes can leave a class out of a part; another draw may not.
    for attempt in range(_ATTEMPTS):
        parts = _draw_once(counts, shares, f"{seed} {attempt}", for_training, settled)
        filled = sum(len({parts[group] for group in groups}) for groups in counts.values())
        if filled > most:
            best, most = parts, filled
        if filled >= reachable:
            break
    return best


def draw_folds(members: Iterable[tuple[str, str]], count: int, seed: int) -> dict[str, int]:
    """The fold of each group: the largest first, each into the fold that has least of its class."""
    counts, totals = _counted(members), [0] * count
    folds: dict[str, int] = {}
    for label in sorted(counts, key=lambda label: (len(counts[label]), label)):
        sizes, filled = counts[label], [0] * count
        for group in sorted(
            sizes, key=lambda g: (g not in folds, -sizes[g], _chance(str(seed), g))
        ):
            emptiest = min(range(count), key=lambda fold: (filled[fold], totals[fold]))
            fold = folds.setdefault(group, emptiest)
            filled[fold] += sizes[group]
            totals[fold] += sizes[group]
    return folds


def draw_evenly(photos: Sequence[AuditedPhoto], count: int | None, seed: int) -> list[AuditedPhoto]:
    """`count` of the photos, as evenly by class as they allow. None stands for all."""
    if count is None:
        return list(photos)
    by_class = defaultdict(list)
    for photo in sorted(photos, key=lambda photo: _chance(f"{seed} use", photo.digest)):
        by_class[photo.disease].append(photo)
    return in_turns(by_class.values(), count)


def _counted(members: Iterable[tuple[str, str]]) -> Counts:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for group, label in members:
        counts[label][group] += 1
    return counts


def _chance(salt: str, name: str) -> float:
    return int.from_bytes(hashlib.sha256(f"{salt} {name}".encode()).digest()[:7]) / 2**56


def _draw_once(
    counts: Counts,
    shares: Mapping[str, float],
    salt: str,
    for_training: Collection[str],
    settled: Mapping[str, str],
) -> dict[str, str]:
    parts = dict(settled)
    held_out = [part for part in ("test", "val") if part in shares]
    for label in sorted(counts, key=lambda label: (len(counts[label]), label)):
        sizes = counts[label]
        total = sizes.total()
        free = sorted((g for g in sizes if g not in parts), key=lambda g: _chance(salt, g))
        clean = [group for group in free if group not in for_training]
        needed = total * (1 - shares["train"])
        enough = len(clean) >= len(shares) and sum(sizes[group] for group in clean) >= needed
        if enough or not settled.keys().isdisjoint(sizes):
            parts |= {group: "train" for group in free if group in for_training}
            free = clean
        for part in held_out:
            placed = {parts[group] for group in sizes if group in parts}
            have = sum(size for group, size in sizes.items() if parts.get(group) == part)
            slack = total * min(_TOLERANCE, shares[part] / 4)
            # Ties between too few and too many fall either way, so that classes even out.
            lean = (_chance(salt, f"{label} {part}") - 0.5) * max(1, 2 * slack)
            # Test draws from the front and validation from the back, so neither shifts the other.
            queue = free if part == "test" else free[::-1]
            wanted = total * shares[part] - have
            chosen = _pick([sizes[group] for group in queue], wanted, slack, lean, not have)
            waiting = {"train", "val"} - placed - {part}
            parts |= {queue[index]: part for index in chosen[: max(0, len(free) - len(waiting))]}
            free = [group for group in free if group not in parts]
        parts |= dict.fromkeys(free, "train")
    return parts


def _pick(
    sizes: Sequence[int], wanted: float, slack: float, lean: float, at_least_one: bool
) -> list[int]:
    """The earliest sizes that add up to `wanted`, within `slack` or else as nearly as any do."""
    top = int(max(wanted + slack, 0)) + max(sizes, default=0)
    # Bit n of reach[i] says that some of sizes[i:] add up to n.
    reach, kept_bits = [1], (2 << top) - 1
    for size in reversed(sizes):
        reach.append((reach[-1] | reach[-1] << size) & kept_bits)
    reach.reverse()
    sums = [n for n in range(at_least_one, top + 1) if reach[0] >> n & 1] or [0]
    nearest = min(sums, key=lambda n: abs(n - wanted - lean))
    # Insisting on the very nearest would let one new photo choose other groups.
    goals = sum(1 << n for n in sums if abs(n - wanted) <= slack) or sum(
        1 << n for n in sums if abs(n - nearest) <= slack / 2
    )

    chosen, total = [], 0
    for index, size in enumerate(sizes):
        if goals >> total & 1 and abs(total - wanted) <= abs(total + size - wanted):
            break
        if goals >> (total + size) & reach[index + 1]:
            chosen.append(index)
            total += size
    return chosen
