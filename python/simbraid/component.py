"""The base class of components that are written in Python, and the declarations of their ports."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

Fields = list[tuple[str, str]] | None


class Port(NamedTuple):
    """A port's declaration. Without `fields` it takes over those of its source."""

    shape: str
    fields: Fields
    answers: Fields = None
    default: object = None


def signal(type: str | None = None, default: object = None) -> Port:
    """A signal. With a `default`, an input need not be connected, and an output starts at that value."""
    return Port("signal", None if type is None else [("value", type)], default=default)


def events(**fields: str) -> Port:
    """An event stream, with the type of each field."""
    return Port("events", list(fields.items()) or None)


def table(**columns: str) -> Port:
    """An entity table, with the type of each column besides `id`."""
    return Port("table", list(columns.items()) or None)


def decision() -> Port:
    """An input at which questions are answered. Questions and answers have the fields that the asker gives them."""
    return Port("decision", None)


class Component:
    """Behaviour in Python. It is constructed anew for each run, with the component's `parameters`.

    Its handlers are `on_start(io)`, `on_<input>(io, value)`, `on_timer(io)`, `on_step(io)` and `on_finish(io)`.
    """

    inputs: ClassVar[Mapping[str, str | Port]] = {}
    """By name. A bare type, such as `"m/s"`, is a signal."""
    outputs: ClassVar[Mapping[str, str | Port]] = {}
    metrics: ClassVar[Mapping[str, str]] = {}
    """The attributes that are reported at the end, each with its type."""
    advances: ClassVar[bool] = False
    """Whether `on_step` covers the step that begins, so that what it writes appears when that has ended."""

    def save(self) -> bytes:
        """Its state, for a checkpoint."""
        import pickle

        return pickle.dumps(vars(self))

    def restore(self, state: bytes) -> None:
        """Takes the state that `save` gave."""
        import pickle

        self.__dict__ = pickle.loads(state)
