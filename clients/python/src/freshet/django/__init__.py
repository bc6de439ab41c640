"""Cached functions for Django. Put "freshet.django" in INSTALLED_APPS, and set FRESHET = {"URL": ...}."""

from collections.abc import Callable

from .._decorator import F, Options, decorator
from .._scope import one_position
from ._middleware import PositionMiddleware
from ._source import source_for

__all__ = ["PositionMiddleware", "cached", "one_position", "position"]


def cached(
    *,
    within: float | None = None,
    eventual: bool = False,
    after: Callable[..., str | None] | None = None,
    ttl: float | None = None,
    key: Callable[..., object] | None = None,
    using: str = "default",
) -> Callable[[F], F]:
    """Caches a function or coroutine function until a row that it read changes.

    By default a call sees every commit made before it. With `within` it may miss those of that many seconds, and with
    `eventual` those that Freshet has yet to follow. `after` takes the call's arguments, and gives a `position()` whose
    commits it must see. `key` takes them too, and gives what identifies the value. `ttl` is the most seconds for which
    a value is kept. `using` is the alias of the database that the function reads.

    A call that Freshet cannot vouch for just runs, and the logger "freshet" says why.
    """
    return decorator(lambda: source_for(using), Options(within, eventual, after, ttl, key))


def position() -> str | None:
    """A token that covers every commit so far, for `cached(after=)`. None if Freshet does not give one. It blocks."""
    source = source_for("default")
    return source.gateway.position() if source else None
