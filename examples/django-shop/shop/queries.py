"""Counts the application's queries, which tells a hit from a miss."""

from collections.abc import Callable


class QueryCounter:
    """Pass one to `connection.execute_wrapper`."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, execute: Callable[..., object], *arguments: object) -> object:
        self.count += 1
        return execute(*arguments)
