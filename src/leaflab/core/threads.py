"""Working through a stream of photos on all cores, in order and in bounded memory."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

MAX_THREADS = 8


def core_count() -> int:
    """Those that this process may use, which under SLURM are not all of the machine's."""
    return os.process_cpu_count() or 1


def thread_count() -> int:
    return min(core_count(), MAX_THREADS)


def map_in_order[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Result]:
    """Reads only a few items ahead."""
    with ThreadPoolExecutor(thread_count()) as pool:
        yield from pool.map(work, items, buffersize=2 * thread_count())


class MemoryBudget:
    """Bytes that all threads share. Work waits for room; what needs more than all runs alone."""

    def __init__(self, size: int) -> None:
        self.size, self._used, self._strict = size, 0, False
        self._turn, self._freed = threading.Lock(), threading.Condition()

    def limit_to(self, size: int) -> None:
        """From now on, work that needs more than `size` is not allowed even alone."""
        self.size, self._strict = size, True

    def allows(self, needed: int) -> bool:
        return needed <= self.size or not self._strict

    @contextmanager
    def taking(self, needed: int) -> Iterator[None]:
        with self._turn, self._freed:  # in turn, or small photos could keep a large one waiting
            self._freed.wait_for(lambda: not self._used or self._used + needed <= self.size)
            self._used += needed
        try:
            yield
        finally:
            with self._freed:
                self._used -= needed
                self._freed.notify()
