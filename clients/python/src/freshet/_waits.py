"""Waiting for another caller's value. The gateway says when that caller's lease has ended."""

import asyncio
import contextlib
import math
import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass

from ._gateway import Gateway
from ._reasons import Refusal

#: The gateway holds no request for longer.
_LONGEST_HOLD = 0.25
_MOST_WATCHES = 16
_REST_AFTER_FAILURE = 1.0


@dataclass(frozen=True)
class Wait:
    """One wait, after which the caller asks for the value again.

    It never uses the connection of the calls around it, nor a thread that they need, since one of them may be the
    lease's holder.
    """

    gateway: Gateway
    name: str
    session: str
    #: The seconds to sleep if nothing can wake the caller
    pause: float
    #: The most seconds that the caller may wait
    left: float

    def block(self) -> None:
        if not self._listen(min(self.left, _LONGEST_HOLD)):
            time.sleep(min(self.pause, self.left))

    async def suspend(self) -> None:
        if (watch := self._watch()) is None:
            await asyncio.sleep(min(self.pause, self.left))
            return
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(watch), self.left)

    def _listen(self, seconds: float) -> bool:
        """Says whether the gateway has held the request. If not, the caller must sleep."""
        if time.monotonic() < self.gateway.polls_until:
            return False
        try:
            link = self.gateway.borrow()
            try:
                command = ("FRESHET.AWAIT", math.ceil(seconds * 1000), "MEMO", self.name, "SESSION", self.session)
                link.exchange(command, held_for=seconds)
            finally:
                link.release()
        except Refusal:
            self.gateway.polls_until = time.monotonic() + _REST_AFTER_FAILURE
            return False
        return True

    def _watch(self) -> "Future[None] | None":
        """All the coroutines that wait for one value share a thread. Gives None if there is none to spare."""
        watches, key = self.gateway.watches, (self.name, self.session)
        if len(watches) >= _MOST_WATCHES:
            return watches.get(key)
        watch: Future[None] = Future()
        # One that is running cannot be cancelled, so a coroutine that gives up does not take the others with it.
        watch.set_running_or_notify_cancel()
        if (earlier := watches.setdefault(key, watch)) is not watch:
            return earlier

        def end() -> None:
            del watches[key]
            watch.set_result(None)

        def listen() -> None:
            try:
                if not self._listen(_LONGEST_HOLD):
                    time.sleep(self.pause)
            finally:
                end()

        try:
            threading.Thread(target=listen, name="freshet-wait", daemon=True).start()
        except RuntimeError:
            end()
            return None
        return watch
