"""Sees every statement and transaction of every engine, and every row that a session serves from memory."""

import functools
import weakref
from typing import Any

from sqlalchemy import Connection, Dialect, Engine, event, inspect, orm

from .._call import current_call, spoil_current
from .._patch import Original, around
from .._scope import note_write
from .._session import Session
from . import _in_use

_SESSION = "freshet.session"
_EFFECTS = "freshet.effects"

_watched_dialects: weakref.WeakSet[Dialect] = weakref.WeakSet()


def is_followed(dialect: Dialect) -> bool:
    if dialect.name == "postgresql":
        return dialect.paramstyle in ("format", "pyformat", "numeric_dollar")
    return dialect.name in ("mysql", "mariadb") and dialect.paramstyle in ("format", "pyformat")


def session_of(connection: Connection) -> Session:
    """The state of the physical connection, which outlasts each checkout from the pool."""
    info = connection.connection.info
    session: Session | None = info.get(_SESSION)
    if session is None:
        session = info[_SESSION] = Session(connection.dialect.name == "postgresql")
        # Its transaction is older than the hooks.
        session.written = connection.in_transaction()
    session.isolation_option = connection.get_execution_options().get("isolation_level")
    return session


@functools.cache
def install() -> None:
    # Unlike before_cursor_execute, these come after every listener that may rewrite the statement.
    event.listen(Engine, "do_execute", _execute)
    event.listen(Engine, "do_execute_no_params", _execute_without_parameters)
    event.listen(Engine, "do_executemany", _execute_many)
    event.listen(Engine, "after_cursor_execute", _executed)
    event.listen(Engine, "handle_error", _failed)
    event.listen(Engine, "begin", _begin)
    event.listen(Engine, "begin_twophase", _begin)
    event.listen(orm.Session, "after_transaction_create", lambda session, _: _in_use.note(session))
    event.listen(orm.Session, "after_begin", lambda session, _, connection: _in_use.note_joined(session, connection))
    around(type(orm.Session().identity_map), "get", _recall)


def _begin(connection: Connection, *_: Any) -> None:
    dialect = connection.dialect
    if not is_followed(dialect):
        return
    if dialect not in _watched_dialects:
        _watched_dialects.add(dialect)
        # The commit event comes too early: a position taken just after it would still miss the commit.
        around(dialect, "do_commit", _commit)
        around(dialect, "do_commit_twophase", _commit)
    session_of(connection).end_transaction()
    _in_use.note(connection)


def _commit(original: Original, /, *args: Any, **kwargs: Any) -> None:
    try:
        original(*args, **kwargs)
    finally:
        note_write()


def _execute(_: object, statement: str, parameters: object, context: Any) -> None:
    if context is None:
        spoil_current("it runs a statement outside any execution context")
        return
    connection: Connection = context.root_connection
    dialect = connection.dialect
    if _is_internal(connection):
        return
    if not is_followed(dialect):
        spoil_current(f"it uses {dialect.name}+{dialect.driver}, which Freshet does not follow")
        return
    _in_use.note(connection)
    pooled = connection.connection
    numbered = dialect.paramstyle == "numeric_dollar"
    pooled.info[_EFFECTS] = session_of(connection).before(
        pooled.dbapi_connection, context, statement, parameters, numbered
    )


def _execute_without_parameters(cursor: object, statement: str, context: Any) -> None:
    _execute(cursor, statement, None, context)


def _execute_many(cursor: object, statement: str, _: object, context: Any) -> None:
    spoil_current("it writes, or uses executemany()")
    _execute(cursor, statement, None, context)


def _executed(connection: Connection, *_: Any) -> None:
    if _is_usable(connection) and (effects := connection.connection.info.pop(_EFFECTS, None)):
        session_of(connection).after(effects)


def _failed(context: Any) -> None:
    if context.is_pre_ping:
        return
    spoil_current("a query of it failed")
    connection = context.connection
    if connection is not None and _is_usable(connection):
        session_of(connection).failed(connection.connection.dbapi_connection)


def _is_internal(connection: Connection) -> bool:
    """A dialect learns about its server through a stripped connection, which is not the application's."""
    return not connection._allow_autobegin


def _is_usable(connection: Connection) -> bool:
    return not (_is_internal(connection) or connection.closed or connection.invalidated)


def _recall(original: Original, identities: object, key: object, *args: Any, **kwargs: Any) -> Any:
    """Every way of getting an object asks the identity map first, and keeps the attributes of one that is there."""
    found = original(identities, key, *args, **kwargs)
    if call := current_call():
        row = (id(identities), key)
        if found is None or inspect(found).expired:
            call.note_loaded(row)
        else:
            call.note_recalled(row, f"a session's {type(found).__name__}")
    return found
