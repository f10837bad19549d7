"""Naming a setting in an error as the user typed it: as a flag, a Python keyword or a mission file's key.

Stages name settings as flags, such as --look-ahead. Only `IdleSetting` names them in backticks.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from foodsat_shared import FoodsatError

_on_command_line = ContextVar("on_command_line", default=False)


class IdleSetting(FoodsatError):
    """A setting was given where it has no effect."""


def key_of_field(field: str) -> str:
    """The field `from_` is typed `from`."""
    return field.rstrip("_")


def flag_of_field(field: str) -> str:
    return "--" + key_of_field(field).replace("_", "-")


@contextmanager
def spelt_as_flags() -> Iterator[None]:
    """For a command. The Python functions that it calls leave their errors as they are."""
    outside = _on_command_line.set(True)
    try:
        yield
    except IdleSetting as error:
        message = re.sub(r"`(\w+)([^`]*)`", lambda key: flag_of_field(key[1]) + key[2], str(error))
        raise FoodsatError(message) from None
    finally:
        _on_command_line.reset(outside)


@contextmanager
def spelt_as_keywords(fields: Iterable[str], renamed: Mapping[str, str] | None = None) -> Iterator[None]:
    """For a Python function. `renamed` gives the keyword of each field that has another name there."""
    try:
        yield
    except FoodsatError as error:
        if not _on_command_line.get():
            message = without_flags(str(error), fields)
            for field, keyword in (renamed or {}).items():
                message = message.replace(f"`{key_of_field(field)}`", f"`{keyword}`")
            error.args = (message,)
        raise


@contextmanager
def spelt_as_keys(fields: Collection[str]) -> Iterator[None]:
    """For a stage that takes these fields from a mission file."""
    try:
        yield
    except FoodsatError as error:
        keys = tuple(f"`{key_of_field(field)}`" for field in fields)
        if isinstance(error, IdleSetting) and not str(error).startswith(keys):
            raise  # it was typed as a flag or a keyword
        raise FoodsatError(without_flags(str(error), fields)) from None


def without_flags(message: str, fields: Iterable[str]) -> str:
    """Name these fields by their keys. Other flags stay, as does a command quoted in backticks."""
    names = {flag_of_field(field): f"`{key_of_field(field)}`" for field in fields}
    return re.sub(r"`[^`]*`|(?<![^\s(])--[a-z-]+", lambda found: names.get(found[0], found[0]), message)
