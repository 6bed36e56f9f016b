"""Co-simulation of traffic, radio, vehicle buses, robots and FMUs."""

from ._native import Io, Rows, __version__
from .component import Component, decision, events, signal, table
from .errors import Error, InputError
from .pipeline import Pipeline
from .results import Result, RunError, SweepResult
from .run import Checkpoint, Run

__all__ = [
    "Checkpoint",
    "Component",
    "Error",
    "InputError",
    "Io",
    "Pipeline",
    "Result",
    "Rows",
    "Run",
    "RunError",
    "SweepResult",
    "__version__",
    "decision",
    "events",
    "signal",
    "table",
]
