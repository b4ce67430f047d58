"""Typed files for the values that one job passes to the next.

A script declares each such input and output as a `ValueFile[T]` parameter. mypy then checks what
the script writes and how it uses what it reads, and `read` checks the file itself against `T`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any, Generic, TypeVar, get_args, get_origin

from docprism.storage.serialization import read_value, write_value

Value = TypeVar("Value")


@dataclass(frozen=True)
class ValueFile(Generic[Value]):
    """The file at `path`, which holds one value of `value_type`."""

    path: Path
    value_type: type[Value]

    def read(self) -> Value:
        """Return the value. Raise CorruptFileError if the file holds one of another type."""
        return read_value(self.path, self.value_type)

    def write(self, value: Value) -> None:
        """Replace the file with one that holds `value`."""
        write_value(self.path, value)


def read_all_items(files: Iterable[ValueFile[list[Value]]]) -> list[Value]:
    """Return the items of the lists in `files`, in order."""
    return [item for file in files for item in file.read()]


def bind_value_files(main: Callable[..., None]) -> Callable[..., None]:
    """Wrap a script's `main`, converting paths for its `ValueFile` and `list[ValueFile]` types."""

    @wraps(main)
    def call_main(**arguments: Any) -> None:
        types = main.__annotations__
        main(**{name: _bind_argument(value, types.get(name)) for name, value in arguments.items()})

    return call_main


def _bind_argument(argument: Any, annotation: Any) -> Any:
    if get_origin(annotation) is list:
        return [_bind_argument(item, *get_args(annotation)) for item in argument]
    if get_origin(annotation) is ValueFile:
        return ValueFile(argument, *get_args(annotation))
    return argument
