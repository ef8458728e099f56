"""Working through a stream of photos on all cores, in order and in bounded memory."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 8


def core_count() -> int:
    """Those that this process may use, which under SLURM are not all of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count() -> int:
    return min(core_count(), MAX_THREADS)


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Unlike `Executor.map`, reads only a few items ahead."""
    threads = thread_count()
    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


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
