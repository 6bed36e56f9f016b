"""Finds the class of a `python` component, for the native half."""

import hashlib
import inspect
import json
import sys
import threading
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

from .component import Component, Port, signal
from .errors import InputError

classes: dict[str, type[Component]] = {}
"""Those that pipelines hold themselves, by the names that stand for them there."""
_lock = threading.RLock()


def register(cls: type[Component]) -> str:
    """The name that stands for a class. It is the same in the next process, so that a checkpoint knows it again."""
    with _lock:
        name = plain = f"{cls.__module__}.{cls.__qualname__}"
        while classes.setdefault(name, cls) is not cls:
            name = f"{plain} {len(classes)}" if name == plain else f"{name}'"
        return name


def _module(file: Path) -> ModuleType:
    """A file is run once for each text that it has had."""
    source = file.read_bytes()
    name = f"simbraid_component_{hashlib.sha256(source).hexdigest()[:16]}"
    with _lock:
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__ = str(file)
            try:
                exec(compile(source, file, "exec"), vars(module))  # noqa: S102
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]


def _find(file: Path | None, name: str) -> type[Component]:
    if file is None and name not in classes:
        raise InputError(f"the setting `file` is missing, which says where `{name}` is")
    found = classes[name] if file is None else getattr(_module(file), name, None)
    if not (isinstance(found, type) and issubclass(found, Component)):
        raise InputError(f"there is no subclass of `simbraid.Component` that is called `{name}`")
    return found


def _ports(declared: Mapping[str, str | Port]) -> list[tuple[str, Port]]:
    for name, port in declared.items():
        if not isinstance(port, str | Port):
            raise InputError(f"the port `{name}` is declared by a type such as `'m/s'`, or by `simbraid.events(...)`")
    return [(name, signal(port) if isinstance(port, str) else port) for name, port in declared.items()]


def declaration(file: Path | None, name: str, parameters: str) -> dict[str, object]:
    cls = _find(file, name)
    try:
        inspect.signature(cls).bind(**json.loads(parameters))
    except TypeError as error:
        raise InputError(f"the `parameters` do not suit `{cls.__name__}`: {error}") from None
    return {
        "inputs": _ports(cls.inputs),
        "outputs": _ports(cls.outputs),
        "metrics": list(cls.metrics.items()),
        "handlers": [one for one in dir(cls) if one.startswith("on_") and callable(getattr(cls, one))],
        "advances": cls.advances,
    }


def instance(file: Path | None, name: str, parameters: str) -> Component:
    return _find(file, name)(**json.loads(parameters))


def explain(error: BaseException) -> tuple[str, tuple[str, int, int] | None]:
    """An exception in a line, and its innermost place in the file of the component's code."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"SyntaxError: {error.msg}", (error.filename, error.lineno or 1, error.offset or 1)
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, InputError):
        message = str(error).removeprefix("error: ").replace("\n  |\n  = help: ", "; ")
    frames = [one for one in traceback.extract_tb(error.__traceback__) if Path(one.filename).parent != _PACKAGE]
    own = [one for one in frames if one.filename == frames[0].filename]
    return message, (own[-1].filename, own[-1].lineno or 1, (own[-1].colno or 0) + 1) if own else None


_PACKAGE = Path(__file__).parent
