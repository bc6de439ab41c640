"""Connections to the gateway, with a deadline on each wait and a pause after a failure."""

import os
import threading
import time
import weakref
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

import redis

from ._reasons import Bypass, Refusal, logger

Command = Sequence[str | bytes | int]

_FIRST_PAUSE = 0.5
_LONGEST_PAUSE = 8.0
_MOST_IDLE = 64
_AWAY = "Freshet does not answer"

_gateways: "weakref.WeakSet[Gateway]" = weakref.WeakSet()


class Gateway:
    """Lends connections. Thread-safe."""

    def __init__(self, url: str, timeout: float) -> None:
        try:
            pool = redis.ConnectionPool.from_url(url)
            self._class: Any = pool.connection_class
            self._options = pool.connection_kwargs | {
                "socket_timeout": timeout,
                "socket_connect_timeout": timeout,
                "decode_responses": False,
            }
            self._class(**self._options)
        except (ValueError, TypeError, AttributeError, redis.RedisError) as error:
            raise ValueError(f"Freshet's URL must be like redis://user:password@127.0.0.1:6380/0: {error}") from None
        self.forget()
        _gateways.add(self)

    def forget(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Any] = []
        self._pause = 0.0
        self._retry_at = 0.0
        #: By a value's name and session, what the coroutines that wait for it share
        self.watches: dict[tuple[str, str], Future[None]] = {}
        #: Until then waiters sleep, since asking to be woken has failed
        self.polls_until = 0.0

    def borrow(self) -> "Link":
        """Does no I/O. After a failure it raises Bypass, but for one caller in each pause, who tries again."""
        with self._lock:
            if is_retry := bool(self._pause):
                now = time.monotonic()
                if now < self._retry_at:
                    raise Bypass(_AWAY)
                self._retry_at = now + self._pause
            if self._idle:
                return Link(self, self._idle.pop(), was_idle=True, is_retry=is_retry)
        return Link(self, self._class(**self._options), was_idle=False, is_retry=is_retry)

    def position(self) -> str | None:
        try:
            link = self.borrow()
            try:
                return str(link.exchange(("FRESHET.POSITION",))[0].decode())
            finally:
                link.release()
        except Refusal:
            return None

    def take_back(self, connection: Any) -> None:
        with self._lock:
            if len(self._idle) < _MOST_IDLE:
                self._idle.append(connection)
                return
        connection.disconnect()

    def answered(self) -> None:
        if self._pause:
            self._pause = 0.0
            logger.info("Freshet answers again")

    def failed(self, error: Exception, was_retry: bool) -> None:
        with self._lock:
            first = not self._pause
            # All the calls that were under way meet the same fault, which counts once.
            if first or was_retry:
                self._pause = min(self._pause * 2 or _FIRST_PAUSE, _LONGEST_PAUSE)
            self._retry_at = time.monotonic() + self._pause
        if first:
            logger.warning("Functions run uncached until Freshet can be used again: %s", error)


class Link:
    """One connection, shared by an outermost call and those inside it, as only that gateway knows their tokens.

    It is not thread-safe: those calls share a lock too.
    """

    def __init__(self, gateway: Gateway, connection: Any, was_idle: bool, is_retry: bool) -> None:
        self._gateway = gateway
        self._connection = connection
        self._was_idle = was_idle
        self._is_retry = is_retry
        self._users = 1
        self._process = os.getpid()

    def exchange(self, *commands: Command, held_for: float = 0) -> list[Any]:
        """Gives each command's reply, or raises Refusal. Once the connection has failed, it always raises.

        The timeout begins after `held_for`, the seconds for which the gateway may keep the first reply back.
        """
        connection, self._connection = self._connection, None
        if connection is None or self._process != os.getpid():
            raise Bypass(_AWAY)
        was_idle, self._was_idle = self._was_idle, False
        try:
            try:
                replies = _exchange(connection, commands, held_for)
            except redis.ConnectionError:
                # A restart of the gateway closes idle connections, which says nothing about a new one.
                if not was_idle:
                    raise
                connection.disconnect()
                replies = _exchange(connection, commands, held_for)
        except Exception as error:
            connection.disconnect()
            self._gateway.failed(error, self._is_retry)
            raise Bypass(_AWAY) from error
        self._connection = connection
        self._gateway.answered()
        for reply in replies:
            if isinstance(reply, redis.ResponseError):
                raise Refusal(f"the gateway answered: {reply}")
        return replies

    def share(self) -> "Link":
        self._users += 1
        return self

    def release(self) -> None:
        self._users -= 1
        if not self._users and self._connection is not None and self._process == os.getpid():
            connection, self._connection = self._connection, None
            self._gateway.take_back(connection)


def _exchange(connection: Any, commands: Sequence[Command], held_for: float) -> list[Any]:
    connection.send_packed_command(connection.pack_commands(commands))
    if held_for:
        connection.can_read(timeout=held_for)
    replies = []
    for _ in commands:
        try:
            replies.append(connection.read_response())
        except redis.ResponseError as error:
            replies.append(error)
    return replies


def _forget_parents_connections() -> None:
    for gateway in _gateways:
        gateway.forget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parents_connections)
