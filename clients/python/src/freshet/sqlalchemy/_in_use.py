"""Remembers the sessions and connections in use around here, since a function need not be handed the one it reads."""

import asyncio
import threading
import weakref
from contextvars import ContextVar

from sqlalchemy import Connection, orm

from .._scope import current_scope

Handle = Connection | orm.Session

_in_context: ContextVar[tuple[weakref.ref[object], ...]] = ContextVar("freshet.in_use", default=())
_users: weakref.WeakKeyDictionary[Connection, object] = weakref.WeakKeyDictionary()
_connections: weakref.WeakKeyDictionary[orm.Session, list[weakref.ref[Connection]]] = weakref.WeakKeyDictionary()


def note(handle: Handle) -> None:
    reference: weakref.ref[object] = weakref.ref(handle)
    known = _in_context.get()
    if reference not in known:
        _in_context.set((*(each for each in known if _open(each)), reference))
    # A request's steps may each run in a copy of its context, as FastAPI's do.
    scope = current_scope.get()
    if scope and reference not in scope.handles:
        for closed in [each for each in scope.handles.copy() if each() is None]:
            scope.handles.discard(closed)
        scope.handles.add(reference)
    if isinstance(handle, Connection):
        _users[handle] = _here()


def note_joined(session: orm.Session, connection: Connection) -> None:
    _connections[session] = [*map(weakref.ref, connections_of(session)), weakref.ref(connection)]


def connections_of(session: orm.Session) -> list[Connection]:
    found = (reference() for reference in _connections.get(session, ()))
    return [connection for connection in found if connection is not None and not connection.closed]


def in_transaction() -> list[Handle]:
    scope = current_scope.get()
    references = (*_in_context.get(), *(scope.handles.copy() if scope and scope.is_open else ()))
    return [handle for reference in references if (handle := _open(reference)) is not None]


def is_used_here(connection: Connection) -> bool:
    """If not, another thread or task may be in the middle of a statement on it."""
    return _users.get(connection) == _here()


def held_here() -> list[Handle]:
    users = (reference() for reference in _users.keyrefs())
    return [each for each in users if each is not None and not each.closed and is_used_here(each)]


def _open(reference: weakref.ref[object]) -> Handle | None:
    handle = reference()
    return handle if isinstance(handle, Handle) and handle.in_transaction() else None


def _here() -> object:
    try:
        return id(asyncio.current_task())
    except RuntimeError:
        return threading.get_ident()
