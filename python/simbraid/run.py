"""A run that is stepped from Python."""

from __future__ import annotations

import os
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from . import _native
from .results import Folder, PathLike, Result

Time = float | str | timedelta
"""Seconds, or a text such as `"20min"`."""


class Checkpoint:
    """A saved run. It can stand wherever the path of one does."""

    def __init__(self, folder: Folder, time: float) -> None:
        self._folder = folder
        self.time: float = time

    @property
    def path(self) -> Path:
        return self._folder.path

    def __fspath__(self) -> str:
        return os.fspath(self.path)


class Run:
    """A run that `Pipeline.start` has built. Finish it, or use it in a `with` block, to complete its tables."""

    def __init__(
        self,
        pipeline: _native.Pipeline,
        begin: Callable[[PathLike | None, bool], _native.Run],
        folder: Folder,
        resume: PathLike | None,
    ) -> None:
        self._pipeline, self._begin, self._folder = pipeline, begin, folder
        self._run = begin(resume, False)
        self._watched: list[list[str] | None] = []
        self.result: Result | None = None
        """What came of it, once it is finished."""

    @property
    def time(self) -> float:
        """The time that it has been run to, in seconds."""
        return self._run.time

    @property
    def metrics(self) -> dict[str, dict[str, Any]]:
        """Their present values, by component and name."""
        return self.result.metrics if self.result else {name: dict(own) for name, own in self._run.metrics().items()}

    def run_until(self, time: Time | None = None) -> bool:
        """Runs every instant up to and including `time`, or to the end, and says whether the run can go on."""
        return self._run.advance(time, False) or self._has_ended()

    def step(self, span: Time) -> bool:
        """Runs on for this long, and says whether the run can go on."""
        return self._run.advance(span, True) or self._has_ended()

    def _has_ended(self) -> bool:
        if self._run.has_failed:
            self.finish()
        return False

    def watch(self, *outputs: str) -> None:
        """Begins to keep what outputs publish. Without any, that is every signal and table but the minor ones."""
        self._run.watch(list(outputs) or None)
        self._watched.append(list(outputs) or None)

    def read(self, output: str) -> Any:
        """A signal's value, or as `Rows` a table or the events since they were last read. Numbers are in SI."""
        return self._run.read(output)

    def write(self, input: str, value: object, *, at: Time | None = None, until: Time | None = None) -> None:
        """Sets a signal or a tunable setting, or sends events: as soon as it can take them, or `at` a later time."""
        self._run.write(input, value, at, until)

    def checkpoint(self, path: PathLike | None = None) -> Checkpoint:
        """Saves its state: into a folder, or else for as long as the checkpoint is held."""
        folder = Folder(path)
        self._run.checkpoint(folder.path)
        return Checkpoint(folder, self.time)

    def restore(self, checkpoint: PathLike) -> None:
        """Goes back, or forth, to a checkpoint. The tables in its folder become those of that run."""
        _native.check_checkpoint(self._pipeline, checkpoint)
        self._conclude()
        self._run, self.result = self._begin(checkpoint, True), None
        for outputs in self._watched:
            self._run.watch(outputs)

    def finish(self, *, check: bool = True) -> Result:
        """Ends it where it is. With `check`, raises `RunError` if it has failed, or has broken an expectation."""
        result = self._conclude()
        if check and result.status != "interrupted":
            result.raise_errors()
        return result

    def _conclude(self) -> Result:
        if self.result is None:
            self.result = Result(self._run.finish(), self._folder)
        return self.result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.finish(check=kind is None and self.result is None)
