"""Lets one position of the database's log serve all the calls of a request."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ._gateway import Gateway, Link


class Scope:
    def __init__(self, outer: "Scope | None", is_open: bool = True) -> None:
        self.outer = outer
        self.is_open = is_open
        #: The sessions and connections that the request has used
        self.handles: set[weakref.ref[object]] = outer.handles if outer and outer.is_open else set()
        self._positions: dict[Gateway, bytes] = {}

    def position(self, gateway: Gateway, link: Link) -> bytes:
        # A write replaces the dict, so a position that it overtakes lands in the old one and is not used again.
        positions = self._positions
        if gateway not in positions:
            positions[gateway] = link.exchange(("FRESHET.POSITION",))[0]
        return positions[gateway]

    def drop_positions(self) -> None:
        self._positions = {}
        if self.outer:
            self.outer.drop_positions()


current_scope: ContextVar[Scope | None] = ContextVar("freshet.scope", default=None)


def note_write() -> None:
    """To be called after whatever may have committed."""
    if scope := current_scope.get():
        scope.drop_positions()


@contextmanager
def one_position() -> Iterator[None]:
    """Inside this block, calls at the default level see all that was committed before the first of them.

    That takes one query on the primary in place of one for each call. After the block writes or commits, its next call
    takes a new position. It works in `async def` too.
    """
    scope = Scope(current_scope.get())
    token = current_scope.set(scope)
    try:
        yield
    finally:
        # Tasks that outlive the block still have it in their context.
        scope.is_open = False
        current_scope.reset(token)
