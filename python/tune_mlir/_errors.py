"""Exceptions for the C API's kinds of error."""

from typing import NoReturn


class Error(Exception):
    """Any failure of the compiler or the runtime. Its text is their diagnostic."""

    __module__ = "tune_mlir"


class BadInputError(Error):
    """A model, file or sample is at fault, or a budget cannot be met."""

    __module__ = "tune_mlir"


class UsageError(Error, ValueError):
    """The call is at fault: an option, or an array's name, shape or type."""

    __module__ = "tune_mlir"


class TuneWarning(UserWarning):
    """A warning of the compiler."""

    __module__ = "tune_mlir"


# By tune_error_kind.
_KINDS: dict[int, type[Exception]] = {1: BadInputError, 2: UsageError, 4: MemoryError}


def raise_error(kind: int, message: str) -> NoReturn:
    raise _KINDS.get(kind, Error)(message)
