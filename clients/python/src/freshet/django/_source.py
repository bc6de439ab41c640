"""Django's settings, connections and lazy objects, as the decorator needs them."""

import weakref
from collections.abc import Callable
from typing import Any

import django
from asgiref.sync import sync_to_async
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model, QuerySet
from django.db.models.query import RawQuerySet
from django.http import HttpRequest
from django.utils import timezone, translation
from django.utils.functional import LazyObject, empty
from django.utils.module_loading import import_string

from .._gateway import Gateway
from .._reasons import Bypass, Refusal, Telling
from .._session import Session
from .._source import Settings, Source, T

_KEYS = ("URL", "PREFIX", "VERSION", "VARY", "TIMEOUT", "WAIT")

_sessions: "weakref.WeakKeyDictionary[Any, Session]" = weakref.WeakKeyDictionary()
_sources: "dict[str, DjangoSource | None]" = {}


def configure() -> None:
    given = getattr(settings, "FRESHET", None)
    if not isinstance(given, dict) or "URL" not in given:
        raise ImproperlyConfigured('Set FRESHET = {"URL": "redis://127.0.0.1:6380"}. A URL of None turns caching off.')
    for key in given:
        if key not in _KEYS:
            raise ImproperlyConfigured(f"FRESHET has no setting {key!r}. It has {', '.join(_KEYS)}.")
    options = {key.lower(): value for key, value in given.items() if key != "URL"}
    try:
        if isinstance(options.get("vary"), str):
            options["vary"] = import_string(options["vary"])
        parsed = Settings(**options)
        gateway = None if given["URL"] is None else Gateway(given["URL"], parsed.timeout)
    except (TypeError, ValueError, ImportError) as error:
        raise ImproperlyConfigured(f"In FRESHET: {error}") from None
    _sources.update({alias: DjangoSource(gateway, parsed, alias) if gateway else None for alias in connections})


def source_for(alias: str) -> "DjangoSource | None":
    if alias in _sources:
        return _sources[alias]
    if not _sources:
        raise ImproperlyConfigured(
            'Add "freshet.django" to INSTALLED_APPS, before any app that calls cached functions.'
        )
    raise ImproperlyConfigured(f"cached(using={alias!r}) names no alias in DATABASES.")


def session_of(database: Any) -> Session | None:
    """The state of the wrapper's physical connection, which a pool can pass from one wrapper to another."""
    raw = database.connection
    if raw is None or database.vendor not in ("postgresql", "mysql"):
        return None
    session = _sessions.get(raw)
    if session is None:
        session = _sessions[raw] = Session(database.vendor == "postgresql")
    session.isolation_option = getattr(raw, "isolation_level", None)
    return session


class DjangoSource(Source):
    sealed = (HttpRequest, BaseDatabaseWrapper)

    def __init__(self, gateway: Gateway, settings: Settings, alias: str) -> None:
        super().__init__(gateway, settings)
        self._alias = alias
        self._target: object = None

    def serves(self, origin: Any) -> bool:
        return isinstance(origin, BaseDatabaseWrapper) and bool(origin.alias == self._alias)

    def session(self, handles: list[object]) -> str:
        database = connections[self._alias]
        if database.needs_rollback or database.closed_in_transaction:
            raise Bypass("its transaction must be rolled back")
        options = database.settings_dict
        target = (options["HOST"], options["PORT"], options["NAME"], options["USER"])
        usual = self.usual
        if self._target is None:
            self._target = target
        usual.varies |= target != self._target
        # Backends with a schema for each tenant switch to it only when a cursor is asked for.
        usual.varies |= type(database)._cursor is not BaseDatabaseWrapper._cursor
        if database.connection is None and usual.text and not usual.varies:
            return usual.text
        if database.connection is None or usual.varies:
            try:
                database.cursor().close()
            except Exception as error:
                raise Bypass("its database cannot be reached") from error
        if (session := session_of(database)) is None:
            raise Refusal(f"Freshet does not follow {database.display_name}")
        return session.describe(database.connection, usual)

    def ambient(self) -> object:
        return f"{django.__version__} {translation.get_language()} {timezone.get_current_timezone()!r}"

    def stand_in(self, value: Any, handles: list[object]) -> object:
        kind = type(value)
        if issubclass(kind, LazyObject):
            if value._wrapped is empty:
                value._setup()
            return value._wrapped
        if issubclass(kind, QuerySet | RawQuerySet):
            raise Telling("a queryset, or a model with prefetched rows, cannot be part of a name. Pass ids")
        if issubclass(kind, HttpRequest):
            raise Refusal("a request cannot be part of a name. Say what the value depends on with key=")
        return value

    def always_counts(self, value: object) -> bool:
        if type(value) in (list, tuple, set, frozenset, dict):
            items: Any = value.values() if isinstance(value, dict) else value
            return any(isinstance(item, Model | QuerySet | RawQuerySet) for item in items)
        return isinstance(value, Model | QuerySet | RawQuerySet)

    def carries_rows(self, value: object) -> bool:
        return issubclass(type(value), Model)

    def reduce(self, part: Any) -> object:
        kind = type(part)
        if issubclass(kind, QuerySet | RawQuerySet) and part._result_cache is None:
            raise Refusal("it returns a queryset that has not run yet. Return list(queryset)")
        if issubclass(kind, LazyObject) and part._wrapped is empty:
            raise Refusal("it returns a lazy object that has not been evaluated")
        return NotImplemented

    def check_finished(self, handles: list[object]) -> None:
        """Django holds no write back, so each has been seen."""

    async def run(self, step: Callable[[], T]) -> T:
        return await sync_to_async(step)()

    def block(self, step: Callable[[], T]) -> T:
        return step()
