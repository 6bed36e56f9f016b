"""Carries a sweep's runs to an executor's workers, which need no disk in common with it.

A task is sent without the inputs. A worker that lacks them says so, and the task is sent again with them.
"""

from __future__ import annotations

import multiprocessing.util
import os
import queue
import threading
import time
import uuid
from collections import Counter, deque
from concurrent import futures
from dataclasses import dataclass
from typing import Any, Protocol

from . import _loading, _native
from .component import Component

ATTEMPTS = 3
"""How often a run is sent before the loss of its task is recorded."""
IDLE_SECONDS = 60.0
"""How long a worker keeps a sweep's inputs and maps after the last run."""

Inputs = tuple[bytes, dict[str, type[Component]]]


class DaskClient(Protocol):
    def get_executor(self, **options: Any) -> Any: ...
    def nthreads(self) -> Any: ...


Executor = futures.Executor | DaskClient


def run_missing(
    session: _native.Session, executor: Executor, slots: int | None, classes: dict[str, type[Component]]
) -> None:
    """Keeps twice as many tasks under way as can be worked on, until each run is stored or given up."""
    pool = executor if isinstance(executor, futures.Executor) else executor.get_executor(pure=False)
    sweep, inputs = uuid.uuid4().hex, (session.bundle(), classes)
    waiting = deque((run, False) for run in session.missing())
    sent: dict[futures.Future[bytes | None], int] = {}
    done: queue.SimpleQueue[futures.Future[bytes | None]] = queue.SimpleQueue()
    losses: Counter[int] = Counter()
    window, counted = 0, float("-inf")
    try:
        while waiting or sent:
            if time.monotonic() > counted + 1:  # A cluster may grow.
                window, counted = 2 * max(slots or _slots(executor), 1), time.monotonic()
            while waiting and len(sent) < window:
                run, with_inputs = waiting.popleft()
                task = pool.submit(fill, sweep, session.order(run), inputs if with_inputs else None)
                sent[task] = run
                task.add_done_callback(done.put)
            try:
                task = done.get(timeout=1)
            except queue.Empty:
                continue
            run = sent.pop(task)
            if (error := futures.CancelledError() if task.cancelled() else task.exception()) is not None:
                losses[run] += 1
                if losses[run] < ATTEMPTS:
                    waiting.append((run, False))
                else:
                    session.lose(run, f"its task was lost: {type(error).__name__}: {error}")
            elif (parcel := task.result()) is None:
                waiting.appendleft((run, True))
            else:
                session.accept(run, parcel)
    finally:
        for task in sent:
            task.cancel()


def _slots(executor: Executor) -> int:
    if isinstance(executor, futures.Executor):
        return int(getattr(executor, "_max_workers", None) or os.cpu_count() or 1)
    return int(sum(executor.nthreads().values()))


@dataclass
class _Kept:
    depot: _native.Depot
    last_used: float
    users: int = 0


_kept: dict[str, _Kept] = {}
_lock = threading.Lock()


def fill(sweep: str, order: bytes, inputs: Inputs | None) -> bytes | None:
    """On a worker: makes one run and gives its results, or None if it needs the inputs."""
    with _lock:
        if sweep not in _kept:
            if inputs is None:
                return None
            bundle, classes = inputs
            _loading.classes.update(classes)
            _kept[sweep] = _Kept(_native.Depot(bundle, bool(classes)), time.monotonic())
            # Unlike `atexit`, this holds in a process pool's workers too.
            multiprocessing.util.Finalize(None, _kept.clear, exitpriority=0)
            threading.Thread(target=_expire, args=(sweep,), daemon=True).start()
        kept = _kept[sweep]
        kept.users += 1
    try:
        return kept.depot.fill(order)
    finally:
        with _lock:
            kept.users, kept.last_used = kept.users - 1, time.monotonic()


def _expire(sweep: str) -> None:
    while sweep in _kept:
        time.sleep(IDLE_SECONDS / 4)
        with _lock:
            if sweep in _kept and not _kept[sweep].users and time.monotonic() > _kept[sweep].last_used + IDLE_SECONDS:
                del _kept[sweep]
