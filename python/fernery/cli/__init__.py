"""The `fernery` command. It knows the tasks only from `fernery.tasks`."""

from fernery.cli.app import main

__all__ = ["main"]
