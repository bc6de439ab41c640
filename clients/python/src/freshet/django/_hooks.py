"""Sees every statement and transaction of Django's connections, and every queryset that answers from memory.

`execute_wrappers` would not do: another wrapper could rewrite a query after this one had seen it, and it is not told of
commits, `callproc` or COPY.
"""

import functools
import importlib
from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.utils import CursorWrapper
from django.db.models import QuerySet

from .._call import current_call, innermost_call, spoil_current
from .._patch import Original, around
from .._scope import note_write
from ._source import session_of

_DRIVERS_OWN = frozenset({"copy", "copy_expert", "copy_from", "copy_to", "stream"})
_FAILED = "a query of it failed"


@functools.cache
def install() -> None:
    around(CursorWrapper, "_execute", _execute)
    around(CursorWrapper, "_executemany", _execute_many)
    around(CursorWrapper, "callproc", _run_unread)
    around(CursorWrapper, "__getattr__", _get_from_driver)
    around(BaseDatabaseWrapper, "connect", _connect)
    around(BaseDatabaseWrapper, "commit", _commit)
    around(BaseDatabaseWrapper, "rollback", _end_transaction)
    around(BaseDatabaseWrapper, "set_autocommit", _set_autocommit)
    QuerySet._result_cache = property(_recall_rows, _keep_rows)
    around(QuerySet, "__setstate__", _unpickle_rows)


@functools.cache
def _install_in_backend(backend: Any) -> None:
    around(backend, "init_connection_state", _initialize)
    if backend.vendor == "postgresql":
        _install_in_debug_cursor()


@functools.cache
def _install_in_debug_cursor() -> None:
    cursor = importlib.import_module("django.db.backends.postgresql.base").CursorDebugWrapper
    for name in _DRIVERS_OWN & vars(cursor).keys():
        around(cursor, name, _run_unread)


def _watch(database: Any, sql: object, values: object, run: Original, /, *args: Any, **kwargs: Any) -> Any:
    session = session_of(database)
    if session is None:
        spoil_current(f"it uses {database.display_name}, which Freshet does not follow")
        return run(*args, **kwargs)
    raw = database.connection
    effects = session.before(raw, database, sql, values)
    try:
        result = run(*args, **kwargs)
    except BaseException:
        spoil_current(_FAILED)
        session.failed(raw)
        raise
    session.after(effects)
    return result


def _execute(original: Original, cursor: Any, sql: object, params: object, *rest: Any) -> Any:
    return _watch(cursor.db, sql, params, original, cursor, sql, params, *rest)


def _execute_many(original: Original, cursor: Any, sql: object, *rest: Any) -> Any:
    spoil_current("it uses executemany()")
    return _watch(cursor.db, sql, None, original, cursor, sql, *rest)


def _run_unread(original: Original, cursor: Any, /, *args: Any, **kwargs: Any) -> Any:
    spoil_current("it uses callproc(), stream() or COPY")
    return _watch(cursor.db, None, None, original, cursor, *args, **kwargs)


def _get_from_driver(original: Original, cursor: Any, name: str) -> Any:
    found = original(cursor, name)
    if name in _DRIVERS_OWN:
        return functools.partial(_run_unread, lambda _, *args, **kwargs: found(*args, **kwargs), cursor)
    return found


def _connect(original: Original, database: Any) -> None:
    _install_in_backend(database.__class__)
    # What sets a connection up is no part of the function that happened to need it.
    token = innermost_call.set(None)
    try:
        try:
            original(database)
        finally:
            innermost_call.reset(token)
    except BaseException:
        spoil_current(_FAILED)
        raise


def _initialize(original: Original, database: Any) -> None:
    """Django's own statements are the same for each connection, unlike those of `connection_created` receivers."""
    session = session_of(database)
    altered = session is not None and session.altered
    original(database)
    if session:
        session.end_transaction()
        session.altered = altered


def _commit(original: Original, database: Any) -> None:
    try:
        _end_transaction(original, database)
    finally:
        note_write()


def _end_transaction(original: Original, database: Any) -> None:
    original(database)
    if session := session_of(database):
        session.end_transaction()


def _set_autocommit(original: Original, database: Any, autocommit: bool, *args: Any, **kwargs: Any) -> None:
    was_off = database.connection is not None and not database.autocommit
    original(database, autocommit, *args, **kwargs)
    # MySQL commits when autocommit is turned on.
    if autocommit and was_off and (session := session_of(database)):
        if session.written:
            note_write()
        session.end_transaction()


def _recall_rows(queryset: Any) -> object:
    rows = queryset.__dict__.get("_result_cache")
    if rows is not None and (call := current_call()):
        call.note_recalled(id(queryset), "a queryset")
    return rows


def _keep_rows(queryset: Any, rows: object) -> None:
    queryset.__dict__["_result_cache"] = rows
    if rows is not None and (call := current_call()):
        call.note_loaded(id(queryset))


def _unpickle_rows(original: Original, queryset: Any, state: object) -> None:
    """An inner call's hit brings querysets whose rows the gateway vouches for."""
    original(queryset, state)
    if call := current_call():
        call.note_loaded(id(queryset))
