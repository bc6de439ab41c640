"""Cached functions for SQLAlchemy 2."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from sqlalchemy import Engine

from .. import _threads
from .._decorator import F, Options, decorator
from .._gateway import Gateway
from .._scope import one_position
from .._source import Settings
from . import _hooks
from ._source import EngineSource

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncEngine

__all__ = ["Cache", "one_position"]


class Cache:
    """Caches functions that read through `engine`. Make it once, next to the engine. Thread-safe.

    `url` is the gateway's; None turns caching off. `prefix` begins each name. Values are shared only among processes
    with the same `version`, and among calls for which `vary()` gives the same. `timeout` bounds each wait for the
    gateway, and `wait` the wait for another caller's computation, in seconds.
    """

    def __init__(
        self,
        engine: "Engine | AsyncEngine",
        url: str | None,
        *,
        prefix: str = Settings.prefix,
        version: str = Settings.version,
        vary: Callable[[], object] | None = None,
        timeout: float = Settings.timeout,
        wait: float = Settings.wait,
    ) -> None:
        sync_engine = getattr(engine, "sync_engine", engine)
        if not isinstance(sync_engine, Engine):
            raise TypeError(f"Cache takes an Engine or an AsyncEngine, not a {type(engine).__name__}")
        settings = Settings(prefix, version, vary, timeout, wait)
        self._source = None
        if url is not None:
            dialect = sync_engine.dialect
            if not _hooks.is_followed(dialect):
                raise ValueError(
                    f"Freshet cannot follow {dialect.name}+{dialect.driver}. Give a URL of None to run uncached"
                )
            self._source = EngineSource(Gateway(url, timeout), settings, sync_engine, Cache)
            _hooks.install()
            _threads.install()

    def cached(
        self,
        *,
        within: float | None = None,
        eventual: bool = False,
        after: Callable[..., str | None] | None = None,
        ttl: float | None = None,
        key: Callable[..., object] | None = None,
    ) -> Callable[[F], F]:
        """Caches a function or coroutine function until a row that it read changes.

        By default a call sees every commit made before it. With `within` it may miss those of that many seconds, and
        with `eventual` those that Freshet has yet to follow. `after` takes the call's arguments, and gives a
        `position()` whose commits it must see. `key` takes them too, and gives what identifies the value. `ttl` is the
        most seconds for which a value is kept.

        A call that Freshet cannot vouch for just runs, and the logger "freshet" says why.
        """
        return decorator(lambda: self._source, Options(within, eventual, after, ttl, key))

    def position(self) -> str | None:
        """A token that covers every commit so far, for `cached(after=)`. None if Freshet gives none. It blocks."""
        return self._source.gateway.position() if self._source else None
