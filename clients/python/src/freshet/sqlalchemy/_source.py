"""SQLAlchemy's sessions, connections and mapped objects, as the decorator needs them."""

import asyncio
from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy
from sqlalchemy import Connection, Engine, orm
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.util import concurrency

from .. import _threads
from .._gateway import Gateway
from .._reasons import Bypass, Refusal, Telling
from .._source import Settings, Source, T
from .._waits import Wait
from . import _in_use, _rows
from ._hooks import session_of

_SCHEMAS = "schema_translate_map"


class EngineSource(Source):
    sealed = (orm.Session, Connection, Engine)

    def __init__(self, gateway: Gateway, settings: Settings, engine: Engine, cache_class: type) -> None:
        super().__init__(gateway, settings)
        self._engine = engine
        self._cache_class = cache_class

    def serves(self, origin: Any) -> bool:
        if not isinstance(origin, DefaultExecutionContext):
            return False
        schemas = self._engine.get_execution_options().get(_SCHEMAS)
        return origin.dialect is self._engine.dialect and origin.execution_options.get(_SCHEMAS) == schemas

    def session(self, handles: list[object]) -> str:
        given = list(_resolve(handles))
        around = _in_use.in_transaction()
        if _has_pending([*given, *around]):
            raise Bypass("its session has changes that are not flushed")
        # Such a listener can set up each checkout differently, through the driver.
        self.usual.varies |= bool(self._engine.pool.dispatch.checkout)
        may_query = {each: _in_use.is_used_here(each) for each in self._own(around)}
        may_query.update(dict.fromkeys(self._own(given), True))
        try:
            texts = {self._describe(*each) for each in may_query.items()} or {self._describe_fresh()}
        except (SQLAlchemyError, OSError) as error:
            raise Bypass("its database cannot be reached") from error
        if len(texts) > 1:
            raise Bypass("the connections open around it differ in their settings")
        return texts.pop()

    def _own(self, handles: list[_in_use.Handle]) -> list[Connection]:
        dialect = self._engine.dialect
        return [each for each in handles if isinstance(each, Connection) and each.dialect is dialect]

    def _describe(self, connection: Connection, may_query: bool) -> str:
        if connection.closed or connection.invalidated:
            raise Bypass("its connection is closed")
        session, raw = session_of(connection), connection.connection.dbapi_connection
        if connection.in_transaction():
            return session.describe(raw, self.usual, may_query)
        if not may_query:
            raise Bypass("another task's transaction has just ended around it")
        return session.describe_idle(raw, self.usual)

    def _describe_fresh(self) -> str:
        if self.usual.text and not self.usual.varies:
            return self.usual.text
        if _is_full(self._engine.pool) and self._own(_in_use.held_here()):
            raise Bypass("the pool is empty, and the caller may hold the connection that it would wait for")
        try:
            connection = self._engine.connect()
        except Exception as error:
            raise Bypass("its database cannot be reached") from error
        with connection:
            return self._describe(connection, may_query=True)

    def ambient(self) -> object:
        return sqlalchemy.__version__, self._engine.get_execution_options().get(_SCHEMAS)

    def stand_in(self, value: Any, handles: list[object]) -> object:
        plain: Any = _synchronous(value)
        if isinstance(plain, orm.Session):
            handles.append(plain)
            return "session", _bind_of(plain), plain.info, dict(getattr(plain, "execution_options", {}))
        if isinstance(plain, Connection | Engine):
            handles.append(plain)
            where = None if plain.dialect is self._engine.dialect else repr(plain.engine.url)
            return "bind", where, plain.get_execution_options().get(_SCHEMAS)
        if _is_scoped(value):
            handles.append(value)
            return "scoped", value.session_factory
        if isinstance(value, orm.sessionmaker) or _is_async(value, "async_sessionmaker"):
            return "maker", value.kw.get("bind"), value.kw.get("info")
        if isinstance(value, sqlalchemy.Table):
            return "table", value.fullname
        if isinstance(value, self._cache_class):
            return "cache"
        if isinstance(value, orm.InstanceState):
            raise Telling(f"a {value.class_.__name__} may be stale, and cannot be part of a name. Pass its id")
        if isinstance(value, orm.Query | sqlalchemy.ClauseElement | sqlalchemy.Result):
            raise Telling("a statement or result cannot be part of a name. Pass plain values")
        return value

    def always_counts(self, value: object) -> bool:
        return (
            isinstance(_synchronous(value), orm.Session | Connection | Engine)
            or _is_scoped(value)
            or self.carries_rows(value)
        )

    def carries_rows(self, value: object) -> bool:
        return hasattr(type(value), "_sa_class_manager")

    def reduce(self, part: object) -> object:
        if isinstance(part, orm.InstanceState) and part.session is not None:
            raise Refusal(
                f"it returns a {part.class_.__name__} that is in a session, which a copy would not be. "
                "Return rows or plain values, or close the session first"
            )
        if isinstance(part, orm.Query | sqlalchemy.Result | sqlalchemy.ScalarResult | sqlalchemy.MappingResult):
            raise Refusal("it returns a query or result that has not been read. Return its all()")
        return _rows.reduce(part)

    def check_finished(self, handles: list[object]) -> None:
        if _has_pending([*_resolve(handles), *_in_use.in_transaction()]):
            raise Refusal("it leaves changes in its session")

    async def run(self, step: Callable[[], T]) -> T:
        return await concurrency.greenlet_spawn(step)

    def block(self, step: Callable[[], T]) -> T:
        if not _in_greenlet():
            return step()
        return concurrency.await_only(asyncio.get_running_loop().run_in_executor(_threads.executor(), step))

    def sit_out(self, wait: Wait) -> None:
        if _in_greenlet():
            concurrency.await_only(wait.suspend())
        else:
            wait.block()


def _is_full(pool: sqlalchemy.Pool) -> bool:
    return (
        isinstance(pool, sqlalchemy.QueuePool) and pool.checkedin() == 0 and 0 <= pool._max_overflow <= pool.overflow()
    )


def _in_greenlet() -> bool:
    try:
        asyncio.get_running_loop()
        return concurrency.in_greenlet()
    except (RuntimeError, ImportError, ValueError):
        return False


def _is_async(value: object, *names: str) -> bool:
    """Goes by name, since importing `sqlalchemy.ext.asyncio` needs greenlet, which other applications may lack."""
    return any(base.__name__ in names and base.__module__.startswith("sqlalchemy.") for base in type(value).__mro__)


def _is_scoped(value: object) -> bool:
    return isinstance(value, orm.scoped_session) or _is_async(value, "async_scoped_session")


def _synchronous(value: Any) -> object:
    for name, attribute in (
        ("AsyncSession", "sync_session"),
        ("AsyncConnection", "sync_connection"),
        ("AsyncEngine", "sync_engine"),
    ):
        if _is_async(value, name):
            return getattr(value, attribute)
    return value


def _bind_of(session: orm.Session) -> object:
    try:
        return session.get_bind()
    except Exception:
        return None


def _resolve(handles: list[Any]) -> Iterator[_in_use.Handle]:
    for handle in handles:
        if _is_scoped(handle) and handle.registry.has():
            handle = _synchronous(handle.registry())
        if isinstance(handle, orm.Session):
            yield from _in_use.connections_of(handle)
        if isinstance(handle, _in_use.Handle):
            yield handle


def _has_pending(handles: list[_in_use.Handle]) -> bool:
    sessions = (each for each in handles if isinstance(each, orm.Session))
    return any(session.identity_map.check_modified() or session.new or session.deleted for session in sessions)
