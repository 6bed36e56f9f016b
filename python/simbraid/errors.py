"""Exceptions. The text of each is what the command line prints."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .results import Result, SweepResult


class Error(Exception):
    """Anything that Simbraid complains of."""


class InputError(Error, ValueError):
    """A pipeline, a file or an argument is invalid: exit status 2 on the command line."""


class RunError(Error, RuntimeError):
    """A run, an expectation or some of a sweep's runs failed: exit status 1. `result` has what was written."""

    def __init__(self, message: str, result: Result | SweepResult | None = None) -> None:
        super().__init__(message)
        self.result = result
