"""Errors as the lines that the panels show."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


def in_a_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return "Out of memory."
    if not isinstance(error, ValueError | OSError):
        logging.getLogger(__name__).debug("unexpected error", exc_info=error)
        return f"{type(error).__name__}: {error}"
    return str(error)


@contextmanager
def about(picture: object) -> Iterator[None]:
    """Names the picture in a model's complaint, which knows an array only by its number."""
    try:
        yield
    except ValueError as error:
        cause = str(error).removeprefix("images[0]: ").removeprefix(f"{picture}: ")
        raise ValueError(f"{picture}: {cause}") from error
