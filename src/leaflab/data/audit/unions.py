"""Sets of photos that grow by joining. SciPy has this too, at half a second of import."""

from collections.abc import Hashable, Iterable


class Unions:
    def __init__(self, count: int) -> None:
        self._parents = list(range(count))
        self._sizes = [1] * count

    def root(self, member: int) -> int:
        while (parent := self._parents[member]) != member:
            self._parents[member] = member = self._parents[parent]
        return member

    def roots(self) -> list[int]:
        return [self.root(member) for member in range(len(self._parents))]

    def joined(self, first: int, second: int) -> bool:
        return self.root(first) == self.root(second)

    def join(self, first: int, second: int, up_to: float = float("inf")) -> None:
        """Unless the joined set would hold more than `up_to`."""
        first, second = self.root(first), self.root(second)
        if first != second and self._sizes[first] + self._sizes[second] <= up_to:
            self._parents[second] = first
            self._sizes[first] += self._sizes[second]

    def join_equal(self, keys: Iterable[Hashable | None]) -> None:
        """Join the members that have the same key, where they have one."""
        firsts: dict[Hashable, int] = {}
        for member, key in enumerate(keys):
            if key is not None:
                self.join(firsts.setdefault(key, member), member)
